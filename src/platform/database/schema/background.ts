/** Work that is done apart from any call. */

import { sql } from "drizzle-orm";
import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Alert } from "../../../core/alerts.ts";
import type { LeftOut } from "../../../core/job-problem.ts";
import type { Snapshot, Topic } from "../../../core/notifications.ts";
import { jobProblem, json } from "./columns.ts";

export const JOB_KINDS = ["hand_over", "backfill", "catch_up", "reread", "recheck", "deletion"] as const;

export const jobs = sqliteTable(
  "jobs",
  {
    connectionId: text().notNull(),
    kind: text({ enum: JOB_KINDS }).notNull(),
    /** The span of the provider's records to go through. */
    from: integer().notNull(),
    to: integer().notNull(),
    cursor: text(),
    count: integer().notNull(),
    /** Numbers each claim, so that only the latest can report. */
    turn: integer().notNull(),
    problem: jobProblem(),
    /** Null once it has finished. */
    dueAt: integer(),
    updatedAt: integer().notNull(),
    /** How many payments were left out, for each currency that the connection did not allow. */
    skipped: json<Record<string, number>>(),
    leftOut: json<LeftOut>(),
    /** Tries of the current page. Each is counted as it begins, so that a crash counts too. */
    tries: integer().notNull().default(0),
    /** For the first try of the next page. Null for a full page. */
    pageSize: integer(),
  },
  (table) => [primaryKey({ columns: [table.connectionId, table.kind] })],
);

export const notifications = sqliteTable(
  "notices",
  {
    id: text().primaryKey(),
    targetId: text().notNull(),
    topic: text().$type<Topic | "alert">().notNull(),
    /** What it says: an alert if the topic is "alert", and otherwise one refund. */
    snapshot: json<Snapshot | Alert>().notNull(),
    createdAt: integer().notNull(),
    firstDueAt: integer().notNull(),
    state: text().$type<"waiting" | "delivered" | "failed" | "dropped">().notNull(),
    tries: integer().notNull(),
    /** Why the last try failed. */
    result: text(),
    dueAt: integer(),
    /** Only an e-mail has these two, since it has no channel to give them. */
    recipient: text(),
    workspaceId: text(),
  },
  (table) => [
    index("notices_by_workspace").on(table.workspaceId).where(sql`workspace_id is not null`),
    index("notices_by_target").on(table.targetId, table.firstDueAt),
    index("notices_by_refund").on(sql`snapshot ->> 'id'`),
    index("notices_due").on(table.dueAt).where(sql`due_at is not null`),
  ],
);

/** One row. Each migration ends by setting `schema_version` to its own number. */
export const ledgerHead = sqliteTable("ledger_head", {
  only: integer().primaryKey(),
  number: integer().notNull(),
  id: text().notNull(),
  schemaVersion: integer().notNull(),
  closed: text().$type<"replaying" | "unknown_head" | "schema_behind">(),
});
