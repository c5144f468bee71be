import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { StoredAction } from "../../../core/audit-actions.ts";
import type { Happening, Status } from "../../../core/refund/refund.ts";
import { json } from "./columns.ts";

/** Says what was done and by whom, and nothing of a customer. */
export type SetAsideFacts = { foundAt: number } & (
  | { kind: "step"; type: Happening["type"]; status: Status; actor: string | null; amountMinor?: number }
  | { kind: "write"; name: string; actor?: string; action?: StoredAction }
);

/** What a replay could not write back into the restored database. */
export const setAsideEntries = sqliteTable(
  "set_aside_entries",
  {
    workspaceId: text().notNull(),
    /** Its place in the journal. */
    id: text().notNull(),
    refundId: text(),
    at: integer().notNull(),
    facts: json<SetAsideFacts>().notNull(),
    /** When an owner, having been shown it, resumed sending. */
    reviewedAt: integer(),
  },
  (table) => [primaryKey({ columns: [table.workspaceId, table.id] })],
);
