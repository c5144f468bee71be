/** Limits and rules: the amounts that bound an agent. */

import type { LimitFacts } from "../../../core/audit-actions.ts";
import { digestOf } from "../../../core/ids.ts";
import { formatMoney } from "../../../core/money/money.ts";
import { whyLimitIsIdle } from "../../../core/policy/gaps.ts";
import { describeLimit } from "../../../core/policy/limits.ts";
import {
  type Agent,
  DEFAULT_CONDITIONS,
  LIMIT_PERIODS,
  type Limit,
  type LimitUse,
  type Rule,
} from "../../../core/policy/policy.ts";
import { Refused } from "../../../core/refusal.ts";
import { pick } from "../../../platform/database/fragments.ts";
import { listAgents } from "../../../platform/database/policy.ts";
import { type AgentUse, listAgentUses, listLimits } from "../../../platform/database/usage.ts";
import { boundMinor, checkCurrency, commitChange, ensureRoom } from "../../../platform/operations/change.ts";
import * as fields from "../../../platform/operations/fields.ts";
import {
  connectionsInScope,
  invalid,
  type MemberActor,
  operation,
  readOperation,
} from "../../../platform/operations/operation.ts";
import type { Services } from "../../../platform/services.ts";
import { ruleFrom, ruleInput } from "./rule-input.ts";

/** Each one that covers a refund is summed at its approval. */
const MAX_LIMITS = 100;

function factsOf(limit: Limit, agents: Agent[], actor: MemberActor): LimitFacts {
  const holder = [...agents, ...connectionsInScope(actor)].find(
    ({ id }) => id === (limit.agentId ?? limit.connectionId),
  );
  return { ...limit, holder: holder?.name ?? null };
}

function described({ amountMinor, currency }: Limit): object {
  return { amount: formatMoney(amountMinor, currency) };
}

export const getLimits = readOperation({
  allow: ["viewer"],
  input: {},
  async run(services, { workspace }): Promise<{ limits: LimitUse[]; uses: AgentUse[]; agents: Agent[] }> {
    const now = services.now();
    const [limits, uses, agents] = await services.ledger.batch([
      listLimits(workspace, now),
      listAgentUses(workspace, now),
      listAgents(workspace.id),
    ]);
    return { limits, uses: uses.filter((use) => use.heldMinor + use.spentMinor > 0), agents };
  },
});

export const addLimit = operation({
  allow: ["admin"],
  input: {
    amountMinor: boundMinor,
    currency: fields.currency,
    period: fields.choice(LIMIT_PERIODS),
    appliesTo: fields.text(60).optional(),
  },
  async run(services, actor, { amountMinor, currency, period, appliesTo }): Promise<void> {
    checkCurrency("currency", currency);
    const { workspace, connections } = actor;
    const [limits, agents] = await services.ledger.batch([
      listLimits(workspace, services.now()),
      listAgents(workspace.id),
    ]);
    const connectionId = connections.find(({ id }) => id === appliesTo)?.id ?? null;
    const agentId = agents.find(({ id }) => id === appliesTo)?.id ?? null;
    if (appliesTo && !connectionId && !agentId)
      throw invalid("appliesTo", "must be an agent or a connection of this workspace.");

    const scope = { currency, period, connectionId, agentId };
    const limit = { id: `lim_${digestOf(scope)}`, ...scope, amountMinor };
    const duplicate = limits.find(
      (other) => digestOf(pick(other, ["currency", "period", "connectionId", "agentId"])) === digestOf(scope),
    );
    // A second tap on the button finds what the first one added.
    if (duplicate?.amountMinor === amountMinor) return;
    if (duplicate)
      throw new Refused(
        "invalid_request",
        `There is such a limit already, of ${describeLimit(duplicate)}. Change that one.`,
      );
    const whyIdle = whyLimitIsIdle(limit, agents, connections);
    if (whyIdle)
      throw new Refused("invalid_request", `This limit would bound nothing: ${whyIdle}.`, { field: "currency" });
    ensureRoom(limits, MAX_LIMITS, "limits");
    await commitChange(services, actor, {
      action: { code: "limit_edited", edit: "added", ...factsOf(limit, agents, actor) },
      after: described(limit),
      writes: [["putLimit", workspace.id, limit]],
    });
  },
});

async function findLimit(
  services: Services,
  actor: MemberActor,
  limitId: string,
): Promise<{ limit: Limit; facts: LimitFacts }> {
  const { workspace } = actor;
  const [limits, agents] = await services.ledger.batch([
    listLimits(workspace, services.now()),
    listAgents(workspace.id),
  ]);
  const found = limits.find(({ id }) => id === limitId);
  if (!found) throw new Refused("not_found", "That limit does not exist, or was removed.");
  const { heldMinor: _held, spentMinor: _spent, ...limit } = found;
  return { limit, facts: factsOf(limit, agents, actor) };
}

export const getLimit = readOperation({
  allow: ["viewer"],
  input: { limitId: fields.text(60) },
  run: async (services, actor, { limitId }): Promise<Limit> => (await findLimit(services, actor, limitId)).limit,
});

/** Lowering a limit below its use is allowed, and spares what is already approved. */
export const changeLimit = operation({
  allow: ["admin"],
  input: { limitId: fields.text(60), amountMinor: boundMinor },
  async run(services, actor, { limitId, amountMinor }): Promise<void> {
    const { limit, facts } = await findLimit(services, actor, limitId);
    const after = { ...limit, amountMinor };
    await commitChange(services, actor, {
      action: { code: "limit_edited", edit: "changed", ...facts },
      before: described(limit),
      after: described(after),
      writes: [["putLimit", actor.workspace.id, after]],
    });
  },
});

export const removeLimit = operation({
  allow: ["admin"],
  input: { limitId: fields.text(60) },
  async run(services, actor, { limitId }): Promise<void> {
    const { limit, facts } = await findLimit(services, actor, limitId);
    await commitChange(services, actor, {
      action: { code: "limit_edited", edit: "removed", ...facts },
      before: described(limit),
      writes: [["deleteLimit", actor.workspace.id, limitId]],
    });
  },
});

function describedRule(rule: Rule | undefined, currency: string, agents: Agent[]): object {
  const names = agents.filter(({ id }) => rule?.agentIds?.includes(id)).map(({ name }) => name);
  const show = (amountMinor: number | null = null): string =>
    amountMinor === null ? "off" : formatMoney(amountMinor, currency);
  return {
    byRuleUpTo: show(rule?.byRuleUpToMinor),
    twoApproversAbove: show(rule?.twoApproversAboveMinor),
    refuseAbove: show(rule?.refuseAboveMinor),
    oldestPaymentInDays: rule?.maxAgeDays ?? DEFAULT_CONDITIONS.maxAgeDays,
    mostEarlierRefunds: rule?.maxEarlierRefunds ?? DEFAULT_CONDITIONS.maxEarlierRefunds,
    agents: rule && !rule.agentIds ? "any with a limit" : names.join(", ") || "none",
    reasons: rule?.reasons?.join(", ") ?? "any",
  };
}

export const saveRule = operation({
  allow: ["owner"],
  input: ruleInput,
  async run(services, actor, input): Promise<void> {
    const { currency } = input;
    const { id, rules } = actor.workspace;
    const [agents] = await services.ledger.batch([listAgents(id)]);
    const rule = ruleFrom(input, agents);
    await commitChange(services, actor, {
      action: { code: "rule_changed", currency },
      before: describedRule(rules[currency], currency, agents),
      after: describedRule(rule, currency, agents),
      writes: [["updateWorkspace", id, { rules: { ...rules, [currency]: rule } }]],
    });
  },
});
