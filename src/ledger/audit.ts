import { and, desc, eq, lt, sql } from "drizzle-orm";
import { HOUR_MS } from "../core/calendar.ts";
import { orm, prepared, type Query, query, type Slots } from "./ledger.ts";
import { audit } from "./schema.ts";

export type AuditEntry = typeof audit.$inferSelect;

/** So that a looping agent cannot fill the database with refusals. */
export const MAX_REFUSALS_LOGGED_PER_HOUR = 200;

export const logRefusal = prepared(
  (entry: Slots<Pick<AuditEntry, "workspaceId" | "at" | "actor" | "action" | "after">>) =>
    orm.insert(audit).select(sql`
    select null, ${entry.workspaceId}, 'refusal', ${entry.at}, ${entry.actor}, ${entry.action}, null, ${entry.after}
    where (select count(*) from ${audit}
      where ${audit.kind} = 'refusal' and ${audit.actor} = ${entry.actor} and ${audit.at} > ${entry.at} - ${HOUR_MS}
    ) < ${MAX_REFUSALS_LOGGED_PER_HOUR}`),
);

export function listAudit(
  workspaceId: string,
  kind: AuditEntry["kind"],
  beforeId: number | undefined,
  limit: number,
): Query<AuditEntry[]> {
  const where = and(
    eq(audit.workspaceId, workspaceId),
    eq(audit.kind, kind),
    beforeId ? lt(audit.id, beforeId) : undefined,
  );
  return query(orm.select().from(audit).where(where).orderBy(desc(audit.id)).limit(limit));
}

export function logChange(entry: Omit<typeof audit.$inferInsert, "id" | "kind">): Query {
  return query(orm.insert(audit).values({ ...entry, kind: "change" }));
}
