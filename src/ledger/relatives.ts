/** What a judgement looks at beside the `payments` row of the enclosing query: its refunds, its twins' and its customer's. */
import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import { DAY_MS } from "../core/calendar.ts";
import { ADDRESS_TIE, CARD_TIE, CUSTOMER_ID_TIE } from "../core/customers.ts";
import type { History, Twin } from "../core/payment.ts";
import type { Sibling } from "../core/refund.ts";
import { subquery } from "./fragments.ts";
import { outsideRefunds, paymentKeys, payments, paymentTerms, refunds } from "./schema.ts";

/** On each side in time. An order id that more payments share is a subscription's, or a placeholder. */
const MAX_TWINS = 25;

const MAX_PAYMENTS_PER_TIE = 100;

const tied = alias(paymentTerms, "tied");
const sibling = alias(refunds, "sibling");
const twin = alias(payments, "twin");
const near = alias(payments, "near");

function siblingsWhere(where: SQL): SQL {
  const isByRule = sql`${sibling.review} ->> 'approval' is not null and ${sibling.review} -> 'votes' = '[]'`;
  const wasTurnedDown = sql`${sibling.status} = 'rejected' or coalesce(${sibling.resolvedBy}, ${sibling.canceledBecause}) is not null`;
  return sql`(select json_group_array(json_object('id', ${sibling.id}, 'status', ${sibling.status},
    'amountMinor', ${sibling.amountMinor}, 'expiresAt', ${sibling.expiresAt}, 'providerRefundId', ${sibling.providerRefundId},
    'agentId', ${sibling.agentId}, 'createdAt', ${sibling.createdAt},
    'isByRule', ${jsonBoolean(isByRule)}, 'wasTurnedDown', ${jsonBoolean(wasTurnedDown)}
  )) from ${refunds} ${sibling} where ${where})`;
}

function siblingsOf(paymentId: SQLWrapper): SQL {
  return siblingsWhere(sql`${sibling.paymentId} = ${paymentId}`);
}

function jsonBoolean(condition: SQL): SQL {
  return sql`json(iif(${condition}, 'true', 'false'))`;
}

/** Oldest first. */
export function paymentRefunds(): SQL<Sibling[]> {
  return subquery(siblingsOf(payments.id)).mapWith(JSON.parse);
}

const number = (value: number): SQL => sql.raw(String(value));

function sameOrderIds(): SQL {
  const side = (comparison: string, order: string): SQL =>
    sql`select id from (select ${near.id} from ${payments} ${near}
      where ${near.workspaceId} = ${payments.workspaceId} and ${near.orderId} is not null
      and lower(${near.orderId}) = lower(${payments.orderId}) and ${near.paidAt} ${sql.raw(comparison)} ${payments.paidAt}
      order by ${near.paidAt} ${sql.raw(order)} limit ${number(MAX_TWINS + 1)})`;
  return sql`${side("<=", "desc")} union all ${side(">", "asc")}`;
}

/** The latest other payments that share a customer id, an address or a card with this one. */
export function sameCustomerIds(when: SQL = sql`true`): SQL {
  const marks = [ADDRESS_TIE, CUSTOMER_ID_TIE, CARD_TIE].map((mark) => sql.raw(`'${mark}'`));
  return sql`select same.value from ${paymentKeys} cross join json_each(${paymentKeys.terms}) as tie
    cross join json_each((select json_group_array(payment_id) from (select ${tied.paymentId} from ${paymentTerms} ${tied}
      where ${tied.workspaceId} = ${payments.workspaceId} and ${tied.term} = tie.value and ${when}
      order by ${tied.paidAt} desc limit ${number(MAX_PAYMENTS_PER_TIE)}))) as same
    where ${paymentKeys.paymentId} = ${payments.id} and substr(tie.value, 1, 2) in (${sql.join(marks, sql`, `)})
    and same.value <> ${payments.id}`;
}

function twins(): SQL {
  const withinADay = sql`${tied.paidAt} between ${payments.paidAt} - ${number(DAY_MS)} and ${payments.paidAt} + ${number(DAY_MS)}`;
  const isSameOrder = sql`lower(${twin.orderId}) = lower(${payments.orderId})`;
  return sql`(select json_group_array(json_object('id', ${twin.id}, 'connectionId', ${twin.connectionId},
    'providerPaymentId', ${twin.providerPaymentId}, 'currency', ${twin.currency}, 'paidAt', ${twin.paidAt},
    'amountMinor', ${twin.amountMinor}, 'listedRefunds', json(${twin.listedRefunds}), 'unlistedMinor', ${twin.unlistedMinor},
    'isSameOrder', ${jsonBoolean(isSameOrder)}, 'refunds', json(${siblingsOf(twin.id)})
  )) from ${payments} ${twin}
  where ${twin.id} in (${sameOrderIds()} union all ${sameCustomerIds(withinADay)}) and ${twin.id} <> ${payments.id}
  and (${isSameOrder} or (+${twin.amountMinor} = ${payments.amountMinor} and +${twin.currency} = ${payments.currency})))`;
}

function history(): SQL {
  const isOpenOrPaid = sql`+${sibling.status} not in ('failed', 'rejected', 'expired', 'canceled')`;
  const outsideAt = sql`(select json_group_array(${outsideRefunds.createdAt}) from ${outsideRefunds}
    where ${outsideRefunds.paymentId} in others and ${outsideRefunds.state} <> 'failed')`;
  return sql`(with others as (${sameCustomerIds()}) select json_object(
    'ours', json(${siblingsWhere(sql`${sibling.paymentId} in others and ${isOpenOrPaid}`)}), 'outsideAt', json(${outsideAt})))`;
}

/** As text, so that a commit can check that not a letter of it has changed. */
export function relativesText(): SQL<string> {
  return subquery(sql`json_object('twins', json(${twins()}), 'history', json(${history()}))`);
}

export function parseRelatives(text: string): { twins: Twin[]; history: History } {
  return JSON.parse(text);
}
