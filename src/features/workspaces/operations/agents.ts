import * as z from "zod";
import type { Agent } from "../../../core/policy/policy.ts";
import { Refused } from "../../../core/refusal.ts";
import { type Credential, listAgents, listCredentials } from "../../../platform/database/policy.ts";
import type { Write } from "../../../platform/journal/entry.ts";
import {
  commitChange,
  ensureNameIsFree,
  ensureRoom,
  idOnce,
  isSame,
  name,
  once,
} from "../../../platform/operations/change.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { connectionOf, invalid, type MemberActor, operation, scopeOf } from "../../../platform/operations/operation.ts";
import type { Services } from "../../../platform/services.ts";
import { findHolder } from "../../auth/queries/actors.ts";
import { everHadKey } from "../queries/deletion.ts";
import { cancelWithdrawn } from "../withdrawal.ts";
import { type KeyTicket, makeKey, ticketFor } from "./keys.ts";

export const MAX_AGENTS = 200;
const MAX_CREDENTIALS_PER_AGENT = 50;

const agentId = fields.text(60);
const faces = fields.choice(["customers", "staff"]).optional();
const connectionIds = z.array(fields.text(100)).max(100).default([]);
const expiresInDays = fields.integer(1, 3650).optional();

export async function findAgent(
  services: Services,
  { workspace }: MemberActor,
  id: string,
): Promise<{ agent: Agent; agents: Agent[]; credentials: Credential[] }> {
  const [agents, credentials] = await services.ledger.batch([listAgents(workspace.id), listCredentials(workspace.id)]);
  const agent = agents.find((candidate) => candidate.id === id);
  if (!agent) throw new Refused("not_found", "No such agent.", { field: "agentId" });
  if (agent.archivedAt) throw new Refused("wrong_status", "This agent is archived. Restore it first.");
  return { agent, agents, credentials: credentials.filter((credential) => credential.agentId === id) };
}

async function isMadeAlready(services: Services, credentialId: string): Promise<boolean> {
  const holder = await services.ledger.run(findHolder(credentialId));
  if (holder && holder.credential.revokedAt !== null)
    throw new Refused(
      "invalid_request",
      "This form was sent before, and what it made has been revoked. Send it again for a new one.",
    );
  return holder !== null;
}

function described(actor: MemberActor, agent: Agent): object {
  const connections = actor.connections.filter(({ id }) => agent.connectionIds.includes(id)).map(({ name }) => name);
  return { name: agent.name, ...(agent.kind === "agent" && { faces: agent.faces }), connections };
}

function checkedConnections(actor: MemberActor, ids: string[]): string[] {
  if (ids.length === 0) throw invalid("connectionIds", "cannot be empty. Tick at least one.");
  return [...new Set(ids)].map((id) => connectionOf(actor, id).id);
}

/** There is no default: an internal agent can read every customer's payments. */
function checkedFaces(kind: Agent["kind"], chosen: Agent["faces"] | undefined): Agent["faces"] {
  if (kind === "recorder") return "staff";
  if (chosen) return chosen;
  throw new Refused("invalid_request", "Choose who talks to this agent: customers or staff.", { field: "faces" });
}

export const addAgent = operation({
  allow: ["admin"],
  input: {
    name,
    kind: fields.choice(["agent", "recorder"]),
    faces,
    connectionIds,
    expiresInDays,
    once,
  },
  async run(services, actor, input): Promise<KeyTicket> {
    const workspaceId = actor.workspace.id;
    const made = { agentId: idOnce("agt", actor.email, input), ticket: ticketFor(input) };
    const [agents, wasMade] = await services.ledger.batch([listAgents(workspaceId), everHadKey(made.agentId)]);
    if (agents.some(({ id }) => id === made.agentId)) return made;
    if (wasMade)
      throw new Refused(
        "invalid_request",
        "The agent that this form made has been deleted. Send it again to add a new one.",
      );
    ensureRoom(
      agents.filter(({ archivedAt }) => !archivedAt),
      MAX_AGENTS,
      "agents",
    );
    ensureNameIsFree(agents, input.name, "an agent or recorder");
    const agent: Agent = {
      id: made.agentId,
      workspaceId,
      name: input.name,
      kind: input.kind,
      faces: checkedFaces(input.kind, input.faces),
      connectionIds: checkedConnections(actor, input.connectionIds),
      disabled: false,
      epoch: 0,
    };
    const { logged, write } = makeKey(services, actor, made, input.expiresInDays);
    await commitChange(services, actor, {
      action: { code: "agent_added", agentId: agent.id, name: agent.name, kind: agent.kind },
      after: { ...described(actor, agent), ...logged },
      writes: [["putAgent", agent], write],
    });
    return made;
  },
});

