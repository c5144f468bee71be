/**
 * What a judgement looks at beside the `payments` row of the enclosing query: its refunds, and those of its related
 * payments and its customer.
 */
import { type SQL, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import type { RelatedPayment } from "../../../core/payment/payment.ts";
import type { Sibling } from "../../../core/refund/refund.ts";
import type { History } from "../../../core/refund/refund-history.ts";
import { MAX_RELATED_READS } from "../../../core/refund/related-payments.ts";
import { DAY_MS } from "../../../core/time/calendar.ts";
import { subquery } from "../../../platform/database/fragments.ts";
import { outsideRefunds, payments, refunds } from "../../../platform/database/schema.ts";
import { history, isOtherCustomers, sameCustomerIdsWithin } from "./same-customer.ts";
import { jsonBoolean, siblingsOf } from "./siblings.ts";

/** On each side in time. An order id that more payments share is a placeholder, and each of its requests has a concern. */
const MAX_ORDER_PAYMENTS = 500;

const related = alias(payments, "related");
const near = alias(payments, "near");

/** Oldest first. */
export function paymentRefunds(): SQL<Sibling[]> {
  return subquery(siblingsOf(payments.id)).mapWith(JSON.parse);
}

const number = (value: number): SQL => sql.raw(String(value));

function sameOrderIds(mostOnEachSide: number): SQL {
  const side = (comparison: string, order: string): SQL =>
    sql`select id from (select ${near.id} from ${payments} ${near}
      where ${near.workspaceId} = ${payments.workspaceId} and ${near.orderId} is not null
      and lower(${near.orderId}) = lower(${payments.orderId}) and ${near.paidAt} ${sql.raw(comparison)} ${payments.paidAt}
      and ${near.id} <> ${payments.id}
      order by ${near.paidAt} ${sql.raw(order)} limit ${number(mostOnEachSide)})`;
  return sql`${side("<=", "desc")} union all ${side(">", "asc")}`;
}

/** Enough of the nearest to show when there are too many to read again, and any other that has a refund. */
function orderPaymentIds(): SQL {
  const hasRefund = sql`exists (select 1 from ${refunds} where ${refunds.paymentId} = of_order.id)
    or exists (select 1 from ${outsideRefunds} where ${outsideRefunds.paymentId} = of_order.id)`;
  return sql`${sameOrderIds(MAX_RELATED_READS + 1)}
    union all select id from (${sameOrderIds(MAX_ORDER_PAYMENTS)}) as of_order where ${hasRefund}`;
}

function relatedPayments(): SQL {
  const isSameOrder = sql`lower(${related.orderId}) = lower(${payments.orderId})`;
  return sql`(select json_group_array(json_object('id', ${related.id}, 'connectionId', ${related.connectionId},
    'providerPaymentId', ${related.providerPaymentId}, 'currency', ${related.currency}, 'paidAt', ${related.paidAt},
    'amountMinor', ${related.amountMinor}, 'listedRefunds', json(${related.listedRefunds}), 'unlistedMinor', ${related.unlistedMinor},
    'outsideRefundsVisible', ${jsonBoolean(sql`${related.outsideRefundsVisible}`)},
    'isOtherCustomer', ${jsonBoolean(isOtherCustomers(related.id))},
    'isSameOrder', ${jsonBoolean(isSameOrder)}, 'refunds', json(${siblingsOf(related.id)})
  )) from ${payments} ${related}
  where ${related.id} in (${orderPaymentIds()} union all ${sameCustomerIdsWithin(DAY_MS)}) and ${related.id} <> ${payments.id}
  and (${isSameOrder} or (+${related.amountMinor} = ${payments.amountMinor} and +${related.currency} = ${payments.currency})))`;
}

/** As text, so that a commit can check that not a letter of it has changed. */
export function relatedText(): SQL<string> {
  return subquery(sql`json_object('relatedPayments', json(${relatedPayments()}), 'history', json(${history()}))`);
}

export function parseRelated(text: string): { relatedPayments: RelatedPayment[]; history: History } {
  return JSON.parse(text);
}
