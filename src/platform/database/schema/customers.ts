import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { paymentKeys } from "./payments.ts";

/**
 * Who made each payment: one row for each of its e-mail addresses, its provider's customer id and its card. The rows go
 * with the payment's list of search terms, so an older release that erases or changes a payment leaves none behind.
 */
export const customerKeys = sqliteTable(
  "customer_keys",
  {
    workspaceId: text().notNull(),
    key: text().notNull(),
    paidAt: integer().notNull(),
    paymentId: text()
      .notNull()
      .references(() => paymentKeys.paymentId, { onDelete: "cascade" }),
  },
  (table) => [
    primaryKey({ columns: [table.workspaceId, table.key, table.paidAt, table.paymentId] }),
    index("customer_keys_by_payment").on(table.paymentId),
  ],
);

/** The recent refunds of erased payments, which still count against automatic approval. No row names a payment. */
export const erasedRefunds = sqliteTable(
  "erased_refunds",
  {
    workspaceId: text().notNull(),
    /** A keyed hash of one customer key. */
    hash: text().notNull(),
    /** Random, and shared by the rows of one refund, so that it is counted once. */
    token: text().notNull(),
    /** The end of the refund's day in UTC. Its exact time would lead back to the payment. */
    dayEndsAt: integer().notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.workspaceId, table.hash, table.token] }),
    index("erased_refunds_by_day").on(table.dayEndsAt),
  ],
);
