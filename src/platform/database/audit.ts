/** Writing the audit log. */

import { type SQL, sql } from "drizzle-orm";
import { SYSTEM_ACTOR } from "../../core/actors.ts";
import type { AuditAction } from "../../core/audit-actions.ts";
import { HOUR_MS, isoTime } from "../../core/time/calendar.ts";
import { insertFrom, pick } from "./fragments.ts";
import { orm, prepared, type Query, query, type Slots } from "./ledger.ts";
import { loggable } from "./refusal-erasure.ts";
import { audit, workspaces } from "./schema.ts";

type AuditRow = typeof audit.$inferSelect;

/** So that a looping agent cannot fill the database with refusals. */
export const MAX_REFUSALS_LOGGED_PER_HOUR = 200;

export const logRefusal = prepared(
  (entry: Slots<Pick<AuditRow, "workspaceId" | "at" | "actor" | "action" | "after">>) =>
    insertFrom(
      audit,
      {
        ...pick(entry, ["workspaceId", "at", "actor", "action"]),
        id: null,
        kind: "refusal",
        before: null,
        after: loggable(entry.after, entry.workspaceId),
      },
      sql`where (select count(*) from ${audit}
        where ${audit.workspaceId} = ${entry.workspaceId} and ${audit.kind} = 'refusal'
          and ${audit.actor} = ${entry.actor} and ${audit.at} > ${entry.at} - ${HOUR_MS}
      ) < ${MAX_REFUSALS_LOGGED_PER_HOUR}`,
    ),
);

export function logChange(entry: Omit<typeof audit.$inferInsert, "id" | "kind"> & { action: AuditAction }): Query {
  return query(orm.insert(audit).values({ ...entry, kind: "change" }));
}

export function logInEveryWorkspace(
  at: number,
  actor: string,
  action: AuditAction,
  after: object | null,
  where: SQL = sql`true`,
): Query {
  const entry = {
    id: null,
    kind: "change",
    at,
    actor,
    action: JSON.stringify(action),
    before: null,
    after: after && JSON.stringify(after),
  };
  return query(insertFrom(audit, { ...entry, workspaceId: workspaces.id }, sql`from ${workspaces} where ${where}`));
}

export function logRestore(at: number, lostSince: number): Query {
  return logInEveryWorkspace(at, SYSTEM_ACTOR, { code: "database_restored" }, { since: isoTime(lostSince) });
}
