/** From what an owner chose to the rule that is stored, so that a rule is previewed exactly as it would be saved. */
import * as z from "zod";
import { formatMoney } from "../../../core/money/money.ts";
import { type Agent, DEFAULT_CONDITIONS, type Rule } from "../../../core/policy/policy.ts";
import { RULE_REASONS } from "../../../core/refund/judgement.ts";
import { boundMinor, checkCurrency } from "../../../platform/operations/change.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { invalid } from "../../../platform/operations/operation.ts";

export const ruleInput = {
  currency: fields.currency,
  byRuleUpToMinor: boundMinor.optional(),
  twoApproversAboveMinor: boundMinor.optional(),
  refuseAboveMinor: boundMinor.optional(),
  maxAgeDays: fields.integer(1, 3650).default(DEFAULT_CONDITIONS.maxAgeDays),
  maxEarlierRefunds: fields.integer(0, 50).default(DEFAULT_CONDITIONS.maxEarlierRefunds),
  /** Left out, it names the agents that there are now, and so none that is added later. */
  agentIds: z.array(fields.text(60)).optional(),
  /** Left out, any reason will do. */
  reasons: z.array(fields.choice(RULE_REASONS)).min(1, "cannot be empty. Tick at least one.").optional(),
};
type RuleInput = z.output<z.ZodObject<typeof ruleInput>>;

/** `agents` are the workspace's. */
export function ruleFrom(input: RuleInput, agents: readonly Agent[]): Rule {
  const { currency, maxAgeDays, maxEarlierRefunds, reasons } = input;
  checkCurrency("currency", currency);
  let floorMinor = 0;
  const tier = (field: "byRuleUpToMinor" | "twoApproversAboveMinor" | "refuseAboveMinor"): number | null => {
    const amountMinor = input[field];
    if (amountMinor === undefined) return null;
    if (amountMinor < floorMinor)
      throw invalid(field, `must not be below the amount before it, ${formatMoney(floorMinor, currency)}.`);
    floorMinor = amountMinor;
    return amountMinor;
  };
  const known = agents.filter(({ kind, archivedAt }) => kind === "agent" && !archivedAt).map(({ id }) => id);
  const { agentIds = known } = input;
  if (agentIds.some((id) => !known.includes(id)))
    throw invalid("agentIds", "must be agents of this workspace that can request refunds.");
  return {
    byRuleUpToMinor: tier("byRuleUpToMinor"),
    twoApproversAboveMinor: tier("twoApproversAboveMinor"),
    refuseAboveMinor: tier("refuseAboveMinor"),
    maxAgeDays,
    maxEarlierRefunds,
    agentIds: known.filter((id) => agentIds.includes(id)),
    ...(reasons && { reasons: RULE_REASONS.filter((reason) => reasons.includes(reason)) }),
  };
}
