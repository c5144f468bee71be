/** Deleting what never had a request. A connection is closed at once, emptied a page at a time, and then removed. */
import { and, eq, inArray, sql } from "drizzle-orm";
import { inList, insertFrom } from "../../../platform/database/fragments.ts";
import { condition } from "../../../platform/database/guards.ts";
import { mapQuery, orm, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import * as tables from "../../../platform/database/schema.ts";
import { countOutside } from "../../payments/queries/outside-totals.ts";

const { agents, connections, credentials, formerSalts, jobs, limits, members, lookups } = tables;
const { notifications, channels, outsideRefunds, outsideTotals, payments, workspaces } = tables;

export interface Deletion {
  workspaceId: string;
  connectionId: string;
  /** When it began, which tells it from a later deletion of the same account. */
  at: number;
}

/** The account's next connection has the same id, and must inherit no agent, limit or job. */
export function closeConnection({ workspaceId, connectionId, at }: Deletion): Query[] {
  const others = sql`(select json_group_array(value) from json_each(${agents.connectionIds}) where value <> ${connectionId})`;
  const ownSalt = sql`from ${workspaces} where ${workspaces.id} = ${workspaceId}`;
  return [
    query(orm.update(connections).set({ archivedAt: at, deletedAt: at }).where(eq(connections.id, connectionId))),
    query(orm.update(agents).set({ connectionIds: others }).where(eq(agents.workspaceId, workspaceId))),
    query(orm.delete(limits).where(and(eq(limits.workspaceId, workspaceId), eq(limits.connectionId, connectionId)))),
    query(orm.delete(jobs).where(eq(jobs.connectionId, connectionId))),
    query(insertFrom(formerSalts, { connectionId, salt: workspaces.salt }, ownSalt).onConflictDoNothing()),
  ];
}

export const deletionGoesOn = condition(
  ({ workspaceId, connectionId, at }: Slots<Deletion>) => sql`exists (select 1 from ${connections}
    where ${connections.id} = ${connectionId} and ${connections.workspaceId} = ${workspaceId} and ${connections.deletedAt} = ${at})`,
);

export function listSomePayments(connectionId: string, most: number): Query<{ id: string; erasedAt: number | null }[]> {
  const { id, erasedAt } = payments;
  return query(orm.select({ id, erasedAt }).from(payments).where(eq(payments.connectionId, connectionId)).limit(most));
}

/** They must have been erased, which removes their search terms. */
export function deletePayments(ids: string[]): Query[] {
  return [
    countOutside({ ids, sign: -1 }),
    query(orm.delete(outsideRefunds).where(inList(outsideRefunds.paymentId, ids))),
    query(orm.delete(payments).where(inList(payments.id, ids))),
  ];
}

export const hasNoPayments = condition(
  ({ connectionId }: Slots<{ connectionId: string }>) =>
    sql`not exists (select 1 from ${payments} where ${payments.connectionId} = ${connectionId})`,
);

/** This frees the account. */
export function deleteConnection({ workspaceId, connectionId }: Deletion): Query[] {
  const ownTotals = and(eq(outsideTotals.workspaceId, workspaceId), eq(outsideTotals.connectionId, connectionId));
  return [
    query(orm.delete(outsideTotals).where(ownTotals)),
    query(orm.delete(lookups).where(eq(lookups.connectionId, connectionId))),
    query(orm.delete(jobs).where(eq(jobs.connectionId, connectionId))),
    query(orm.delete(connections).where(eq(connections.id, connectionId))),
  ];
}

export function everHadKey(agentId: string): Query<boolean> {
  const keys = orm.select({ id: credentials.id }).from(credentials).where(eq(credentials.agentId, agentId)).limit(1);
  return mapQuery(query(keys), (rows) => rows.length > 0);
}

/**
 * Its keys' hashes stay but no longer sign in. A key is derived from its form, so this stops a resent form from
 * recreating it.
 */
export function deleteAgent(workspaceId: string, agentId: string): Query[] {
  return [
    query(orm.delete(limits).where(and(eq(limits.workspaceId, workspaceId), eq(limits.agentId, agentId)))),
    query(orm.delete(agents).where(eq(agents.id, agentId))),
  ];
}

/** Each of its connections is closed by a write of its own. */
export function emptyWorkspace(workspaceId: string, at: number): Query[] {
  const idsIn = (table: typeof agents | typeof channels) =>
    orm.select({ id: table.id }).from(table).where(eq(table.workspaceId, workspaceId));
  return [
    query(orm.update(workspaces).set({ archivedAt: at, deletedAt: at }).where(eq(workspaces.id, workspaceId))),
    query(orm.delete(credentials).where(inArray(credentials.agentId, idsIn(agents)))),
    query(orm.delete(notifications).where(inArray(notifications.targetId, idsIn(channels)))),
    query(orm.delete(tables.channelFailures).where(inArray(tables.channelFailures.targetId, idsIn(channels)))),
    ...[agents, channels, members, limits, notifications, tables.emailOptOuts, tables.announcements].map((table) =>
      query(orm.delete(table).where(eq(table.workspaceId, workspaceId))),
    ),
  ];
}
