/** Bulk approvals and rejections. */

import { sql } from "drizzle-orm";
import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { BulkOutcome, Verb } from "../../../core/refund/bulk.ts";
import type { Concern } from "../../../core/refund/concerns.ts";
import { flag, json } from "./columns.ts";

export const bulks = sqliteTable(
  "bulks",
  {
    id: text().primaryKey(),
    workspaceId: text().notNull(),
    /** The member who drafted it, who alone can confirm it, and in whose name it runs. */
    email: text().notNull(),
    verb: text().$type<Verb>().notNull(),
    /** More matched than one may hold. */
    hasMore: flag(),
    createdAt: integer().notNull(),
    confirmedAt: integer(),
    /** It was confirmed with a passkey. */
    isSigned: flag().default(false),
    finishedAt: integer(),
    /** A rejection's words, kept only while it runs. */
    message: text(),
    staffNote: text(),
    /** Null unless it is running. */
    dueAt: integer(),
    /** When the draft or the report is deleted. Null while it runs. */
    discardAt: integer(),
  },
  (table) => [
    index("bulks_by_workspace").on(table.workspaceId, table.confirmedAt),
    index("bulks_due").on(table.dueAt).where(sql`due_at is not null`),
    index("bulks_to_discard").on(table.discardAt).where(sql`discard_at is not null`),
  ],
);

export const bulkItems = sqliteTable(
  "bulk_items",
  {
    bulkId: text().notNull(),
    position: integer().notNull(),
    refundId: text().notNull(),
    /** These three are as the confirmation showed them. */
    digest: text().notNull(),
    concerns: json<Concern["code"][]>().notNull(),
    needsSecondVote: flag(),
    /** It had its outcome before the confirmation, and is never tried. */
    isLeftOut: flag(),
    outcome: text().$type<BulkOutcome>(),
  },
  (table) => [primaryKey({ columns: [table.bulkId, table.position] })],
);
