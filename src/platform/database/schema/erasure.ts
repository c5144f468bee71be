import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

/**
 * Whoever has this keyed hash was erased, so their payments up to that time are stored erased. An erased payment that
 * is deleted with its connection leaves its own id as a hash.
 */
export const erasureMarks = sqliteTable(
  "erasure_marks",
  { connectionId: text().notNull(), hash: text().notNull(), erasedAt: integer().notNull() },
  (table) => [primaryKey({ columns: [table.connectionId, table.hash] })],
);

/** Erased payments about which more may have been written. No customer leads to them, so the sweep erases them again. */
export const erasuresDue = sqliteTable(
  "erasures_due",
  { paymentId: text().primaryKey(), dueAt: integer().notNull() },
  (table) => [index("erasures_due_by_time").on(table.dueAt)],
);

/** The salts of the workspaces that an account has left. Its marks were made with them, and outlive its connection. */
export const formerSalts = sqliteTable(
  "former_salts",
  { connectionId: text().notNull(), salt: text().notNull() },
  (table) => [primaryKey({ columns: [table.connectionId, table.salt] })],
);
