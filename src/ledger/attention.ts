/** What needs a person, other than a decision. */
import { and, eq, isNotNull } from "drizzle-orm";
import { inList, type Query, query } from "./ledger.ts";
import type { Reach } from "./reach.ts";
import { type RefundRecord, selectRefunds } from "./refund-search.ts";
import { refunds } from "./schema.ts";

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
