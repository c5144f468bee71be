/**
 * Revokes the OAuth grants of people who lost their role outside the console, as by leaving OWNER_EMAILS. Those grants
 * are refused from that moment. Revoking them keeps them from working again if the person returns.
 */
import { SYSTEM_ACTOR } from "../../../core/actors.ts";
import { isEndedGrant } from "../../../core/policy/credentials.ts";
import { commit } from "../../../platform/journal/commit.ts";
import type { Write } from "../../../platform/journal/entry.ts";
import type { Services } from "../../../platform/services.ts";
import { listGrants } from "../queries/actors.ts";

/** What loses a race is found again by the next sweep. */
export async function sweepGrants(services: Services): Promise<void> {
  const { ownerEmails } = services.settings;
  // A deployment with no owner is set up wrongly, and says nothing about who has left.
  if (ownerEmails.length === 0) return;
  const ended = (await services.ledger.run(listGrants({}))).filter((grant) => isEndedGrant(grant, grant, ownerEmails));
  for (const [workspaceId, grants] of Map.groupBy(ended, (grant) => grant.workspaceId)) {
    const at = services.now();
    await commit(services, {
      guards: [["policyUnchanged", { id: workspaceId, policyVersion: grants[0]?.policyVersion ?? 0 }]],
      writes: [
        ["advancePolicy", workspaceId],
        ...grants.flatMap(({ id, agentId, label, maker }): Write[] => {
          const action = { code: "former_admins_app_revoked", email: maker, agentId } as const;
          return [
            ["revokeCredential", id, at],
            ["logChange", { workspaceId, at, actor: SYSTEM_ACTOR, action, before: { app: label } }],
          ];
        }),
      ],
    });
  }
}
