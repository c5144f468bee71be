/** What the owner sets. Each change is an operation, its input, and what it means for the simulation's own record. */

import { sha256Hex } from "../../../src/core/ids.ts";
import { pause, unpause } from "../../../src/features/review/operations/pause.ts";
import { revokeKey, setAgentDisabled } from "../../../src/features/workspaces/operations/agents.ts";
import { addLimit, changeLimit, removeLimit, saveRule } from "../../../src/features/workspaces/operations/limits.ts";
import { removeMember, saveMember } from "../../../src/features/workspaces/operations/members.ts";
import { saveMakersMayVote } from "../../../src/features/workspaces/operations/workspaces.ts";
import type { ChaoticWorld } from "../chaotic-world.ts";
import type { Policy } from "../record/policy.ts";
import { keysOf, type Shop } from "../shops.ts";
import type { Action } from "./action.ts";

export type Change = { operation; input: object; meaning(policy: Policy): unknown };

const someCurrency = (world: ChaoticWorld, shop: Shop) => world.pick(shop.sales).currency;
const someLimitAmount = (world: ChaoticWorld) => world.pick([4000, 7500, 20_000, 20_000]);

export function newLimit(world: ChaoticWorld, shop: Shop, currency = someCurrency(world, shop)): Change {
  const appliesTo = world.random() < 0.75 ? null : world.pick(shop.agents);
  const limit = { currency, appliesTo, period: world.pick(["day", "total"]), amount: someLimitAmount(world) };
  const input = { currency, appliesTo, period: limit.period, amountMinor: limit.amount };
  return { operation: addLimit, input, meaning: (policy) => replaceLimit(policy, limit, [limit]) };
}

function replaceLimit(policy: Policy, { currency, appliesTo, period }, replacements: Policy["limits"]) {
  const isOther = (limit) => limit.currency !== currency || limit.appliesTo !== appliesTo || limit.period !== period;
  policy.limits = [...policy.limits.filter(isOther), ...replacements];
}

function otherLimit(world: ChaoticWorld, shop: Shop): Change {
  const shown = "select id, currency, period, agent_id as appliesTo from limits where workspace_id = ? order by id";
  const row = world.pick(world.database.all(shown, shop.id));
  if (!row || world.random() < 0.3) return newLimit(world, shop);
  const limit = { ...row, amount: someLimitAmount(world) };
  if (world.random() < 0.3)
    return { operation: removeLimit, input: { limitId: row.id }, meaning: (policy) => replaceLimit(policy, limit, []) };
  const input = { limitId: row.id, amountMinor: limit.amount };
  return { operation: changeLimit, input, meaning: (policy) => replaceLimit(policy, limit, [limit]) };
}

const RULES = [
  [5000, null, null],
  [5000, 5000, 9000],
  [4000, 6000, null],
  [2500, 5000, 9000],
  [2500, 2500, 6000],
  [null, 4000, null],
  [null, null, 2000],
];

export function newRule(world: ChaoticWorld, shop: Shop, currency = someCurrency(world, shop)): Change {
  const [byRuleUpTo, twoApproversAbove, refuseAbove] = world.pick(RULES);
  const rule = { byRuleUpTo, twoApproversAbove, refuseAbove };
  const tiers = Object.entries(rule).map(([tier, amount]) => [`${tier}Minor`, amount]);
  const input = { currency, ...Object.fromEntries(tiers) };
  return { operation: saveRule, input, meaning: ({ rules }) => Object.assign(rules, { [currency]: rule }) };
}

export function newMember(
  email: string,
  role: string,
  ceilings: Record<string, number> = {},
  replaces = false,
): Change {
  const input = { email, role, ceilings, replaces };
  return { operation: saveMember, input, meaning: ({ approvers }) => Object.assign(approvers, { [email]: ceilings }) };
}

export function otherMember(world: ChaoticWorld, shop: Shop, email = world.pick(shop.approvers)): Change {
  const isMember =
    world.database.all("select 1 from members where workspace_id = ? and email = ?", shop.id, email).length > 0;
  if (world.random() < 0.6)
    return newMember(email, "approver", world.pick([{}, { [someCurrency(world, shop)]: 3000 }]), isMember);
  return { operation: removeMember, input: { email }, meaning: ({ approvers }) => delete approvers[email] };
}

export function pausing(isPaused: boolean): Change {
  return { operation: isPaused ? pause : unpause, input: {}, meaning: (policy) => Object.assign(policy, { isPaused }) };
}

export function makersVoting(makersMayVote: boolean): Change {
  const input = { makersMayVote };
  return { operation: saveMakersMayVote, input, meaning: (policy) => Object.assign(policy, input) };
}

export function revoking(world: ChaoticWorld, shop: Shop, agentId: string): Change {
  const [first, second] = keysOf(agentId);
  const key = world.keyOf(shop, agentId) === first ? first : second;
  const input = { agentId, credentialId: sha256Hex(key) };
  // A revocation may commit just after its agent was deleted. That agent has no keys left to count as revoked.
  const meaning = ({ revoked, deleted }: Policy) => deleted[agentId] || Object.assign(revoked, { [key]: true });
  return { operation: revokeKey, input, meaning };
}

export function disabling(agentId: string, disabled: boolean): Change {
  const meaning = (policy: Policy) => {
    policy.disabled[agentId] = disabled;
    policy.disablings[agentId] = (policy.disablings[agentId] ?? 0) + Number(disabled);
  };
  return { operation: setAgentDisabled, input: { agentId, disabled }, meaning };
}

export function byOwner(weight: number, choose: (world: ChaoticWorld, shop: Shop) => Change[]): Action {
  return {
    weight,
    act(world, shop) {
      const changes = choose(world, shop);
      world.spawn(async (services) => {
        for (const change of changes) await world.set(shop, change, services);
      });
    },
  };
}

export const SETTING_ACTIONS: Record<string, Action> = {
  pause: byOwner(2, (world) => [pausing(world.random() < 0.33)]),
  limit: byOwner(2, (world, shop) => [otherLimit(world, shop)]),
  rule: byOwner(2, (world, shop) => [newRule(world, shop)]),
  ruleDuringPause: byOwner(1, (world, shop) => [pausing(true), newRule(world, shop), pausing(false)]),
  member: byOwner(2, (world, shop) => [otherMember(world, shop)]),
  disableAgent: byOwner(1, (world, shop) => [disabling(world.pick(shop.agents), world.random() < 0.6)]),
  revoke: byOwner(1, (world, shop) => [revoking(world, shop, world.pick(shop.agents))]),
};
