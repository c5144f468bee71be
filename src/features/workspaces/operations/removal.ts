/** Deleting a workspace, connection or agent that never had a request, and archiving or restoring any other. */

import type { PartFacts } from "../../../core/audit-actions.ts";
import type { Agent, Connection } from "../../../core/policy/policy.ts";
import { Refused } from "../../../core/refusal.ts";
import type { Unmet } from "../../../platform/database/guards.ts";
import { listAgents } from "../../../platform/database/policy.ts";
import { type Job, type JobKey, listJobs } from "../../../platform/jobs/queries.ts";
import { wakeJobs } from "../../../platform/jobs/wake.ts";
import type { Condition, Write } from "../../../platform/journal/entry.ts";
import { commitChange, ensureRoom } from "../../../platform/operations/change.ts";
import * as fields from "../../../platform/operations/fields.ts";
import {
  connectionsInScope,
  ensurePermitted,
  type MemberActor,
  operation,
  readOperation,
} from "../../../platform/operations/operation.ts";
import type { Services } from "../../../platform/services.ts";
import {
  countPayments,
  listBeingDeleted,
  neverHadRequest,
  type Part,
  partHasNoOpenRefund,
} from "../queries/lifecycle.ts";
import { MAX_AGENTS } from "./agents.ts";
import { MAX_CONNECTIONS } from "./connections.ts";

export const MOST_PAYMENTS_COUNTED = 10_000;

/** With neither, the workspace itself is meant. */
const named = { connectionId: fields.text(60).optional(), agentId: fields.text(60).optional() };
type Named = { connectionId?: string; agentId?: string };

export interface Removable {
  kind: "workspace" | "connection" | "agent";
  name: string;
  isArchived: boolean;
  part: Part;
  /** Those that go with it. */
  connections: Connection[];
  agent?: Agent;
}

async function find(services: Services, actor: MemberActor, { connectionId, agentId }: Named): Promise<Removable> {
  const { workspace } = actor;
  const whole: Part = { workspaceId: workspace.id, connectionId: null, agentId: null };
  const factsOf = ({ name, archivedAt }: Pick<Agent, "name" | "archivedAt">) => ({
    name,
    isArchived: Boolean(archivedAt),
  });
  if (agentId !== undefined) {
    const agent = (await services.ledger.run(listAgents(workspace.id))).find(({ id }) => id === agentId);
    if (!agent) throw new Refused("not_found", "No such agent. It may have been deleted already.");
    return { kind: "agent", ...factsOf(agent), part: { ...whole, agentId }, connections: [], agent };
  }
  const connections = connectionsInScope(actor);
  if (connectionId !== undefined) {
    const connection = connections.find(({ id }) => id === connectionId);
    if (!connection) throw new Refused("not_found", "No such connection. It may have been deleted already.");
    return { kind: "connection", ...factsOf(connection), part: { ...whole, connectionId }, connections: [connection] };
  }
  if (workspace.deletedAt !== null) throw new Refused("not_found", "This workspace has been deleted.");
  return { kind: "workspace", ...factsOf(workspace), part: whole, connections };
}

/** An admin manages agents. The rest is an owner's. */
export function ensureMayRemove(actor: MemberActor, { agentId }: Named): void {
  ensurePermitted(actor, [agentId === undefined ? "owner" : "admin"]);
}

function findToChange(services: Services, actor: MemberActor, input: Named): Promise<Removable> {
  ensureMayRemove(actor, input);
  return find(services, actor, input);
}

/** Asked first for the sake of a clear answer. The same condition then guards the change. */
async function ensure(services: Services, unmet: Unmet, otherwise: string): Promise<void> {
  if (await services.ledger.run(unmet)) throw new Refused("wrong_status", otherwise);
}

const partFacts = ({ kind, name, part: { connectionId, agentId } }: Removable): PartFacts => ({
  kind,
  name,
  connectionId,
  agentId,
});

const idOf = ({ part }: Removable): string => part.agentId ?? part.connectionId ?? part.workspaceId;

export interface RemovalPreview extends Removable {
  hadRequest: boolean;
  hasOpenRefund: boolean;
  /** Up to one more than `MOST_PAYMENTS_COUNTED`. */
  payments: number;
}

export const previewRemoval = readOperation({
  allow: ["viewer"],
  input: named,
  async run(services, actor, input): Promise<RemovalPreview> {
    const found = await find(services, actor, input);
    const [hadRequest, hasOpenRefund, payments] = await services.ledger.batch([
      neverHadRequest(found.part),
      partHasNoOpenRefund(found.part),
      countPayments(found.part, found.agent ? 0 : MOST_PAYMENTS_COUNTED + 1),
    ]);
    return { ...found, hadRequest, hasOpenRefund, payments };
  },
});

