import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Channel, TestResult } from "../../../core/notifications.ts";
import { flag, json } from "./columns.ts";

export const channels = sqliteTable(
  "notice_targets",
  {
    id: text().primaryKey(),
    workspaceId: text().notNull(),
    name: text().notNull(),
    kind: text().$type<Channel["kind"]>().notNull(),
    url: text(),
    secretName: text().notNull(),
    lastTest: json<TestResult>(),
  },
  (table) => [index("notice_targets_by_workspace").on(table.workspaceId)],
);

/** A row for each channel or mailbox whose last try failed. */
export const channelFailures = sqliteTable("channel_failures", {
  targetId: text().primaryKey(),
  /** A member's e-mail address, for a mailbox. */
  recipient: text(),
  since: integer().notNull(),
  problem: text().notNull(),
  /** It has outlasted a brief outage, or will not be retried. */
  isLasting: flag(),
});

/** Those who have turned a workspace's e-mail off. Owners have no row in `members` to keep this in. */
export const emailOptOuts = sqliteTable(
  "email_opt_outs",
  { workspaceId: text().notNull(), email: text().notNull() },
  (table) => [primaryKey({ columns: [table.workspaceId, table.email] })],
);
