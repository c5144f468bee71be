import { z } from "zod";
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

export function describeCeilings({ ceilings }: Member): string {
  return Object.entries(ceilings)
    .map(([currency, amountMinor]) => formatMoney(amountMinor, currency))
    .join(", ");
}

function described(member: Member | undefined): object | undefined {
  return member && { role: member.role, ceilings: describeCeilings(member) || "none" };
}

/** An admin manages viewers only, so that no admin can make themselves a second approver. */
export async function memberToChange(
  services: Services,
  actor: MemberActor,
  email: string,
  newRole?: Role,
): Promise<Member | undefined> {
  const members = await services.ledger.run(listMembers(actor.workspace.id));
  const member = members.find((candidate) => candidate.email === email);
  if (actor.role !== "owner" && [member?.role, newRole].some((role) => role && role !== "viewer")) {
    throw new Refused("forbidden", "Only an owner can add, change or remove approvers and admins.");
  }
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
  { email, revokesKeys }: { email: string; revokesKeys: boolean },
): Promise<Write[]> {
  const entry = { workspaceId: actor.workspace.id, at: services.now(), actor: actor.email };
  return (await credentialsMadeBy(services, actor, email))
    .filter((credential) => revokesKeys || isGrant(credential))
    .flatMap((credential): Write[] => {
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

export const saveMember = operation({
  allow: ["admin"],
  input: {
    email: fields.email,
    role: fields.choice(["viewer", "approver", "admin"]),
    ceilings: z.record(z.string(), boundMinor).default({}),
    /** Changes a member, and adds nobody. */
    replaces: z.boolean().default(false),
    revokesKeys,
  },
  async run(services, actor, { email, role, ceilings, replaces, revokesKeys }): Promise<void> {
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
    for (const currency of Object.keys(ceilings)) {
      checkCurrency("ceilings", currency);
      if (role === "viewer")
        throw invalid(
          `ceilings.${currency}`,
          "must be empty for a viewer, who cannot approve. Empty it, or choose another role.",
        );
    }
    // Someone who becomes an admin again does not get back a grant that ended with their earlier role.
    const staysAdmin = mayManageAgents(before?.role) && mayManageAgents(role);
    const revoked = staysAdmin ? [] : await revocations(services, actor, { email, revokesKeys });
    await commitChange(services, actor, {
      action: { code: "member_edited", edit: before ? "changed" : "added", email },
      before: described(before),
      after: described(member),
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
      before: described(before),
      writes: [
        ["deleteMember", actor.workspace.id, email],
        ...(await revocations(services, actor, { email, revokesKeys })),
      ],
    });
  },
});
