/** What reports are summed from. */

import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Tally, Wait } from "../../../core/money/statement.ts";

/** What was refunded, reversed and rejected on each day. Unlike the limits' totals, they book a reversal on its own day. */
export const dailyTotals = sqliteTable(
  "daily_totals",
  {
    workspaceId: text().notNull(),
    day: text().notNull(),
    currency: text().notNull(),
    agentId: text().notNull(),
    part: text().$type<Tally["part"]>().notNull(),
    /** Empty if the request gave none. */
    reason: text().notNull(),
    /** Empty if no person decided. */
    wait: text().$type<Wait | "">().notNull(),
    count: integer().notNull(),
    amountMinor: integer().notNull(),
  },
  (table) => [
    primaryKey({
      columns: [table.workspaceId, table.day, table.currency, table.agentId, table.part, table.reason, table.wait],
    }),
  ],
);

/** The zones by whose days a workspace's daily totals were made. Any but its own means that they must be counted again. */
export const dailyTotalZones = sqliteTable(
  "daily_total_zones",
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
