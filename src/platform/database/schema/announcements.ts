import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** What people have been told, so that they are told once, and what they have yet to be told. */
export const announcements = sqliteTable(
  "announcements",
  {
    /** Empty for what concerns the whole deployment. */
    workspaceId: text().notNull(),
    /** Made of codes and Refundgate's own ids. */
    key: text().notNull(),
    at: integer().notNull(),
  },
  (table) => [primaryKey({ columns: [table.workspaceId, table.key] })],
);
