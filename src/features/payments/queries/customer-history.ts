/** A customer's payments with all their refunds, found from one payment or refund. */
import { and, desc, eq, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import { type CustomerPayment, MAX_HISTORY_PAYMENTS } from "../../../core/payment/customer-history.ts";
import { subquery } from "../../../platform/database/fragments.ts";
import { orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import { allRowsOf, rowOf } from "../../../platform/database/packed-rows.ts";
import { outsideRefunds, payments, refunds } from "../../../platform/database/schema.ts";
import { inScope, type Scope } from "../../../platform/database/scope.ts";
import { paymentRefunds } from "./related.ts";
import { sameCustomerIds } from "./same-customer.ts";

type Start = { paymentId: string | null; refundId: string | null };

const known = alias(refunds, "known");

const selectPayments = prepared((key: Slots<Start & Scope>) => {
  const startId = sql`coalesce(${key.paymentId}, (select ${known.paymentId} from ${refunds} ${known} where ${known.id} = ${key.refundId}))`;
  // In here, `payments` is the one that the history starts from.
  const ids = sql`select found.value from ${payments} cross join json_each((select json_group_array(value)
    from (${sameCustomerIds(MAX_HISTORY_PAYMENTS + 1)} union select ${payments.id}))) as found
    where ${payments.id} = ${startId} and ${inScope(key)}`;
  return orm
    .select({
      payment: rowOf(payments).as("payment"),
      ours: paymentRefunds().as("ours"),
      outside: allRowsOf(outsideRefunds, subquery(eq(outsideRefunds.paymentId, payments.id))).as("outside"),
    })
    .from(payments)
    .where(and(sql`${payments.id} in (${ids})`, inScope(key)))
    .orderBy(desc(sql`${payments.id} = ${startId}`), desc(payments.paidAt), payments.id)
    .limit(MAX_HISTORY_PAYMENTS + 1);
});

/** The payment that it starts from, then the latest others: one more than a history holds. Empty if out of scope. */
export function listCustomerPayments(scope: Scope, start: Partial<Start>): Query<CustomerPayment[]> {
  return selectPayments({ paymentId: null, refundId: null, ...start, ...scope });
}
