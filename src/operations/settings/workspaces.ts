import { z } from "zod";
import { type Agent, type LimitUse, type Member, MODES, type Workspace } from "../../core/policy.ts";
import { Refused } from "../../core/refusal.ts";
import { commitWrites, refuseIfClosed } from "../../journal/commit.ts";
import { type Credential, listMemberships } from "../../ledger/actors.ts";
import { closureOf, readHead } from "../../ledger/head.ts";
import { pick } from "../../ledger/ledger.ts";
import { listAgents, listCredentials, listMembers } from "../../ledger/policy.ts";
import { listLimits } from "../../ledger/usage.ts";
import { withOwners } from "../../refunds/situations.ts";
import type { Services } from "../../services.ts";
import * as fields from "../fields.ts";
import { invalid, operation, parseInput } from "../operation.ts";
import { commitChange, name, randomId } from "./change.ts";

const DEFAULTS = {
  policyVersion: 1,
  pausedBy: null,
  sentBackAt: null,
  makersMayVote: false,
  retentionDays: null,
  reviewHours: 7 * 24,
  maxOpenRequests: 1000,
  rules: {},
  archivedAt: null,
  deletedAt: null,
};

/** The two calls that come before any workspace take an e-mail address in place of an actor. */
export async function listWorkspaces(
  services: Services,
  email: string,
): Promise<{ workspaces: Workspace[]; isOwner: boolean }> {
  const isOwner = services.settings.ownerEmails.includes(email);
  const [head, memberships] = await services.ledger.batch([readHead(), listMemberships(email)]);
  refuseIfClosed(closureOf(head));
  return { isOwner, workspaces: memberships.filter(({ role }) => isOwner || role).map(({ workspace }) => workspace) };
}

const newWorkspace = z.strictObject({ name, mode: fields.choice(MODES), timeZone: fields.text(60) });

function timeZoneNamed(typed: string): string {
  const timeZone = typed.replaceAll(" ", "_");
  try {
    // Intl takes "EST" and "-05:00" too, but neither follows daylight saving.
    if (/\/|^utc$/i.test(timeZone)) return new Intl.DateTimeFormat("en-US", { timeZone }).resolvedOptions().timeZone;
  } catch {}
  throw invalid("timeZone", "must be the name of a zone, such as America/Mexico_City or UTC.");
}

export async function createWorkspace(services: Services, email: string, raw: unknown): Promise<Workspace> {
  if (!services.settings.ownerEmails.includes(email))
    throw new Refused("forbidden", "Only an owner can make a workspace.");
  const input = parseInput(newWorkspace, raw);
  const chosen = { ...input, timeZone: timeZoneNamed(input.timeZone) };
  const workspace = { id: randomId("ws"), salt: crypto.randomUUID(), ...DEFAULTS, ...chosen };
  const entry = {
    workspaceId: workspace.id,
    at: services.now(),
    actor: email,
    action: "Made the workspace",
    after: chosen,
  };
  await commitWrites(services, [
    ["insertWorkspace", workspace],
    ["logChange", entry],
  ]);
  return workspace;
}

export const saveWorkspace = operation({
  allow: ["owner"],
  input: { name, reviewHours: fields.integer(1, 30 * 24), maxOpenRequests: fields.integer(1, 100_000) },
  run(services, actor, after) {
    const before = pick(actor.workspace, ["name", "reviewHours", "maxOpenRequests"]);
    return commitChange(services, actor, {
      action: "Changed the workspace",
      before,
      after,
      writes: [["updateWorkspace", actor.workspace.id, after]],
    });
  },
});

export const saveMakersMayVote = operation({
  allow: ["owner"],
  input: { makersMayVote: fields.truth },
  run: (services, actor, after) =>
    commitChange(services, actor, {
      action: "Changed who may approve staff refunds",
      before: pick(actor.workspace, ["makersMayVote"]),
      after,
      writes: [["updateWorkspace", actor.workspace.id, after]],
    }),
});

export interface Setup {
  /** Those that are not archived. */
  agents: Agent[];
  credentials: Credential[];
  /** Owners included. */
  members: Member[];
  limits: LimitUse[];
}

export const getSetup = operation({
  allow: ["viewer"],
  input: {},
  async run(services, { workspace }): Promise<Setup> {
    const [agents, credentials, members, limits] = await services.ledger.batch([
      listAgents(workspace.id),
      listCredentials(workspace.id),
      listMembers(workspace.id),
      listLimits(workspace, services.now()),
    ]);
    return {
      agents: agents.filter(({ archivedAt }) => !archivedAt),
      credentials,
      members: withOwners(services, members),
      limits,
    };
  },
});
