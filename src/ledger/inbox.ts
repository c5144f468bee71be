/** What waits for a person. */
import { and, eq, gt, isNotNull, sql } from "drizzle-orm";
import { inList, type Query, query } from "./ledger.ts";
import type { Position } from "./paging.ts";
import type { Reach } from "./payment-search.ts";
import { type RefundRecord, selectRefunds } from "./refund-search.ts";
import { refunds } from "./schema.ts";

/** Soonest expiry first. */
export function listAwaiting(
  workspaceId: string,
  after: Position | undefined,
  limit: number,
  now: number,
): Query<RefundRecord[]> {
  const isLater =
    after && after.at > now
      ? sql`(${refunds.expiresAt}, ${refunds.id}) > (${after.at}, ${after.id})`
      : gt(refunds.expiresAt, now);
  // Spelt out rather than bound, so that it matches the partial index.
  const where = and(eq(refunds.workspaceId, workspaceId), sql`${refunds.status} = 'awaiting_approval'`, isLater);
  return query(selectRefunds(where).orderBy(refunds.expiresAt, refunds.id).limit(limit));
}

/** Unknown outcomes, then refunds that changed after the fact. */
export function listNeedingAttention({ workspaceId, connectionIds }: Reach, limit: number): Query<RefundRecord[]>[] {
  return [
    query(
      selectRefunds(and(inList(refunds.connectionId, connectionIds), eq(refunds.status, "outcome_unknown"))).limit(
        limit,
      ),
    ),
    query(selectRefunds(and(eq(refunds.workspaceId, workspaceId), isNotNull(refunds.attention))).limit(limit)),
  ];
}
