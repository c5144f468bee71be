import * as z from "zod";
import { formatMoney } from "../../../core/money/money.ts";
import { isGrant, mayManageAgents } from "../../../core/policy/credentials.ts";
import type { Member, Role } from "../../../core/policy/policy.ts";
import { Refused } from "../../../core/refusal.ts";
import type { Credential } from "../../../platform/database/policy.ts";
import { listCredentials, listMembers } from "../../../platform/database/policy.ts";
import type { Write } from "../../../platform/journal/entry.ts";
import { boundMinor, checkCurrency, commitChange, ensureRoom, isSame } from "../../../platform/operations/change.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { invalid, type MemberActor, operation } from "../../../platform/operations/operation.ts";
import type { Services } from "../../../platform/services.ts";

/** Every decision reads them all. */
const MAX_MEMBERS = 200;
const MAX_AT_ONCE = 50;

export function describeCeilings({ ceilings }: Member): string {
  return Object.entries(ceilings)
    .map(([currency, amountMinor]) => formatMoney(amountMinor, currency))
    .join(", ");
}

export function describeMember(member: Member | undefined): object | undefined {
  return member && { role: member.role, ceilings: describeCeilings(member) || "none" };
}

/** An admin manages viewers only, so that no admin can make themselves a second approver. */
function ensureMayChange(actor: MemberActor, ...roles: (Role | undefined)[]): void {
  if (actor.role !== "owner" && roles.some((role) => role && role !== "viewer")) {
    throw new Refused("forbidden", "Only an owner can add, change or remove approvers and admins.");
  }
}

export async function memberToChange(
  services: Services,
  actor: MemberActor,
  email: string,
  newRole?: Role,
): Promise<Member | undefined> {
  const members = await services.ledger.run(listMembers(actor.workspace.id));
  const member = members.find((candidate) => candidate.email === email);
  ensureMayChange(actor, member?.role, newRole);
  if (services.settings.ownerEmails.includes(email))
    throw invalid("email", "is an owner. Owners are set in OWNER_EMAILS.");
  if (!member && newRole) ensureRoom(members, MAX_MEMBERS, "members");
  return member;
}

export async function credentialsMadeBy(services: Services, actor: MemberActor, email: string): Promise<Credential[]> {
  const credentials = await services.ledger.run(listCredentials(actor.workspace.id));
  return credentials.filter(({ createdBy }) => createdBy === email);
}

/** A person's OAuth grants always end with their role. Their keys may be in use on a server, so an owner chooses. */
async function revocations(
  services: Services,
  actor: MemberActor,
  people: string[],
  revokesKeys: boolean,
): Promise<Write[]> {
  const entry = { workspaceId: actor.workspace.id, at: services.now(), actor: actor.email };
  return (await services.ledger.run(listCredentials(actor.workspace.id)))
    .filter((credential) => revokesKeys || isGrant(credential))
    .flatMap((credential): Write[] => {
      const email = people.find((person) => person === credential.createdBy);
      if (email === undefined) return [];
      const [code, before] = isGrant(credential)
        ? (["members_app_revoked", { app: credential.label }] as const)
        : (["members_key_revoked", { key: credential.label }] as const);
      return [
        ["revokeCredential", credential.id, entry.at],
        ["logChange", { ...entry, action: { code, email, agentId: credential.agentId }, before }],
      ];
    });
}

const revokesKeys = z.boolean().default(false);

/** One address, or many as they are pasted from a spreadsheet or a mail program: "Jo Park <jo@shop.example>, ...". */
const emails = fields.text(20_000, "must be filled in, like jo@shop.example.").transform((typed, context) => {
  const parts = typed.replace(/(^|[,;\n]|(?<=>))[^,;<>@\n]*<([^<>]*)>/g, " $2 ").match(/[^\s,;]+/g) ?? [typed];
  const found = [...new Set(parts.map((part) => part.toLowerCase()))];
  const bad = found.find((part) => !fields.email.safeParse(part).success);
  if (bad !== undefined) context.addIssue(`must look like jo@shop.example, and "${bad.slice(0, 80)}" does not.`);
  if (found.length > MAX_AT_ONCE) context.addIssue(`can list at most ${MAX_AT_ONCE} people at once.`);
  return found;
});

