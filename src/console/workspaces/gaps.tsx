/** Warnings about settings that do not do what they seem to. Each is shown wherever it can be brought about. */
import { andList } from "../../core/english.ts";
import { formatMoney } from "../../core/money/money.ts";
import { approversAbove, type Uncovered, uncoveredAgents } from "../../core/policy/gaps.ts";
import type { Agent, Limit, Member } from "../../core/policy/policy.ts";
import { Banner } from "../ui/blocks.tsx";
import { useVisit } from "../visit.ts";

const MOST_NAMED = 5;

export function TooFewApprovers({ currency, members }: { currency: string; members: Member[] }) {
  const aboveMinor = useVisit().actor.workspace.rules[currency]?.twoApproversAboveMinor ?? null;
  if (aboveMinor === null) return null;
  const [first, second] = approversAbove(members, currency, aboveMinor);
  if (second) return null;
  return (
    <Banner tone="warn">
      Refunds above {formatMoney(aboveMinor, currency)} take two approvers, but{" "}
      {first ? `only ${first.email}` : "nobody"} can approve that much. They will wait until they expire, unless an
      owner adds an approver, raises a ceiling or changes the rule.
    </Banner>
  );
}

function nameOf({ agent, only }: Uncovered): string {
  return only ? `${agent.name} on ${andList(only.map(({ name }) => name))}` : agent.name;
}

export function IdleRule({ currency, agents, limits }: { currency: string; agents: Agent[]; limits: Limit[] }) {
  const { workspace, connections } = useVisit().actor;
  const { byRuleUpToMinor = null, agentIds } = workspace.rules[currency] ?? {};
  if (byRuleUpToMinor === null) return null;
  const code = currency.toUpperCase();
  const chosen = agents.filter(({ id }) => agentIds?.includes(id) ?? true);
  if (agentIds && chosen.length === 0)
    return <Banner tone="warn">The {code} rule names no agent, so it approves nothing automatically.</Banner>;
  if (!limits.some((limit) => limit.currency === currency))
    return (
      <Banner tone="warn">
        No limit covers {code}, so its rule approves nothing and a person still approves everything.
      </Banner>
    );
  const names = uncoveredAgents(currency, chosen, connections, limits).map(nameOf);
  if (names.length === 0) return null;
  const named =
    names.length > MOST_NAMED ? [...names.slice(0, MOST_NAMED), `${names.length - MOST_NAMED} more`] : names;
  return (
    <Banner tone="warn">
      No {code} limit covers {andList(named)}, so the rule approves nothing there and a person still does.
    </Banner>
  );
}
