/** What waits for a person. */
import { and, eq, gt, sql } from "drizzle-orm";
import type { Sibling } from "../core/refund.ts";
import { orm, type Query, query } from "./ledger.ts";
import type { Position } from "./paging.ts";
import { REFUND_RECORD, type RefundRecord } from "./refund-search.ts";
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
