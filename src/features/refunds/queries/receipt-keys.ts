import { orm, type Query, query } from "../../../platform/database/ledger.ts";
import { receiptKeys } from "../../../platform/database/schema.ts";

export type PublicKey = typeof receiptKeys.$inferSelect;

export function rememberKey(key: PublicKey): Query {
  return query(orm.insert(receiptKeys).values(key).onConflictDoNothing());
}

export function listKeys(): Query<PublicKey[]> {
  return query(orm.select().from(receiptKeys));
}
