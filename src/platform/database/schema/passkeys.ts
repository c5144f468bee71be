import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** A person's passkeys count in all their workspaces. A removed one keeps its row, so it cannot be added again. */
export const passkeys = sqliteTable(
  "passkeys",
  {
    fingerprint: text().primaryKey(),
    email: text().notNull(),
    name: text().notNull(),
    credentialId: text().notNull(),
    publicKey: text().notNull(),
    hostname: text().notNull(),
    createdAt: integer().notNull(),
    confirmedAt: integer(),
    confirmedBy: text(),
    removedAt: integer(),
  },
  (table) => [index("passkeys_by_person").on(table.email)],
);

/** The nonces of recent assertions, each with the HTTP request that used it. */
export const spentNonces = sqliteTable("spent_nonces", {
  nonce: text().primaryKey(),
  useId: text().notNull(),
  at: integer().notNull(),
});
