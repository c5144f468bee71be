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
  const hasOne = sql`exists (select 1 from ${outsideRefunds} where ${and(eq(outsideRefunds.paymentId, payments.id), isSought)})`;
  return paymentRanges(scope, { query, limit }).map((range) =>
    pageOf(RECORD, { ...range, where: and(range.where, hasOne) }, { limit }),
  );
}
