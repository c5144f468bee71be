/** A connection's health, which changes without anyone changing the policy. */
import { and, eq } from "drizzle-orm";
import type { Connection } from "../core/policy.ts";
import { first, orm, type Query, query } from "./ledger.ts";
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
