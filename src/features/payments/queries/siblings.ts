/** Refunds as the judgement reads them, as a JSON array. */
import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import { refunds } from "../../../platform/database/schema.ts";

export const sibling = alias(refunds, "sibling");

export function siblingsWhere(where: SQL): SQL {
  const isByRule = sql`${sibling.review} ->> 'approval' is not null and ${sibling.review} -> 'votes' = '[]'`;
  const wasTurnedDown = sql`${sibling.status} = 'rejected' or coalesce(${sibling.resolvedBy}, ${sibling.canceledBecause}) is not null`;
  return sql`(select json_group_array(json_object('id', ${sibling.id}, 'status', ${sibling.status},
    'amountMinor', ${sibling.amountMinor}, 'expiresAt', ${sibling.expiresAt}, 'providerRefundId', ${sibling.providerRefundId},
    'agentId', ${sibling.agentId}, 'createdAt', ${sibling.createdAt},
    'isByRule', ${jsonBoolean(isByRule)}, 'wasTurnedDown', ${jsonBoolean(wasTurnedDown)}
  )) from ${refunds} ${sibling} where ${where})`;
}

export function siblingsOf(paymentId: SQLWrapper): SQL {
  return siblingsWhere(sql`${sibling.paymentId} = ${paymentId}`);
}

export function jsonBoolean(condition: SQL): SQL {
  return sql`json(iif(${condition}, 'true', 'false'))`;
}
