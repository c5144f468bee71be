/** What waits for a person. */
import { and, eq, gt, isNotNull, sql } from "drizzle-orm";
import type { Sibling } from "../core/refund.ts";
import { inList, orm, type Query, query } from "./ledger.ts";
import type { Position } from "./paging.ts";
import type { Reach } from "./reach.ts";
import { REFUND_RECORD, type RefundRecord, selectRefunds } from "./refund-search.ts";
import { paymentRefunds, relativesText } from "./relatives.ts";
import { payments, refunds } from "./schema.ts";

export interface Waiting extends RefundRecord {
  /** All of the payment's refunds, this one too. */
  paymentRefunds: Sibling[];
  relativesText: string;
}

/** Soonest expiry first, with all that their judgement needs of the payment. */
export function listAwaiting(
  workspaceId: string,
  after: Position | undefined,
  limit: number,
  now: number,
): Query<Waiting[]> {
  const isLater =
    after && after.at > now
      ? sql`(${refunds.expiresAt}, ${refunds.id}) > (${after.at}, ${after.id})`
      : gt(refunds.expiresAt, now);
  // Spelt out rather than bound, so that it matches the partial index.
  const where = and(eq(refunds.workspaceId, workspaceId), sql`${refunds.status} = 'awaiting_approval'`, isLater);
  return query(
    orm
      .select({
        ...REFUND_RECORD,
        paymentRefunds: paymentRefunds().as("payment_refunds"),
        relativesText: relativesText().as("relatives"),
      })
      .from(sql`${refunds} cross join ${payments}`)
      .where(and(eq(payments.id, refunds.paymentId), where))
      .orderBy(refunds.expiresAt, refunds.id)
      .limit(limit),
  );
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
