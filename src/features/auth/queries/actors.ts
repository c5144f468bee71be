/** Who a credential or an e-mail address is. Read on every call, so that revocation is immediate. */

import { and, eq, isNull, sql } from "drizzle-orm";
import type { Maker } from "../../../core/policy/credentials.ts";
import type { Agent, Connection, Role, Workspace } from "../../../core/policy/policy.ts";
import { isGrantRow, maker, makerRole } from "../../../platform/database/credential-makers.ts";
import { condition, type Unmet } from "../../../platform/database/guards.ts";
import { first, orm, prepared, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import { allRowsOf, rowOf } from "../../../platform/database/packed-rows.ts";
import type { Credential } from "../../../platform/database/policy.ts";
import { agents, connections, credentials, members, refunds, workspaces } from "../../../platform/database/schema.ts";
import type { CallerCheck } from "../../../platform/journal/entry.ts";

/** The maker is read only for an OAuth grant. */
export interface CredentialHolder extends Maker {
  credential: Credential;
  agent: Agent;
  workspace: Workspace;
  /** All of the workspace's. */
  connections: Connection[];
}

const workspaceConnections = allRowsOf(connections, eq(connections.workspaceId, workspaces.id)).as("connections");

const selectHolder = prepared(({ id }: Slots<{ id: string }>) =>
  orm
    .select({
      credential: rowOf(credentials).as("credential"),
      agent: rowOf(agents).as("agent"),
      workspace: rowOf(workspaces).as("workspace"),
      connections: workspaceConnections,
      maker: sql<Maker["maker"]>`case when ${isGrantRow} then ${maker} end`.as("maker"),
      makerRole: sql<Maker["makerRole"]>`case when ${isGrantRow} then ${makerRole} end`.as("maker_role"),
    })
    .from(credentials)
    .innerJoin(agents, eq(agents.id, credentials.agentId))
    .innerJoin(workspaces, eq(workspaces.id, agents.workspaceId))
    .where(eq(credentials.id, id)),
);

export function findHolder(credentialId: string): Query<CredentialHolder | null> {
  return first(selectHolder({ id: credentialId }));
}

/** Those of every workspace that are not revoked. */
export const listGrants = prepared(() =>
  orm
    .select({
      id: credentials.id,
      agentId: credentials.agentId,
      label: credentials.label,
      workspaceId: agents.workspaceId,
      policyVersion: workspaces.policyVersion,
      maker: maker.as("maker"),
      makerRole: makerRole.as("maker_role"),
    })
    .from(credentials)
    .crossJoin(agents)
    .crossJoin(workspaces)
    .where(
      and(
        isGrantRow,
        isNull(credentials.revokedAt),
        eq(agents.id, credentials.agentId),
        eq(workspaces.id, agents.workspaceId),
      ),
    ),
);

export const credentialIsValid = condition(
  ({
    id,
  }: Slots<{
    id: string;
  }>) => sql`exists (select 1 from ${credentials} join ${agents} on ${agents.id} = ${credentials.agentId}
    where ${credentials.id} = ${id} and ${credentials.revokedAt} is null and not ${agents.disabled})`,
);

export const memberHasRole = condition(
  ({
    workspaceId,
    email,
    role,
  }: Slots<{ workspaceId: string; email: string; role: Role }>) => sql`exists (select 1 from ${members}
    where ${members.workspaceId} = ${workspaceId} and ${members.email} = ${email} and ${members.role} = ${role})`,
);

export function markUsed(credentialId: string, now: number): Query {
  return query(orm.update(credentials).set({ lastUsedAt: now }).where(eq(credentials.id, credentialId)));
}

export interface Membership {
  workspace: Workspace;
  /** Null for someone with no row: an owner, or a stranger. */
  role: Role | null;
  connections: Connection[];
}

/** A workspace, named directly or by one of its refunds. */
export type Place = { workspaceId: string } | { refundId: string };

const selectMembership = prepared(
  (slots: Slots<{ email: string; workspaceId: string | null; refundId: string | null }>) => {
    const workspaceOfRefund = sql`(select ${refunds.workspaceId} from ${refunds} where ${refunds.id} = ${slots.refundId})`;
    return orm
      .select({ workspace: rowOf(workspaces).as("workspace"), role: members.role, connections: workspaceConnections })
      .from(workspaces)
      .leftJoin(members, and(eq(members.workspaceId, workspaces.id), eq(members.email, slots.email)))
      .where(sql`${workspaces.id} = coalesce(${slots.workspaceId}, ${workspaceOfRefund})`);
  },
);

export function findMembership(email: string, place: Place): Query<Membership | null> {
  return first(selectMembership({ email, workspaceId: null, refundId: null, ...place }));
}

export function listMemberships(email: string): Query<Omit<Membership, "connections">[]> {
  return query(
    orm
      .select({ workspace: rowOf(workspaces).as("workspace"), role: members.role })
      .from(workspaces)
      .leftJoin(members, and(eq(members.workspaceId, workspaces.id), eq(members.email, email)))
      .orderBy(workspaces.name),
  );
}

export function failsCheck(check: CallerCheck): Unmet {
  return check[0] === "credentialIsValid" ? credentialIsValid(check[1]) : memberHasRole(check[1]);
}
