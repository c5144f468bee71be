/** The other payments and refunds of the customer who made the `payments` row of the enclosing query. */
import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import { CARD } from "../../../core/payment/customers.ts";
import { MAX_PAYMENTS_PER_KEY, MAX_REFUNDS_READ } from "../../../core/refund/refund-history.ts";
import { customerKeys, erasedRefunds, outsideRefunds, payments, refunds } from "../../../platform/database/schema.ts";
import { jsonBoolean, sibling, siblingsWhere } from "./siblings.ts";
import { someAreUnindexed } from "./unindexed.ts";

const own = alias(customerKeys, "own");
const shared = alias(customerKeys, "shared");
const recent = alias(refunds, "recent");

const number = (value: number): SQL => sql.raw(String(value));

const paymentsWithOwnKey = sql`select ${shared.paymentId} from ${customerKeys} ${shared}
  where ${shared.workspaceId} = ${own.workspaceId} and ${shared.key} = ${own.key}`;

/** The latest other payments that share a customer id, an e-mail address or a card with this one: `most` for each. */
export function sameCustomerIds(most = MAX_PAYMENTS_PER_KEY, when: SQL = sql`true`): SQL {
  return sql`select same.value from ${customerKeys} ${own}
    cross join json_each((select json_group_array(payment_id) from (${paymentsWithOwnKey} and ${when}
      order by ${shared.paidAt} desc limit ${number(most)}))) as same
    where ${own.paymentId} = ${payments.id} and same.value <> ${payments.id}`;
}

/** Those made at most this long before or after it. If this is cut short, so is the history, which says so. */
export function sameCustomerIdsWithin(ms: number): SQL {
  const isNear = sql`${shared.paidAt} between ${payments.paidAt} - ${number(ms)} and ${payments.paidAt} + ${number(ms)}`;
  return sameCustomerIds(MAX_PAYMENTS_PER_KEY, isNear);
}

/** True only if both payments name a customer in the same way, and share no key. Two cards can be one person's. */
export function isOtherCustomers(otherId: SQLWrapper): SQL {
  const pairsWhere = (condition: SQL): SQL => sql`exists (select 1 from ${customerKeys} ${own}
    cross join ${customerKeys} ${shared} indexed by customer_keys_by_payment
    where ${own.paymentId} = ${payments.id} and ${shared.paymentId} = ${otherId} and ${condition})`;
  const sign = sql`substr(${own.key}, 1, 1)`;
  const isComparable = sql`${sign} = substr(${shared.key}, 1, 1) and ${sign} <> ${sql.raw(`'${CARD}'`)}`;
  return sql`${pairsWhere(isComparable)} and not ${pairsWhere(sql`${own.key} = ${shared.key}`)}`;
}

/** A `History`, as JSON. */
export function history(): SQL {
  const latestOurs = sql`select ${recent.id} from ${refunds} ${recent}
    where ${recent.paymentId} in others and +${recent.status} not in ('failed', 'rejected', 'expired', 'canceled')
    order by ${recent.createdAt} desc, ${recent.id} limit ${number(MAX_REFUNDS_READ)}`;
  const outsideAt = sql`(select json_group_array(created_at) from (select ${outsideRefunds.createdAt} from ${outsideRefunds}
    where ${outsideRefunds.paymentId} in others and ${outsideRefunds.state} <> 'failed'
    order by +${outsideRefunds.createdAt} desc limit ${number(MAX_REFUNDS_READ)}))`;
  const hasMorePayments = sql`exists (select 1 from ${customerKeys} ${own} where ${own.paymentId} = ${payments.id}
    and (${paymentsWithOwnKey} limit 1 offset ${number(MAX_PAYMENTS_PER_KEY)}) is not null)`;
  const anyIsErased = sql`exists (select 1 from ${erasedRefunds} where ${erasedRefunds.workspaceId} = ${payments.workspaceId})`;
  return sql`(with others as (${sameCustomerIds()}) select json_object(
    'ours', json(${siblingsWhere(sql`${sibling.id} in (${latestOurs})`)}), 'outsideAt', json(${outsideAt}),
    'lacksPayments', ${jsonBoolean(sql`${hasMorePayments} or ${someAreUnindexed()}`)},
    'erasedAt', json(iif(${anyIsErased}, 'null', '[]'))))`;
}
