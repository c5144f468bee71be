/** Automatic approval covers only the agents and reasons that an owner chose. */
import { beforeEach, expect, it } from "vitest";
import { ruleValues } from "../../src/console/workspaces/rule-form.tsx";
import { rulingWords } from "../../src/core/refund/words.ts";
import { memberAt } from "../../src/features/auth/access.ts";
import { requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { pause, unpause } from "../../src/features/review/operations/pause.ts";
import { getReview } from "../../src/features/review/operations/review.ts";
import { addLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { getSetup } from "../../src/features/workspaces/operations/workspaces.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { AGENTS, OWNER, STRIPE_CONNECTION, WORKSPACE_ID, World } from "../support/world.ts";

let world: World;
const rule = (scope = {}) => world.as(OWNER, saveRule, { currency: "usd", byRuleUpToMinor: 5000, ...scope });
const limit = (appliesTo?: string) =>
  world.as(OWNER, addLimit, { amountMinor: 500_000, currency: "usd", period: "day", appliesTo });

async function ask(agent: string, reason?: string) {
  const paymentId = await world.pay();
  const input = { paymentId, amountMinor: 2000, currency: "usd", reason, requestKey: paymentId };
  return (await world.as(agent, requestRefund, input)).id;
}

async function outcome(id: string) {
  const { refund } = await world.as(OWNER, getReview, { id });
  return refund.review.rule.because ?? refund.review.rule.tier;
}

beforeEach(async () => {
  world = new World(new SqliteDatabase());
  await world.setUp();
});

it("neither a shared limit nor being new brings an agent under a rule", async () => {
  await rule({ agentIds: [AGENTS[0]] });
  await limit();
  expect([await outcome(await ask(AGENTS[0])), await outcome(await ask(AGENTS[1]))]).toEqual(["by_rule", "agent"]);
  await rule();
  await world.addAgents(WORKSPACE_ID, ["agt_new"], [STRIPE_CONNECTION]);
  expect(await outcome(await ask("agt_new"))).toBe("agent");
});

it("covers only the chosen reasons, and no reason only if that is chosen", async () => {
  await limit();
  await rule({ reasons: ["damaged"] });
  const outcomes = [];
  for (const reason of ["damaged", "returned", undefined]) outcomes.push(await outcome(await ask(AGENTS[0], reason)));
  expect(outcomes).toEqual(["by_rule", "reason", "reason"]);
  await rule({ reasons: ["none"] });
  expect(await outcome(await ask(AGENTS[0]))).toBe("by_rule");
});

it.each([
  [{ agentIds: [AGENTS[1]] }, "agent"],
  [{ reasons: ["returned"] }, "reason"],
])("is checked again at the send: %j", async (scope, because) => {
  await limit();
  await rule();
  await world.as(OWNER, pause);
  const id = await ask(AGENTS[0], "damaged");
  expect(await world.status(id)).toBe("approved");
  await rule(scope);
  await world.as(OWNER, unpause);
  await world.drain();
  expect([world.posts(), await world.status(id), await outcome(id)]).toEqual([[], "awaiting_approval", because]);
});

it("a rule from an earlier release keeps its effect, and its form ticks the agents that it covers", async () => {
  const usd = { byRuleUpToMinor: 5000, twoApproversAboveMinor: null, refuseAboveMinor: null };
  await world.sql("update workspaces set rules = ?", JSON.stringify({ usd }));
  await limit(AGENTS[1]);
  expect([await outcome(await ask(AGENTS[0])), await outcome(await ask(AGENTS[1]))]).toEqual(["no_limit", "by_rule"]);
  const owner = await memberAt(world.services, OWNER, { workspaceId: WORKSPACE_ID });
  expect(ruleValues(owner, { ...(await world.as(OWNER, getSetup)), currency: "usd" }).agentIds).toEqual([AGENTS[1]]);
});

it.each(["agt_unknown", "agt_recorder"])("refuses to name %s", async (id) => {
  await expect(rule({ agentIds: [id] })).rejects.toThrow("must be agents of this workspace");
});

it("tells staff the condition, and a customer nothing", () => {
  const ruling = { tier: "one_approver", because: "agent" } as const;
  expect(rulingWords(ruling, "usd")).toContain("does not cover this agent");
  expect(rulingWords(ruling, "usd", "customer")).toBe("The merchant's own approval rules");
});