function checkCeilings({ role, ceilings }: Omit<Member, "email">): void {
  for (const currency of Object.keys(ceilings)) {
    checkCurrency("ceilings", currency);
    if (role === "viewer")
      throw invalid(
        `ceilings.${currency}`,
        "must be empty for a viewer, who cannot approve. Empty it, or choose another role.",
      );
  }
}

/** All of them or none. Whoever is already a member on the same terms is passed over. */
async function addMany(services: Services, actor: MemberActor, wanted: Member[]): Promise<void> {
  const { id: workspaceId } = actor.workspace;
  const members = await services.ledger.run(listMembers(workspaceId));
  const added = wanted.filter((member) => !members.some((other) => isSame(other, member)));
  const writes: Write[] = [];
  for (const member of added) {
    const { email } = member;
    if (services.settings.ownerEmails.includes(email))
      throw invalid("email", `lists ${email}, who is an owner. Take them out. Nobody was added.`);
    if (members.some((other) => other.email === email))
      throw invalid(
        "email",
        `lists ${email}, who already has another role or ceiling. Take them out. Nobody was added.`,
      );
    writes.push(["putMember", workspaceId, member]);
  }
  ensureRoom([...members, ...added.slice(1)], MAX_MEMBERS, "members");
  const [last, ...others] = added.toReversed().map((member) => ({
    action: { code: "member_edited", edit: "added", email: member.email } as const,
    after: describeMember(member),
  }));
  if (!last) return;
  // A grant that ended with someone's earlier role does not come back with their new one.
  writes.push(
    ...(await revocations(
      services,
      actor,
      added.map(({ email }) => email),
      false,
    )),
  );
  const entry = { workspaceId, at: services.now(), actor: actor.email };
  for (const { action, after } of others.toReversed())
    writes.push(["logChange", { ...entry, action: actor.passkey ? { ...action, isSigned: true } : action, after }]);
  await commitChange(services, actor, { ...last, writes });
}

export const saveMember = operation({
  allow: ["admin"],
  input: {
    email: emails,
    role: fields.choice(["viewer", "approver", "admin"]),
    ceilings: z.record(z.string(), boundMinor).default({}),
    /** Changes a member, and adds nobody. */
    replaces: z.boolean().default(false),
    revokesKeys,
  },
  async run(services, actor, { email: people, role, ceilings, replaces, revokesKeys }): Promise<void> {
    ensureMayChange(actor, role);
    const [email = ""] = people;
    if (people.length > 1) {
      if (replaces) throw invalid("email", "must name one person to change.");
      checkCeilings({ role, ceilings });
      return addMany(
        services,
        actor,
        people.map((each) => ({ email: each, role, ceilings })),
      );
    }
    const before = await memberToChange(services, actor, email, role);
    const member: Member = { email, role, ceilings };
    if (isSame(before, member)) return;
    // A blank form would otherwise lift their ceiling unnoticed.
    if (before && !replaces) throw invalid("email", "is a member already. Choose them in the list to change them.");
    if (!before && replaces)
      throw new Refused(
        "not_found",
        `${email} is no longer a member, so nothing was saved. To bring them back, add them.`,
      );
    checkCeilings(member);
    // Someone who becomes an admin again does not get back a grant that ended with their earlier role.
    const staysAdmin = mayManageAgents(before?.role) && mayManageAgents(role);
    const revoked = staysAdmin ? [] : await revocations(services, actor, [email], revokesKeys);
    await commitChange(services, actor, {
      action: { code: "member_edited", edit: before ? "changed" : "added", email },
      before: describeMember(before),
      after: describeMember(member),
      writes: [["putMember", actor.workspace.id, member], ...revoked],
    });
  },
});

export const removeMember = operation({
  allow: ["admin"],
  input: { email: fields.email, revokesKeys },
  async run(services, actor, { email, revokesKeys }): Promise<void> {
    const before = await memberToChange(services, actor, email);
    if (!before) throw new Refused("not_found", `${email} is not a member.`);
    await commitChange(services, actor, {
      action: { code: "member_edited", edit: "removed", email },
      before: describeMember(before),
      writes: [
        ["deleteMember", actor.workspace.id, email],
        ...(await revocations(services, actor, [email], revokesKeys)),
      ],
    });
  },
});
