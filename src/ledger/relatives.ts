/** What a judgement looks at beside the `payments` row of the enclosing query: its refunds, its twins' and its customer's. */
import { type SQL, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import { DAY_MS } from "../core/calendar.ts";
import type { History, Twin } from "../core/payment.ts";
import type { Sibling } from "../core/refund.ts";
import { subquery } from "./fragments.ts";
import { history, sameCustomerIdsWithin } from "./same-customer.ts";
import { payments } from "./schema.ts";
import { jsonBoolean, siblingsOf } from "./siblings.ts";

/** On each side in time. An order id that more payments share is a subscription's, or a placeholder. */
const MAX_TWINS = 25;

const twin = alias(payments, "twin");
const near = alias(payments, "near");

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

function twins(): SQL {
  const isSameOrder = sql`lower(${twin.orderId}) = lower(${payments.orderId})`;
  return sql`(select json_group_array(json_object('id', ${twin.id}, 'connectionId', ${twin.connectionId},
    'providerPaymentId', ${twin.providerPaymentId}, 'currency', ${twin.currency}, 'paidAt', ${twin.paidAt},
    'amountMinor', ${twin.amountMinor}, 'listedRefunds', json(${twin.listedRefunds}), 'unlistedMinor', ${twin.unlistedMinor},
    'isSameOrder', ${jsonBoolean(isSameOrder)}, 'refunds', json(${siblingsOf(twin.id)})
  )) from ${payments} ${twin}
  where ${twin.id} in (${sameOrderIds()} union all ${sameCustomerIdsWithin(DAY_MS)}) and ${twin.id} <> ${payments.id}
  and (${isSameOrder} or (+${twin.amountMinor} = ${payments.amountMinor} and +${twin.currency} = ${payments.currency})))`;
}

/** As text, so that a commit can check that not a letter of it has changed. */
export function relativesText(): SQL<string> {
  return subquery(sql`json_object('twins', json(${twins()}), 'history', json(${history()}))`);
}

export function parseRelatives(text: string): { twins: Twin[]; history: History } {
  return JSON.parse(text);
}
