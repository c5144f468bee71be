/** A connection's health, which changes without anyone changing the policy. */
import { and, eq, sql } from "drizzle-orm";
import type { Connection } from "../core/policy.ts";
import { condition } from "./guards.ts";
import { first, inList, orm, type Query, query, type Slots } from "./ledger.ts";
import { connections } from "./schema.ts";

export function findConnection(id: string): Query<Connection | null> {
  return first(query(orm.select().from(connections).where(eq(connections.id, id))));
}

type Health = Partial<Pick<Connection, "secretFingerprint" | "problem" | "lastWebhookAt">>;

/** Matches nothing if an owner has since pointed the connection at another secret. */
export function recordHealth({ id, secretName }: Connection, health: Health): Query {
  return query(
    orm
      .update(connections)
      .set(health)
      .where(and(eq(connections.id, id), eq(connections.secretName, secretName))),
  );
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