export const saveAgent = operation({
  allow: ["admin"],
  input: { agentId, name, faces, connectionIds },
  async run(services, actor, input): Promise<void> {
    const { agent, agents } = await findAgent(services, actor, input.agentId);
    ensureNameIsFree(agents, input.name, "an agent or recorder", agent.name);
    // The form does not show these, so it cannot take them away.
    const archived = agent.connectionIds.filter((id) => actor.archivedConnections.some((other) => other.id === id));
    const after = {
      ...agent,
      name: input.name,
      faces: checkedFaces(agent.kind, input.faces ?? agent.faces),
      connectionIds: [...checkedConnections(actor, input.connectionIds), ...archived],
    };
    const inOrder = (each: Agent): Agent => ({ ...each, connectionIds: [...each.connectionIds].sort() });
    await commitChange(services, actor, {
      action: { code: "agent_changed", agentId: agent.id, name: agent.name, kind: agent.kind },
      before: described(actor, agent),
      after: described(actor, after),
      // Two connections may share a name.
      changesNothing: isSame(inOrder(agent), inOrder(after)),
      writes: [["putAgent", after]],
    });
    const taken = agent.connectionIds.filter((id) => !after.connectionIds.includes(id));
    await cancelWithdrawn(services, { agentId: agent.id, connectionIds: taken });
  },
});

export const setAgentDisabled = operation({
  allow: ["admin"],
  exemption: ({ disabled }) => (disabled ? "disable_agent" : null),
  input: { agentId, disabled: z.boolean({ error: "must be true or false." }) },
  async run(services, actor, { agentId, disabled }): Promise<void> {
    const { agent } = await findAgent(services, actor, agentId);
    await commitChange(services, actor, {
      action: { code: disabled ? "agent_disabled" : "agent_enabled", agentId: agent.id, name: agent.name },
      before: { disabled: agent.disabled },
      after: { disabled },
      writes: [["putAgent", { ...agent, disabled, epoch: agent.epoch + Number(disabled) }]],
    });
    if (disabled) await cancelWithdrawn(services, { agentId, connectionIds: scopeOf(actor).connectionIds });
  },
});

export const addKey = operation({
  allow: ["admin"],
  input: { agentId, expiresInDays, once },
  async run(services, actor, input): Promise<KeyTicket> {
    const { agent, credentials } = await findAgent(services, actor, input.agentId);
    const made = { agentId: agent.id, ticket: ticketFor(input) };
    const { id, logged, write } = makeKey(services, actor, made, input.expiresInDays);
    if (await isMadeAlready(services, id)) return made;
    ensureRoom(credentials, MAX_CREDENTIALS_PER_AGENT, "keys and apps for an agent");
    await commitChange(services, actor, {
      action: { code: "key_made", agentId: agent.id, name: agent.name },
      after: logged,
      writes: [write],
    });
    return made;
  },
});

/** For an OAuth client. Gives the id of its credential. */
export const grantAccess = operation({
  allow: ["admin"],
  input: { agentId, label: fields.text(200), once },
  async run(services, actor, input): Promise<string> {
    const { agentId, label } = input;
    const { agent, credentials } = await findAgent(services, actor, agentId);
    if (agent.kind !== "agent" || agent.disabled || agent.faces !== "staff")
      throw new Refused("invalid_request", "An app can act only as an internal agent that is enabled.", {
        field: "agent",
      });
    const id = idOnce("grant", actor.email, input);
    if (await isMadeAlready(services, id)) return id;
    ensureRoom(credentials, MAX_CREDENTIALS_PER_AGENT, "keys and apps for an agent");
    const writes: Write[] = [
      ["insertCredential", { id, agentId, label, createdAt: services.now(), createdBy: actor.email }],
    ];
    await commitChange(services, actor, {
      action: { code: "app_granted", agentId: agent.id, name: agent.name },
      after: { app: label },
      writes,
    });
    return id;
  },
});

export const revokeKey = operation({
  allow: ["admin"],
  exemption: () => "revoke",
  input: { agentId, credentialId: fields.text(100) },
  async run(services, actor, input): Promise<void> {
    const { agent, credentials } = await findAgent(services, actor, input.agentId);
    const credential = credentials.find(({ id }) => id === input.credentialId);
    if (!credential) throw new Refused("not_found", "That key does not exist, or is revoked already.");
    const writes: Write[] = [["revokeCredential", credential.id, services.now()]];
    await commitChange(services, actor, {
      action: { code: "access_revoked", agentId: agent.id, name: agent.name },
      before: { key: credential.label },
      writes,
      isUrgent: true,
    });
  },
});
