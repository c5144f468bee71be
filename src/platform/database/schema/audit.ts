import { sql } from "drizzle-orm";
import { customType, index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { StoredAction } from "../../../core/audit-actions.ts";
import { json } from "./columns.ts";

/** A change's action is JSON. A refusal's is its bare code, and an earlier release's change is a sentence. */
const action = customType<{ data: StoredAction; driverData: string }>({
  dataType: () => "text",
  toDriver: (value) => (typeof value === "string" ? value : JSON.stringify(value)),
  fromDriver: (stored) => (stored.startsWith("{") ? JSON.parse(stored) : stored),
});

/** Changes to the policy, and refused requests. Only an erasure edits it, and only the refusals. */
export const audit = sqliteTable(
  "audit",
  {
    id: integer().primaryKey(),
    workspaceId: text().notNull(),
    kind: text().$type<"change" | "refusal">().notNull(),
    at: integer().notNull(),
    actor: text().notNull(),
    action: action().notNull(),
    before: json<object>(),
    after: json<object>(),
  },
  (table) => [
    index("audit_by_actor").on(table.workspaceId, table.kind, table.actor, table.at),
    index("audit_refusals_by_payment")
      .on(table.workspaceId, sql`"after" ->> 'paymentId'`)
      .where(sql`kind = 'refusal' and "after" ->> 'paymentId' is not null`),
  ],
);
