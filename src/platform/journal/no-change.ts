/** A ledger that has just been restored may say that nothing needs changing, when its replay will undo that. */
import type { Workspace } from "../../core/policy/policy.ts";
import { Refused } from "../../core/refusal.ts";
import type { Services } from "../services.ts";
import { stillHolds } from "./commit.ts";

/** Runs a change. If it ends without having asked the journal anything, the journal must vouch for what it read. */
export async function onCurrentLedger<Result>(
  services: Services,
  { id, policyVersion }: Workspace,
  change: (services: Services) => Promise<Result>,
): Promise<Result> {
  let hasAsked = false;
  const result = await change({
    ...services,
    journal() {
      hasAsked = true;
      return services.journal();
    },
    // A refund's object checks with the journal itself.
    refundObject(refundId) {
      hasAsked = true;
      return services.refundObject(refundId);
    },
  });
  if (hasAsked || (await stillHolds(services, [["policyUnchanged", { id, policyVersion }]]))) return result;
  throw new Refused("busy", "The settings changed at the same moment. Nothing was saved. Try again.");
}
