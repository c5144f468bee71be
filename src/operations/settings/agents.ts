import { base64url } from "jose";
import pMap from "p-map";
import { DAY_MS, isoTime } from "../../core/calendar.ts";
import { sha256Hex } from "../../core/ids.ts";
import type { Agent } from "../../core/policy.ts";
import { Refused } from "../../core/refusal.ts";
import type { Credential } from "../../ledger/actors.ts";
import type { Write } from "../../ledger/entries.ts";
import { pick } from "../../ledger/ledger.ts";
import { listAgents, listCredentials } from "../../ledger/policy.ts";
import { hastenUnsentOf } from "../../ledger/upkeep.ts";
import { tell } from "../../refunds/errands.ts";
import { hintRefunds } from "../../refunds/sweeper.ts";
import { OPEN_CONNECTIONS, type Services } from "../../services.ts";
import * as fields from "../fields.ts";
import { connectionOf, invalid, type MemberActor, operation, reachOf } from "../operation.ts";
import { commitChange, ensureRoom, name, randomId, ticked } from "./change.ts";

export const MAX_AGENTS = 200;
const MAX_CREDENTIALS_PER_AGENT = 50;
/** So many are canceled before the page answers, and the rest through the queue. None can be sent meanwhile. */
const CANCELED_AT_ONCE = 50;

const agentId = fields.text(60);
const faces = fields.choice(["customers", "staff"]).optional();
const expiresInDays = fields.integer(1, 3650).optional();

export interface NewKey {
  agent: Agent;
  /** Exists only in this answer. */
  key: string;
}

async function findAgent(
  services: Services,
  { workspace }: MemberActor,
  id: string,
): Promise<{ agent: Agent; credentials: Credential[] }> {
  const [agents, credentials] = await services.ledger.batch([listAgents(workspace.id), listCredentials(workspace.id)]);
  const agent = agents.find((candidate) => candidate.id === id);
  if (!agent) throw new Refused("not_found", "No such agent.", { field: "agentId" });
  return { agent, credentials: credentials.filter((credential) => credential.agentId === id) };
}

function makeKey(
  actor: MemberActor,
  agent: Agent,
  days: number | undefined,
  now: number,
): { key: string; shown: object; write: Write } {
  const prefix = `rg_${actor.workspace.mode}_`;
  const key = prefix + base64url.encode(crypto.getRandomValues(new Uint8Array(32)));
  const label = `${prefix}…${key.slice(-4)}`;
  const expiresAt = days ? now + days * DAY_MS : null;
  const write: Write = [
    "insertCredential",
    { id: sha256Hex(key), agentId: agent.id, label, createdAt: now, expiresAt },
  ];
  return { key, write, shown: { key: label, expiresAt: expiresAt && isoTime(expiresAt) } };
}

function checkedConnections(actor: MemberActor, ids: string[]): string[] {
  if (ids.length === 0) throw invalid("connectionIds", "needs at least one connection ticked.");
  return [...new Set(ids)].map((id) => connectionOf(actor, id).id);
}

/** There is no default: an agent that faces staff can read every customer's payments. */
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
    connectionIds: ticked,
    expiresInDays,
  },
  async run(services, actor, input): Promise<NewKey> {
    ensureRoom(await services.ledger.run(listAgents(actor.workspace.id)), MAX_AGENTS, "agents");
    const chosen = {
      name: input.name,
      kind: input.kind,
      faces: checkedFaces(input.kind, input.faces),
      connectionIds: checkedConnections(actor, input.connectionIds),
    };
    const agent = { id: randomId("agt"), workspaceId: actor.workspace.id, disabled: false, epoch: 0, ...chosen };
    const { key, shown, write } = makeKey(actor, agent, input.expiresInDays, services.now());
    await commitChange(services, actor, {
      action: `Added the ${agent.kind} ${agent.name}`,
      after: { ...chosen, ...shown },
      writes: [["putAgent", agent], write],
    });
    return { agent, key };
  },
});

export const saveAgent = operation({
  allow: ["admin"],
  input: { agentId, name, faces, connectionIds: ticked },
  async run(services, actor, input): Promise<void> {
    const { agent } = await findAgent(services, actor, input.agentId);
    const after = {
      name: input.name,
      faces: checkedFaces(agent.kind, input.faces ?? agent.faces),
      connectionIds: checkedConnections(actor, input.connectionIds),
    };
    const before = pick(agent, ["name", "faces", "connectionIds"]);
    await commitChange(services, actor, {
      action: `Changed ${agent.name}`,
      before,
      after,
      writes: [["putAgent", { ...agent, ...after }]],
    });
  },
});

export const setAgentDisabled = operation({
  allow: ["admin"],
  input: { agentId, disabled: fields.truth },
  async run(services, actor, { agentId, disabled }): Promise<void> {
    const { agent } = await findAgent(services, actor, agentId);
    await commitChange(services, actor, {
      action: `${disabled ? "Disabled" : "Enabled"} ${agent.name}`,
      before: { disabled: agent.disabled },
      after: { disabled },
      writes: [["putAgent", { ...agent, disabled, epoch: agent.epoch + Number(disabled) }]],
    });
    if (!disabled) return;
    const unsent = await services.ledger.run(hastenUnsentOf(agentId, reachOf(actor).connectionIds, services.now()));
    await hintRefunds(services, unsent.slice(CANCELED_AT_ONCE));
    await pMap(unsent.slice(0, CANCELED_AT_ONCE), ({ id }) => tell(services, id, { type: "wake", cued: false }), {
      concurrency: OPEN_CONNECTIONS,
    });
  },
});

export const addKey = operation({
  allow: ["admin"],
  input: { agentId, expiresInDays },
  async run(services, actor, input): Promise<NewKey> {
    const { agent, credentials } = await findAgent(services, actor, input.agentId);
    ensureRoom(credentials, MAX_CREDENTIALS_PER_AGENT, "keys and apps for an agent");
    const { key, shown, write } = makeKey(actor, agent, input.expiresInDays, services.now());
    await commitChange(services, actor, { action: `Made a key for ${agent.name}`, after: shown, writes: [write] });
    return { agent, key };
  },
});

/** For an OAuth client. Gives the id of its credential. */
export const grantAccess = operation({
  allow: ["admin"],
  input: { agentId, label: fields.text(200) },
  async run(services, actor, { agentId, label }): Promise<string> {
    const { agent, credentials } = await findAgent(services, actor, agentId);
    if (agent.kind !== "agent" || agent.disabled) throw invalid("agentId", "must be an agent that is enabled.");
    if (agent.faces !== "staff") throw invalid("agentId", "must be an agent that faces staff.");
    ensureRoom(credentials, MAX_CREDENTIALS_PER_AGENT, "keys and apps for an agent");
    const id = randomId("grant");
    const writes: Write[] = [["insertCredential", { id, agentId, label, createdAt: services.now() }]];
    await commitChange(services, actor, { action: `Let an app act as ${agent.name}`, after: { app: label }, writes });
    return id;
  },
});

export const revokeKey = operation({
  allow: ["admin"],
  input: { agentId, credentialId: fields.text(100) },
  async run(services, actor, input): Promise<void> {
    const { agent, credentials } = await findAgent(services, actor, input.agentId);
    const credential = credentials.find(({ id }) => id === input.credentialId);
    if (!credential) throw new Refused("not_found", "That key does not exist, or is revoked already.");
    const writes: Write[] = [["revokeCredential", credential.id, services.now()]];
    await commitChange(services, actor, {
      action: `Revoked access of ${agent.name}`,
      before: { key: credential.label },
      writes,
      isUrgent: true,
    });
  },
});