export const deleteUnused = operation({
  allow: ["admin"],
  input: named,
  async run(services, actor, input): Promise<void> {
    const found = await findToChange(services, actor, input);
    const { kind, part, connections, agent } = found;
    const { workspaceId } = part;
    const refusal = `This ${kind} has had a refund request, so it can only be archived. Nothing was deleted.`;
    await ensure(services, neverHadRequest(part), refusal);
    const guard: Condition = ["neverHadRequest", part];

    const at = services.now();
    const jobs = connections.map(({ id }): JobKey => ({ connectionId: id, kind: "deletion" }));
    const writes = jobs.flatMap((job): Write[] => [
      ["closeConnection", { workspaceId, connectionId: job.connectionId, at }],
      ["startJob", job, { from: 0, to: at }, at],
    ]);
    if (agent) writes.push(["deleteAgent", workspaceId, agent.id]);
    // Nobody could erase a refused request's words afterwards. Those about a stored payment go with that payment.
    if (kind === "workspace")
      writes.push(["emptyWorkspace", workspaceId, at], ["eraseStrayRefusals", { workspaceId, before: at + 1 }]);
    const accounts = connections.map(({ accountId }) => accountId);
    const before = { id: idOf(found), ...(accounts.length > 0 && { accounts }) };
    await commitChange(services, actor, {
      action: { code: "deleted", ...partFacts(found) },
      before,
      guards: [guard],
      writes,
    });
    await wakeJobs(services, jobs);
  },
});

const stamp = (connections: Connection[], archivedAt: number | null): Write[] =>
  connections.map(({ id }) => ["updateConnection", id, { archivedAt }]);

function archiving({ kind, part, connections, agent }: Removable, now: number): Write[] {
  if (agent) return [["putAgent", { ...agent, archivedAt: now, disabled: true, epoch: agent.epoch + 1 }]];
  // Later than any connection that was archived by itself, which must not return with the workspace.
  const at = Math.max(now, ...connections.map(({ archivedAt }) => (archivedAt ?? 0) + 1));
  const inUse = connections.filter(({ archivedAt }) => archivedAt === null);
  const ofWorkspace: Write[] = kind === "workspace" ? [["updateWorkspace", part.workspaceId, { archivedAt: at }]] : [];
  return [...ofWorkspace, ...stamp(inUse, at)];
}

export const archive = operation({
  allow: ["admin"],
  input: named,
  async run(services, actor, input): Promise<void> {
    const found = await findToChange(services, actor, input);
    const { kind, part } = found;
    if (found.isArchived) return;
    const refusal = `This ${kind} still has an open refund. It can be archived once that has ended.`;
    await ensure(services, partHasNoOpenRefund(part), refusal);
    await commitChange(services, actor, {
      action: { code: "archived", ...partFacts(found) },
      guards: [["partHasNoOpenRefund", part]],
      writes: archiving(found, services.now()),
    });
  },
});

async function restoring(services: Services, actor: MemberActor, found: Removable): Promise<Write[]> {
  const { id, archivedAt } = actor.workspace;
  if (found.kind === "workspace") {
    const archivedWithIt = found.connections.filter((connection) => connection.archivedAt === archivedAt);
    return [["updateWorkspace", id, { archivedAt: null }], ...stamp(archivedWithIt, null)];
  }
  if (archivedAt !== null) throw new Refused("wrong_status", "This workspace is archived. Restore it first.");
  if (!found.agent) {
    ensureRoom(actor.connections, MAX_CONNECTIONS, "connections");
    return stamp(found.connections, null);
  }
  const inUse = (await services.ledger.run(listAgents(id))).filter((agent) => !agent.archivedAt);
  ensureRoom(inUse, MAX_AGENTS, "agents");
  // It stays disabled, so that its old keys do not come to life unseen.
  return [["putAgent", { ...found.agent, archivedAt: null }]];
}

export const restore = operation({
  allow: ["admin"],
  input: named,
  async run(services, actor, input): Promise<void> {
    const found = await findToChange(services, actor, input);
    if (!found.isArchived) return;
    const writes = await restoring(services, actor, found);
    await commitChange(services, actor, { action: { code: "restored", ...partFacts(found) }, writes });
  },
});

export const getArchivedAgents = readOperation({
  allow: ["viewer"],
  input: {},
  run: async (services, { workspace }): Promise<Agent[]> =>
    (await services.ledger.run(listAgents(workspace.id))).filter(({ archivedAt }) => archivedAt),
});

export interface Deleting {
  name: string;
  job: Job;
}

/** The connections whose payments are still being deleted. */
export const getDeletions = readOperation({
  allow: ["viewer"],
  input: {},
  async run(services, { workspace }): Promise<Deleting[]> {
    const connections = await services.ledger.run(listBeingDeleted(workspace.id));
    if (connections.length === 0) return [];
    const jobs = await services.ledger.run(listJobs(connections.map(({ id }) => id)));
    return connections.flatMap(({ id, name }) =>
      jobs.filter(({ connectionId }) => connectionId === id).map((job) => ({ name, job })),
    );
  },
});
