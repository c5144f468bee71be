/** Searching the payments that have a refund made directly at the provider. */
import { and, eq, or, sql } from "drizzle-orm";
import { UNLISTED } from "../../../core/payment/balance.ts";
import type { Query } from "../../../platform/database/ledger.ts";
import { rowOf } from "../../../platform/database/packed-rows.ts";
import { pageOf } from "../../../platform/database/page-queries.ts";
import { type Found, inWindow, type Window } from "../../../platform/database/paging.ts";
import { outsideRefunds, payments } from "../../../platform/database/schema.ts";
import type { Scope } from "../../../platform/database/scope.ts";
import { paymentRefunds } from "../../payments/queries/related.ts";
import { type PaymentRecord, paymentRanges } from "../../payments/queries/search.ts";

const RECORD = { payment: rowOf(payments).as("payment"), refunds: paymentRefunds().as("refunds") };

/** `from` and `to` bound the refund's time, not the payment's. A refund known only from a total has no time. */
export function searchRefundedDirectly(
  scope: Scope,
  { query, from, to, limit }: Omit<Window, "after"> & { query?: string },
): Query<Found<PaymentRecord>>[] {
  const isInWindow = inWindow(sql`+${outsideRefunds.createdAt}`, outsideRefunds.key, { from, to });
  const isSought = isInWindow && or(isInWindow, sql`instr(${outsideRefunds.key}, ${UNLISTED}) = 1`);
  return paymentRanges(scope, { query, limit }).map((range) => {
    // Few payments have one. Asked first, and of the index's own id, this spares reading the others and their terms.
    // Recent versions of SQLite turn an `exists` into a join, which they try last.
    const isOfPayment = eq(outsideRefunds.paymentId, range.id);
    const hasOne = sql`(select 1 from ${outsideRefunds} where ${and(isOfPayment, isSought)} limit 1) is not null`;
    return pageOf(RECORD, { ...range, where: and(hasOne, range.where) }, { limit });
  });
}
