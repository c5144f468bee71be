/** A connection's health, which changes without anyone changing the policy. */
import { and, eq, lt, sql } from "drizzle-orm";
import type { Connection } from "../../../core/policy/policy.ts";
import { MINUTE_MS } from "../../../core/time/calendar.ts";
import { inList } from "../../../platform/database/fragments.ts";
import { condition } from "../../../platform/database/guards.ts";
import { first, orm, prepared, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import { connections } from "../../../platform/database/schema.ts";

const selectConnection = prepared(({ id }: Slots<{ id: string }>) =>
  orm.select().from(connections).where(eq(connections.id, id)),
);

export function findConnection(id: string): Query<Connection | null> {
  return first(selectConnection({ id }));
}

/** `lastWebhookAt` is written no more often than this. */
export const LAST_WEBHOOK_PRECISION_MS = 15 * MINUTE_MS;

type Health = Partial<
  Pick<Connection, "secretFingerprint" | "problem" | "missingPermissions" | "lastWebhookAt" | "webhookRefusedAt">
>;

/** Matches nothing if an owner has since pointed the connection at another secret. */
const hasSameSecret = ({ id, secretName }: Connection) =>
  and(eq(connections.id, id), eq(connections.secretName, secretName));

export function recordHealth(connection: Connection, health: Health): Query {
  return query(orm.update(connections).set(health).where(hasSameSecret(connection)));
}

/** Changes the stored list, which may be newer than the caller's. */
export function amendMissingPermissions(connection: Connection, change: { add: string[]; remove: string[] }): Query {
  const missingPermissions = sql`(select json_group_array(value) from (
    select value from json_each(${connections.missingPermissions})
    union select value from json_each(${JSON.stringify(change.add)})
    except select value from json_each(${JSON.stringify(change.remove)})))`;
  return query(orm.update(connections).set({ missingPermissions }).where(hasSameSecret(connection)));
}

/** Strangers can cause this write, so it happens no more often than this. */
export const WEBHOOK_REFUSAL_PRECISION_MS = MINUTE_MS;

/** The condition holds the bound among posts that arrive together. */
export function recordWebhookRefusal(id: string, now: number): Query {
  const isNews = sql`coalesce(${connections.webhookRefusedAt}, 0) < ${now - WEBHOOK_REFUSAL_PRECISION_MS}`;
  return query(
    orm
      .update(connections)
      .set({ webhookRefusedAt: now })
      .where(and(eq(connections.id, id), isNews)),
  );
}

/** A refusal that a later event disproved goes with it. */
export function forgetWebhookBefore(id: string, time: number): Query {
  const isStale = and(eq(connections.id, id), lt(connections.lastWebhookAt, time));
  const { webhookRefusedAt: refusedAt, lastWebhookAt } = connections;
  const webhookRefusedAt = sql`iif(${refusedAt} > ${lastWebhookAt}, ${refusedAt}, null)`;
  return query(orm.update(connections).set({ lastWebhookAt: null, webhookRefusedAt }).where(isStale));
}

export function listConnectionsTo(provider: Connection["provider"]): Query<Connection[]> {
  return query(orm.select().from(connections).where(eq(connections.provider, provider)));
}

export function listConnections(ids: string[]): Query<Connection[]> {
  return query(orm.select().from(connections).where(inList(connections.id, ids)));
}

export const connectionIsNew = condition(
  ({ id }: Slots<{ id: string }>) => sql`not exists (select 1 from ${connections} where ${connections.id} = ${id})`,
);
