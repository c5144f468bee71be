/** What has been announced, and the reads that find what has not. None reads a request that simply goes on waiting. */
import { and, eq, gt, isNull, not, type SQL, sql } from "drizzle-orm";
import { SYSTEM_ACTOR } from "../../../core/actors.ts";
import { LAST_CHANGE_KEY } from "../../../core/announcements.ts";
import type { Connection, Workspace } from "../../../core/policy/policy.ts";
import type { Refund } from "../../../core/refund/refund.ts";
import { inList, pick } from "../../../platform/database/fragments.ts";
import { condition } from "../../../platform/database/guards.ts";
import { first, orm, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import { announcements, audit, connections, passkeys, refunds, workspaces } from "../../../platform/database/schema.ts";
import type { Scope } from "../../../platform/database/scope.ts";
import { type Trouble, troubledRange } from "./attention.ts";

type Announcement = typeof announcements.$inferSelect;

const beginsWith = (word: string): SQL =>
  sql`(${announcements.key} > ${`${word}:`} and ${announcements.key} < ${`${word};`})`;
const isIn = (workspaceId: string): SQL => eq(announcements.workspaceId, workspaceId);

export function putAnnouncements(workspaceId: string, keys: string[], at: number): Query {
  return query(
    orm
      .insert(announcements)
      .select(sql`select ${workspaceId}, value, ${at} from json_each(${JSON.stringify(keys)}) where true`)
      .onConflictDoUpdate({ target: [announcements.workspaceId, announcements.key], set: { at } }),
  );
}

export function dropAnnouncements(workspaceId: string, keys: string[]): Query {
  return query(orm.delete(announcements).where(and(isIn(workspaceId), inList(announcements.key, keys))));
}

export const announcementsUnchanged = condition(
  ({ workspaceId, lastChange }: Slots<{ workspaceId: string; lastChange: number }>) =>
    sql`coalesce((select ${announcements.at} from ${announcements}
      where ${announcements.workspaceId} = ${workspaceId} and ${announcements.key} = ${LAST_CHANGE_KEY}), 0) = ${lastChange}`,
);

export function listLastSent(workspaceId: string): Query<Announcement[]> {
  return query(
    orm
      .select()
      .from(announcements)
      .where(and(isIn(workspaceId), beginsWith("last"))),
  );
}

export function listAnnounced(workspaceId: string): Query<Announcement[]> {
  return query(
    orm
      .select()
      .from(announcements)
      .where(and(isIn(workspaceId), not(beginsWith("pending")))),
  );
}

/** With no id, all that are not deleted. An archived one's refunds can still fail. */
export function listWatchedWorkspaces(id?: string): Query<Workspace[]> {
  const where = and(isNull(workspaces.deletedAt), id === undefined ? undefined : eq(workspaces.id, id));
  return query(orm.select().from(workspaces).where(where).orderBy(workspaces.mode, workspaces.name));
}

export function listWatchedConnections(workspaceId: string): Query<Connection[]> {
  const where = and(eq(connections.workspaceId, workspaceId), isNull(connections.deletedAt));
  return query(orm.select().from(connections).where(where));
}

const BRIEF_COLUMNS = [
  "id",
  "amountMinor",
  "currency",
  "connectionId",
  "agentId",
  "status",
  "statusSince",
  "expiresAt",
  "attention",
] as const;
const BRIEF = pick(refunds, BRIEF_COLUMNS);
export type Brief = Pick<Refund, (typeof BRIEF_COLUMNS)[number]>;

/** Oldest first. The refund is null if it has been deleted. */
export function listPending(workspaceId: string): Query<{ key: string; refund: Brief | null }[]> {
  const { key, at } = announcements;
  return query(
    orm
      .select({ key, refund: BRIEF })
      .from(announcements)
      .leftJoin(refunds, eq(refunds.id, sql`substr(${key}, instr(${key}, ' ') + 1)`))
      .where(and(isIn(workspaceId), beginsWith("pending")))
      .orderBy(at),
  );
}

export function findFirstToExpire(workspaceId: string, after: number): Query<Brief | null> {
  const isAwaiting = sql`${refunds.status} = 'awaiting_approval'`;
  const where = and(eq(refunds.workspaceId, workspaceId), isAwaiting, gt(refunds.expiresAt, after));
  return first(query(orm.select(BRIEF).from(refunds).where(where).orderBy(refunds.expiresAt).limit(1)));
}

export type TroubledBrief = Pick<Brief, "id" | "amountMinor" | "currency" | "statusSince" | "attention"> & {
  trouble: Trouble;
  approvedAt: number | null;
};

/** All that Needs attention lists under this trouble. */
export function listTroubledBriefly(scope: Scope, trouble: Trouble): Query<TroubledBrief[]> {
  const { source, where } = troubledRange(scope, trouble);
  const fields = {
    id: sql<string>`${refunds.id}`,
    amountMinor: sql<number>`${refunds.amountMinor}`,
    currency: sql<string>`${refunds.currency}`,
    statusSince: sql<number>`${refunds.statusSince}`,
    attention: sql<Brief["attention"]>`${refunds.attention}`,
    trouble: sql<Trouble>`${trouble}`.as("trouble"),
    approvedAt: sql<number | null>`${refunds.review} ->> '$.approval.at'`.as("approved_at"),
  };
  return query(orm.select(fields).from(source).where(where));
}

/** Removed ones too, since whoever added one could remove it at once. */
export function listPasskeysSince(since: number): Query<{ fingerprint: string; email: string; createdAt: number }[]> {
  const fields = pick(passkeys, ["fingerprint", "email", "createdAt"]);
  return query(orm.select(fields).from(passkeys).where(gt(passkeys.createdAt, since)));
}

/** A restore is logged in every workspace, at one time. */
export function listRestoresSince(since: number): Query<{ at: number }[]> {
  const code = sql`iif(json_valid(${audit.action}), ${audit.action} ->> 'code', null)`;
  const where = sql`${audit.workspaceId} in (select ${workspaces.id} from ${workspaces}) and ${audit.kind} = 'change'
    and ${audit.actor} = ${SYSTEM_ACTOR} and ${audit.at} > ${since} and ${code} = 'database_restored'`;
  return query(orm.selectDistinct({ at: audit.at }).from(audit).where(where));
}
