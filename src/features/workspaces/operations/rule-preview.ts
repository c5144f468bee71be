import { PREVIEW_DAYS, previewOf, type RulePreview } from "../../../core/refund/rule-preview.ts";
import { DAY_MS } from "../../../core/time/calendar.ts";
import { listAgents } from "../../../platform/database/policy.ts";
import { listLimits } from "../../../platform/database/usage.ts";
import { connectionsInScope, readOperation } from "../../../platform/operations/operation.ts";
import { listPastRequests } from "../queries/past-requests.ts";
import { ruleFrom, ruleInput } from "./rule-input.ts";

/** What the rule that `saveRule` would store from this input would have done to recent requests. */
export const previewRule = readOperation({
  allow: ["owner"],
  input: ruleInput,
  async run(services, actor, input): Promise<RulePreview> {
    const { workspace } = actor;
    const now = services.now();
    const [agents, limits, requests] = await services.ledger.batch([
      listAgents(workspace.id),
      listLimits(workspace, now),
      listPastRequests(connectionsInScope(actor), input.currency, now - PREVIEW_DAYS * DAY_MS),
    ]);
    return previewOf(input.currency, ruleFrom(input, agents), limits, requests);
  },
});
