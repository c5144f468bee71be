import * as z from "zod";
import { type PasskeyUse, requiresPasskey } from "../../../core/passkeys.ts";
import { type Agent, type LimitUse, type Member, MODES, type Workspace } from "../../../core/policy/policy.ts";
import { Refused } from "../../../core/refusal.ts";
import { localDay } from "../../../core/time/calendar.ts";
import { pick } from "../../../platform/database/fragments.ts";
import { closureOf, readHead } from "../../../platform/database/head.ts";
import { type Credential, listAgents, listCredentials, listMembers } from "../../../platform/database/policy.ts";
import { listLimits } from "../../../platform/database/usage.ts";
import { commit, refuseIfClosed } from "../../../platform/journal/commit.ts";
import type { Write } from "../../../platform/journal/entry.ts";
import { ensureSigned, signedWith } from "../../../platform/journal/signed.ts";
import { commitChange, ensureNameIsFree, idOnce, name, once } from "../../../platform/operations/change.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { invalid, operation, parseInput, readOperation } from "../../../platform/operations/operation.ts";
import { CONFLICT, retryOnConflict } from "../../../platform/optimistic-retry.ts";
import type { Services } from "../../../platform/services.ts";
import { listMemberships } from "../../auth/queries/actors.ts";
import { withOwners } from "../../refunds/context.ts";
import { copyWrites, readCopy, type WorkspaceCopy } from "../copy.ts";
import { nothingWasSent, type Part } from "../queries/lifecycle.ts";

