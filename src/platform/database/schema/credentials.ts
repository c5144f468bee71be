import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

export const credentials = sqliteTable(
  "credentials",
  {
    /** The SHA-256 of an API key, or the random id that an OAuth grant's tokens carry. */
    id: text().primaryKey(),
    agentId: text().notNull(),
    /** Enough to tell it from the others. */
    label: text().notNull(),
    createdAt: integer().notNull(),
    /** The e-mail address of whoever made it. Null for those made before this was kept. */
    createdBy: text(),
    expiresAt: integer(),
    revokedAt: integer(),
    lastUsedAt: integer(),
  },
  (table) => [index("credentials_by_agent").on(table.agentId)],
);
