import { type PasskeyStatus, passkeyStatus, requiresPasskey } from "../../../core/passkeys.ts";
import { listMembers } from "../../../platform/database/policy.ts";
import { readOperation } from "../../../platform/operations/operation.ts";
import { listPasskeys } from "../../auth/queries/passkeys.ts";

export interface PasskeyStatuses {
  /** In this workspace. */
  areRequired: boolean;
  /** Of its members and the owners. */
  byEmail: Map<string, PasskeyStatus>;
}

/** It gives no fingerprint: an owner must get a waiting one from its holder, outside the console. */
export const getPasskeyStatuses = readOperation({
  allow: ["viewer"],
  input: {},
  async run({ ledger, settings, now }, { workspace }): Promise<PasskeyStatuses> {
    const [members, passkeys] = await ledger.batch([listMembers(workspace.id), listPasskeys()]);
    const held = Map.groupBy(passkeys, ({ email }) => email);
    const emails = [...settings.ownerEmails, ...members.map(({ email }) => email)];
    return {
      areRequired: requiresPasskey(settings.requirePasskeys, workspace.mode),
      byEmail: new Map(emails.map((email) => [email, passkeyStatus(held.get(email) ?? [], settings.hostname, now())])),
    };
  },
});
