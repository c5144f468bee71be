import type { Query } from "./ledger.ts";

/** D1 reports the database's size with every answer. */
export function databaseBytes(): Query<number> {
  return { sql: "select 1", params: [], read: ({ meta }) => meta.size_after };
}
