import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { json } from "./columns.ts";

/** Changes to the policy, and refused requests. Only an erasure edits it, and only the refusals. */
export const audit = sqliteTable(
  "audit",
  {
    id: integer().primaryKey(),
    workspaceId: text().notNull(),
    kind: text().$type<"change" | "refusal">().notNull(),
    at: integer().notNull(),
    actor: text().notNull(),
    action: text().notNull(),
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
