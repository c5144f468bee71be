/** A currency's rule, said in plain sentences. */
import { counted, orList } from "../../core/english.ts";
import { formatMoney } from "../../core/money/money.ts";
import { type Agent, DEFAULT_CONDITIONS, HISTORY_DAYS, type Rule } from "../../core/policy/policy.ts";
import { asWords } from "../ui/text.tsx";

export function reasonLabel(reason: string): string {
  return reason === "none" ? "No reason given" : asWords(reason);
}

export interface RuleInWords {
  /** What is approved automatically. */
  opening: string;
  /** Each completes the opening. */
  conditions: string[];
  /** What happens to every other request. */
  rest: string[];
}

function conditionsOf(rule: Rule, names: string[] | undefined): string[] {
  const { maxAgeDays, maxEarlierRefunds, reasons } = { ...DEFAULT_CONDITIONS, ...rule };
  const earlier = maxEarlierRefunds === 0 ? "no other refund" : `at most ${counted(maxEarlierRefunds, "other refund")}`;
  return [
    names
      ? `It is requested by ${orList(names)}.`
      : "It is requested by any agent that a limit covers, even one added later. Save the rule to name the agents.",
    ...(reasons ? [`Its reason is ${orList(reasons.map((reason) => `“${reasonLabel(reason)}”`))}.`] : []),
    `The payment is at most ${counted(maxAgeDays, "day")} old.`,
    `The customer has had ${earlier} in the last ${HISTORY_DAYS} days.`,
    "A limit covers it and has enough left, and nothing about it needs a closer look.",
  ];
}

export function ruleInWords(rule: Rule | undefined, currency: string, agents: readonly Agent[]): RuleInWords {
  const money = (amountMinor: number): string => formatMoney(amountMinor, currency);
  const { byRuleUpToMinor = null, twoApproversAboveMinor = null, refuseAboveMinor = null, agentIds } = rule ?? {};
  const names = agentIds && agents.filter(({ id }) => agentIds.includes(id)).map(({ name }) => name);
  const above = [
    ...(twoApproversAboveMinor === null ? [] : [`Above ${money(twoApproversAboveMinor)}, two people must approve.`]),
    ...(refuseAboveMinor === null ? [] : [`Above ${money(refuseAboveMinor)}, a request is refused.`]),
  ];
  if (!rule || byRuleUpToMinor === null || names?.length === 0)
    return { opening: "Nothing is approved automatically.", conditions: [], rest: ["A person decides.", ...above] };
  return {
    opening: `A refund of up to ${money(byRuleUpToMinor)} is approved automatically${reasonScope(rule)} if all of these hold:`,
    conditions: conditionsOf(rule, names),
    rest: ["Otherwise a person decides.", ...above],
  };
}

const reasonScope = ({ reasons }: Rule): string => (reasons ? "" : ", whatever its reason,");
