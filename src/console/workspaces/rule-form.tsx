/** The form for one currency's rule: what it shows, and how it is read. */
import { toTyped } from "../../core/money/typed-amounts.ts";
import { agentsUnderRule } from "../../core/policy/gaps.ts";
import { type Agent, DEFAULT_CONDITIONS, HISTORY_DAYS, type Limit } from "../../core/policy/policy.ts";
import { RULE_REASONS } from "../../core/refund/judgement.ts";
import { invalid, type MemberActor } from "../../platform/operations/operation.ts";
import type { FormReader } from "../form-reader.ts";
import { Choices, Form, Input, type Option, Submit } from "../ui/forms.tsx";
import { useVisit } from "../visit.ts";
import { reasonLabel } from "./rule-sentences.ts";

interface RuleFacts {
  currency: string;
  agents: Agent[];
  limits: Limit[];
}

const REASON_SCOPES: Option[] = [
  ["any", "Any reason, or none"],
  ["chosen", "Only the reasons ticked below"],
];

export function ruleValues({ workspace, connections }: MemberActor, { currency, agents, limits }: RuleFacts) {
  const rule = workspace.rules[currency];
  const { maxAgeDays, maxEarlierRefunds } = { ...DEFAULT_CONDITIONS, ...rule };
  return {
    byRuleUpTo: toTyped(rule?.byRuleUpToMinor ?? null, currency),
    twoApproversAbove: toTyped(rule?.twoApproversAboveMinor ?? null, currency),
    refuseAbove: toTyped(rule?.refuseAboveMinor ?? null, currency),
    maxAgeDays: String(maxAgeDays),
    maxEarlierRefunds: String(maxEarlierRefunds),
    agentIds: agentsUnderRule(rule, currency, agents, connections, limits).map(({ id }) => id),
    reasonScope: rule?.reasons ? "chosen" : "any",
    reasons: rule?.reasons ?? [],
  };
}

export function readRule(form: FormReader) {
  const currency = form.currency();
  const reasons = form.list("reasons");
  const isForAnyReason = form.text("reasonScope") !== "chosen";
  // Ignoring the ticks would approve more than the owner meant.
  if (isForAnyReason && reasons.length > 0)
    throw invalid("reasons", "are ticked, but any reason is allowed. Untick them, or allow only those.");
  return {
    currency,
    byRuleUpToMinor: form.optionalAmount("byRuleUpTo", currency),
    twoApproversAboveMinor: form.optionalAmount("twoApproversAbove", currency),
    refuseAboveMinor: form.optionalAmount("refuseAbove", currency),
    maxAgeDays: form.integer("maxAgeDays"),
    maxEarlierRefunds: form.integer("maxEarlierRefunds"),
    agentIds: form.list("agentIds"),
    reasons: isForAnyReason ? undefined : reasons,
  };
}

export function RuleForm(facts: RuleFacts) {
  const { actor, base } = useVisit();
  const { currency, agents } = facts;
  const values = ruleValues(actor, facts);
  const agentOptions = agents.filter(({ kind }) => kind === "agent").map(({ id, name }): Option => [id, name]);
  return (
    <Form action={`${base}/rules/${currency}`} least="owner">
      <div class="fields">
        <Input name="byRuleUpTo" label="Approve automatically up to" placeholder="Off" value={values.byRuleUpTo} />
        <Input
          name="twoApproversAbove"
          label="Two approvers above"
          placeholder="Off"
          value={values.twoApproversAbove}
        />
        <Input name="refuseAbove" label="Refuse above" placeholder="Off" value={values.refuseAbove} />
      </div>
      <Choices
        name="agentIds"
        label="Approve automatically for these agents"
        type="checkbox"
        options={agentOptions}
        values={values.agentIds}
      />
      <p class="hint">An agent that is added later is left out until you tick it here.</p>
      <Choices
        name="reasonScope"
        label="Approve automatically for"
        type="radio"
        options={REASON_SCOPES}
        values={[values.reasonScope]}
      />
      <Choices
        name="reasons"
        label="Reasons"
        type="checkbox"
        options={RULE_REASONS.map((reason): Option => [reason, reasonLabel(reason)])}
        values={values.reasons}
      />
      <div class="fields">
        <Input
          name="maxAgeDays"
          label="Days since the payment, at most"
          hint={`A person decides on an older payment. The default is ${DEFAULT_CONDITIONS.maxAgeDays}.`}
          value={values.maxAgeDays}
        />
        <Input
          name="maxEarlierRefunds"
          label="Other refunds to the customer, at most"
          hint={`A person decides if they had more in ${HISTORY_DAYS} days. The default is ${DEFAULT_CONDITIONS.maxEarlierRefunds}.`}
          value={values.maxEarlierRefunds}
        />
      </div>
      <Submit>{`Save ${currency.toUpperCase()} rule`}</Submit>
    </Form>
  );
}