const DEFAULTS = {
  policyVersion: 1,
  pausedBy: null,
  sentBackAt: null,
  makersMayVote: false,
  retentionDays: null,
  reviewHours: 7 * 24,
  reminderHours: 4,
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

const newWorkspace = z.strictObject({
  name,
  mode: fields.choice(MODES),
  timeZone: fields.text(60),
  /** A test workspace, and the digest of its settings as the form listed them. */
  copyOf: fields.text(60).optional(),
  copyDigest: fields.text(100).optional(),
  once,
});

function timeZoneNamed(typed: string): string {
  const timeZone = typed.replaceAll(" ", "_");
  try {
    // Intl takes "EST" and "-05:00" too, but neither follows daylight saving.
    if (/\/|^utc$/i.test(timeZone)) return new Intl.DateTimeFormat("en-US", { timeZone }).resolvedOptions().timeZone;
  } catch {}
  const city = `/${timeZone.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase()}`;
  const meant = Intl.supportedValuesOf("timeZone").filter((zone) => zone.toLowerCase().endsWith(city));
  if (meant.length > 0)
    throw invalid("timeZone", `must be the full name of a zone. Did you mean ${meant.join(" or ")}?`);
  throw invalid("timeZone", "must be the name of a zone, such as America/Mexico_City or UTC.");
}

/** Owners see every workspace. A deleted one's name is free. */
async function workspacesWithNames(services: Services, owner: string): Promise<Workspace[]> {
  return (await listWorkspaces(services, owner)).workspaces.filter(({ deletedAt }) => deletedAt === null);
}

/** What a live workspace would take over from a test one. */
export async function getWorkspaceCopy(services: Services, email: string, sourceId: string): Promise<WorkspaceCopy> {
  const { workspaces, isOwner } = await listWorkspaces(services, email);
  if (!isOwner) throw new Refused("forbidden", "Only an owner can make a workspace.");
  const source = workspaces.find(({ id, mode, deletedAt }) => id === sourceId && mode === "test" && deletedAt === null);
  if (!source) throw new Refused("not_found", "There is no such test workspace to copy.");
  return readCopy(services, source);
}

/** A test workspace may take changes without a passkey, so only what the signed form listed is copied. */
async function listedCopy(
  services: Services,
  email: string,
  { copyOf, copyDigest, mode }: z.output<typeof newWorkspace>,
): Promise<WorkspaceCopy | null> {
  if (copyOf === undefined) return null;
  if (mode !== "live") throw invalid("mode", "must be live for a copy.");
  const copy = await getWorkspaceCopy(services, email, copyOf);
  if (copy.digest === copyDigest) return copy;
  throw new Refused(
    "stale_review",
    `No workspace was made, because ${copy.source.name} changed after you opened the page. Check the list again.`,
  );
}

export async function createWorkspace(
  services: Services,
  email: string,
  raw: unknown,
  passkey?: PasskeyUse,
): Promise<Workspace> {
  if (!services.settings.ownerEmails.includes(email))
    throw new Refused("forbidden", "Only an owner can make a workspace.");
  const input = parseInput(newWorkspace, raw);
  if (requiresPasskey(services.settings.requirePasskeys, input.mode)) ensureSigned(passkey);
  const id = idOnce("ws", email, input);
  const chosen = { name: input.name, mode: input.mode, timeZone: timeZoneNamed(input.timeZone) };
  const giveUp = (): never => {
    throw new Refused("stale_review", "This form has been used before. No workspace was made. Send it again.");
  };
  // Whoever loses a race finds the winner's workspace the second time.
  return retryOnConflict<Workspace>({ maxTries: 2, giveUp }, async () => {
    const existing = await workspacesWithNames(services, email);
    const made = existing.find((other) => other.id === id);
    if (made) return made;
    ensureNameIsFree(existing, chosen.name, "a workspace");
    const copy = await listedCopy(services, email, input);
    const workspace = { id, salt: crypto.randomUUID(), ...DEFAULTS, ...chosen, rules: copy?.rules ?? {} };
    const entry = { workspaceId: id, at: services.now(), actor: email };
    const after = { ...chosen, ...(copy && { copyOf: copy.source.name }) };
    const { outcome } = await commit(signedWith(services, passkey), {
      guards: [["workspaceIsNew", { id, name: chosen.name }]],
      writes: [
        ["insertWorkspace", workspace],
        ["logChange", { ...entry, action: { code: "workspace_made" }, after }],
        ...(copy ? copyWrites(copy, entry) : []),
      ],
    });
    return outcome === "committed" ? workspace : CONFLICT;
  });
}

const wholeWorkspace = ({ id }: Workspace): Part => ({ workspaceId: id, connectionId: null, agentId: null });

/** What was sent is counted under the limits by its local day, so from then on the days cannot move. */
export const isTimeZoneFixed = readOperation({
  allow: ["viewer"],
  input: {},
  run: (services, { workspace }): Promise<boolean> => services.ledger.run(nothingWasSent(wholeWorkspace(workspace))),
});

export const saveWorkspace = operation({
  allow: ["owner"],
  input: {
    name,
    timeZone: fields.text(60).optional(),
    reviewHours: fields.integer(1, 30 * 24),
    reminderHours: fields.integer(1, 7 * 24).optional(),
    maxOpenRequests: fields.integer(1, 100_000),
  },
  async run(services, actor, input): Promise<void> {
    const { workspace } = actor;
    const timeZone = input.timeZone ? timeZoneNamed(input.timeZone) : workspace.timeZone;
    const after = { ...input, timeZone, reminderHours: input.reminderHours ?? workspace.reminderHours };
    const isNewZone = after.timeZone !== workspace.timeZone;
    if (isNewZone && (await isTimeZoneFixed(services, actor)))
      throw invalid("timeZone", "can no longer change, because a refund has been sent. Nothing was saved.");
    ensureNameIsFree(await workspacesWithNames(services, actor.email), after.name, "a workspace", workspace.name);

    const writes: Write[] = [["updateWorkspace", workspace.id, after]];
    const now = services.now();
    const [oldDay, newDay] = [localDay(now, workspace.timeZone), localDay(now, after.timeZone)];
    if (oldDay !== newDay) writes.push(["carryRequests", workspace.id, oldDay, newDay]);
    await commitChange(services, actor, {
      action: { code: "workspace_changed" },
      before: pick(workspace, ["name", "timeZone", "reviewHours", "reminderHours", "maxOpenRequests"]),
      after,
      guards: isNewZone ? [["nothingWasSent", wholeWorkspace(workspace)]] : [],
      writes,
    });
  },
});

export const saveMakersMayVote = operation({
  allow: ["owner"],
  input: { makersMayVote: fields.truth },
  run: (services, actor, after) =>
    commitChange(services, actor, {
      action: { code: "staff_approval_changed" },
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

export const getSetup = readOperation({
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
