/** Reads of a provider that a caller caused and that have brought no payment. */

import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { PaymentSnapshot } from "../../../core/payment/payment.ts";
import { json } from "./columns.ts";

/** The facts that keep a payment out of the ledger. */
export type Unrecorded = Pick<PaymentSnapshot, "capturedMinor" | "currency" | "obstacle">;

export const lookups = sqliteTable(
  "misses",
  {
    id: text().primaryKey(),
    connectionId: text().notNull(),
    /** Hashes of who asked, and of the id that they typed. */
    caller: text().notNull(),
    subject: text().notNull(),
    /** A `spent` read counts against the budget, but says nothing about the id. */
    state: text().$type<"reading" | "missed" | "spent">().notNull(),
    /** Null unless the provider knows the id. */
    found: json<Unrecorded>(),
    at: integer().notNull(),
    expiresAt: integer().notNull(),
  },
  (table) => [index("misses_by_connection").on(table.connectionId, table.expiresAt)],
);
