/** What a judgement looks at beside the `payments` row of the enclosing query: its refunds, and its twins with theirs. */
import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import { DAY_MS } from "../core/calendar.ts";
import type { Twin } from "../core/payment.ts";
import type { Sibling } from "../core/refund.ts";
import { subquery } from "./ledger.ts";
import { payments, refunds } from "./schema.ts";

/** On each side in time. An order id that more payments share is a subscription's, or a placeholder. */
const MAX_TWINS = 25;

const sibling = alias(refunds, "sibling");
const twin = alias(payments, "twin");
const near = alias(payments, "near");

function siblingsOf(paymentId: SQLWrapper): SQL {
  const isByRule = sql`${sibling.review} ->> 'approval' is not null and ${sibling.review} -> 'votes' = '[]'`;
  const wasTurnedDown = sql`${sibling.status} = 'rejected' or coalesce(${sibling.resolvedBy}, ${sibling.canceledBecause}) is not null`;
  return sql`(select json_group_array(json_object('id', ${sibling.id}, 'status', ${sibling.status},
    'amountMinor', ${sibling.amountMinor}, 'expiresAt', ${sibling.expiresAt}, 'providerRefundId', ${sibling.providerRefundId},
    'agentId', ${sibling.agentId}, 'createdAt', ${sibling.createdAt},
    'isByRule', ${jsonBoolean(isByRule)}, 'wasTurnedDown', ${jsonBoolean(wasTurnedDown)}
  )) from ${refunds} ${sibling} where ${sibling.paymentId} = ${paymentId})`;
}

function jsonBoolean(condition: SQL): SQL {
  return sql`json(iif(${condition}, 'true', 'false'))`;
}

/** Oldest first. */
export function paymentRefunds(): SQL<Sibling[]> {
  return subquery(siblingsOf(payments.id)).mapWith(JSON.parse);
}

function nearest(tie: SQL): SQL {
  const side = (comparison: string, order: string): SQL =>
    sql`select id from (select ${near.id} from ${payments} ${near}
      where ${near.workspaceId} = ${payments.workspaceId} and ${tie} and ${near.paidAt} ${sql.raw(comparison)} ${payments.paidAt}
      order by ${near.paidAt} ${sql.raw(order)} limit ${sql.raw(String(MAX_TWINS + 1))})`;
  return sql`${side("<=", "desc")} union all ${side(">", "asc")}`;
}

/** As text, so that a commit can check that not a letter of it has changed. */
export function twinsText(): SQL<string> {
  const day = sql.raw(String(DAY_MS));
  const sameOrder = sql`${near.orderId} is not null and lower(${near.orderId}) = lower(${payments.orderId})`;
  const samePurchase = sql`${near.customerEmail} is not null and lower(${near.customerEmail}) = lower(${payments.customerEmail})
    and ${near.amountMinor} = ${payments.amountMinor} and +${near.currency} = ${payments.currency}
    and ${near.paidAt} between ${payments.paidAt} - ${day} and ${payments.paidAt} + ${day}`;
  return subquery(sql`(select json_group_array(json_object('id', ${twin.id}, 'connectionId', ${twin.connectionId},
    'providerPaymentId', ${twin.providerPaymentId}, 'currency', ${twin.currency}, 'paidAt', ${twin.paidAt},
    'amountMinor', ${twin.amountMinor}, 'listedRefunds', json(${twin.listedRefunds}), 'unlistedMinor', ${twin.unlistedMinor},
    'isSameOrder', ${jsonBoolean(sql`lower(${twin.orderId}) = lower(${payments.orderId})`)}, 'refunds', json(${siblingsOf(twin.id)})
  )) from ${payments} ${twin}
  where ${twin.id} in (${nearest(sameOrder)} union all ${nearest(samePurchase)}) and ${twin.id} <> ${payments.id})`);
}

export function parseTwins(text: string): Twin[] {
  return JSON.parse(text);
}
