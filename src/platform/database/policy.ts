/** Reading and writing what people set up. */
import { and, desc, eq, getTableColumns, isNull, type SQL, sql } from "drizzle-orm";
import type { Agent, Connection, Limit, Member, Workspace } from "../../core/policy/policy.ts";
import { logInEveryWorkspace } from "./audit.ts";
import { maker } from "./credential-makers.ts";
import { condition } from "./guards.ts";
import { orm, prepared, type Query, query, type Slots } from "./ledger.ts";
import { agents, connections, credentials, limits, members, workspaces } from "./schema.ts";

export type Credential = typeof credentials.$inferSelect;

export function policyVersionIs(workspaceId: SQL | string, version: SQL | number): SQL {
  return sql`(select ${workspaces.policyVersion} from ${workspaces} where ${workspaces.id} = ${workspaceId}) = ${version}`;
}

export const policyUnchanged = condition(({ id, policyVersion }: Slots<Pick<Workspace, "id" | "policyVersion">>) =>
  policyVersionIs(id, policyVersion),
);

const nextVersion = sql`${workspaces.policyVersion} + 1`;

export function advancePolicy(workspaceId: string): Query {
  return query(orm.update(workspaces).set({ policyVersion: nextVersion }).where(eq(workspaces.id, workspaceId)));
}

/** Pauses every workspace, and withdraws every unsent approval. */
export function stopEverything(email: string, now: number): Query[] {
  return [
    query(orm.update(workspaces).set({ pausedBy: email, sentBackAt: now, policyVersion: nextVersion })),
    logInEveryWorkspace(now, email, { code: "unknown_database_accepted" }, null),
  ];
}

/** Settles a race between two people who create a workspace, which has no policy version to guard it yet. */
export const workspaceIsNew = condition(
  ({ id, name }: Slots<Pick<Workspace, "id" | "name">>) => sql`not exists (select 1 from ${workspaces}
    where ${workspaces.id} = ${id} or (lower(${workspaces.name}) = lower(${name}) and ${workspaces.deletedAt} is null))`,
);

export function insertWorkspace(workspace: Workspace): Query {
  return query(orm.insert(workspaces).values(workspace));
}

export function updateWorkspace(id: string, changes: Partial<Omit<Workspace, "id" | "mode" | "policyVersion">>): Query {
  return query(orm.update(workspaces).set(changes).where(eq(workspaces.id, id)));
}

export function insertConnection(connection: Connection): Query {
  return query(orm.insert(connections).values(connection));
}

type FixedInConnection = "id" | "workspaceId" | "provider" | "mode" | "accountId" | "platformAccountId";

export function updateConnection(id: string, changes: Partial<Omit<Connection, FixedInConnection>>): Query {
  return query(orm.update(connections).set(changes).where(eq(connections.id, id)));
}

const selectAgents = prepared(({ workspaceId }: Slots<{ workspaceId: string }>) =>
  orm.select().from(agents).where(eq(agents.workspaceId, workspaceId)).orderBy(agents.name),
);

export function listAgents(workspaceId: string): Query<Agent[]> {
  return selectAgents({ workspaceId });
}

export function putAgent(agent: Agent): Query {
  return query(orm.insert(agents).values(agent).onConflictDoUpdate({ target: agents.id, set: agent }));
}

const selectCredentials = prepared(({ workspaceId }: Slots<{ workspaceId: string }>) =>
  orm
    .select({ ...getTableColumns(credentials), createdBy: maker.as("maker") })
    .from(agents)
    .innerJoin(credentials, eq(credentials.agentId, agents.id))
    .where(and(eq(agents.workspaceId, workspaceId), isNull(credentials.revokedAt)))
    .orderBy(desc(credentials.createdAt)),
);

/** Those that are not revoked. */
export function listCredentials(workspaceId: string): Query<Credential[]> {
  return selectCredentials({ workspaceId });
}

export function insertCredential(credential: typeof credentials.$inferInsert): Query {
  return query(orm.insert(credentials).values(credential));
}

export function revokeCredential(id: string, now: number): Query {
  return query(orm.update(credentials).set({ revokedAt: now }).where(eq(credentials.id, id)));
}

export function listMembers(workspaceId: string): Query<Member[]> {
  const { email, role, ceilings } = members;
  return query(
    orm.select({ email, role, ceilings }).from(members).where(eq(members.workspaceId, workspaceId)).orderBy(email),
  );
}

export function putMember(workspaceId: string, member: Member): Query {
  const target = [members.workspaceId, members.email];
  return query(
    orm
      .insert(members)
      .values({ workspaceId, ...member })
      .onConflictDoUpdate({ target, set: member }),
  );
}

export function deleteMember(workspaceId: string, email: string): Query {
  return query(orm.delete(members).where(and(eq(members.workspaceId, workspaceId), eq(members.email, email))));
}

export function putLimit(workspaceId: string, limit: Limit): Query {
  const target = [limits.workspaceId, limits.id];
  return query(
    orm
      .insert(limits)
      .values({ workspaceId, ...limit })
      .onConflictDoUpdate({ target, set: limit }),
  );
}

export function deleteLimit(workspaceId: string, id: string): Query {
  return query(orm.delete(limits).where(and(eq(limits.workspaceId, workspaceId), eq(limits.id, id))));
}

export function listAgentNames(workspaceId: string): Query<{ id: string; name: string }[]> {
  const where = and(eq(agents.workspaceId, workspaceId), eq(agents.kind, "agent"));
  return query(orm.select({ id: agents.id, name: agents.name }).from(agents).where(where).orderBy(agents.name));
}
