import { index, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Channel, TestResult } from "../../../core/notifications.ts";
import { json } from "./columns.ts";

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
