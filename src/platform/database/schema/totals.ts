/** What reports are summed from, beside the tallies in `usage`. */

import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** The zones by whose days a workspace's tallies were made. Any but its own means that they must be counted again. */
export const tallyZones = sqliteTable(
  "tally_zones",
  { workspaceId: text().notNull(), timeZone: text().notNull() },
  (table) => [primaryKey({ columns: [table.workspaceId, table.timeZone] })],
);

/** The sums of `outside_refunds`. Whatever deletes a connection's outside refunds must delete its rows here. */
export const outsideTotals = sqliteTable(
  "outside_totals",
  {
    workspaceId: text().notNull(),
    /** Days since 1970 in UTC: these rows are kept up in SQL, which knows no zones. */
    utcDay: integer().notNull(),
    currency: text().notNull(),
    connectionId: text().notNull(),
    line: text().$type<"elsewhere" | "elsewhere_reversed">().notNull(),
    count: integer().notNull(),
    amountMinor: integer().notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.workspaceId, table.utcDay, table.currency, table.connectionId, table.line] }),
  ],
);
