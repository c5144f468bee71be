import { beforeEach, expect, it } from "vitest";
import { DAY_MS } from "../../src/core/calendar.ts";
import { addAgent, grantAccess, saveAgent } from "../../src/operations/settings/agents.ts";
import { addLimit, saveRule } from "../../src/operations/settings/limits.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, STRIPE_CONNECTION, World } from "../support/world.ts";

const NAMED = { name: "Chat", connectionIds: STRIPE_CONNECTION };
let world: World;
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
});

it("an agent's maker must say who talks to it, and a recorder's need not", async () => {
  await expect(world.as(OWNER, addAgent, { ...NAMED, kind: "agent" })).rejects.toThrow("who talks to");
  for (const faces of [undefined, "customers"])
    expect((await world.as(OWNER, addAgent, { ...NAMED, kind: "recorder", faces })).agent.faces).toBe("staff");
});

it("an OAuth app can act only as an agent that faces staff", async () => {
  const { agent } = await world.as(OWNER, addAgent, { ...NAMED, kind: "agent", faces: "customers" });
  const grant = () => world.as(OWNER, grantAccess, { agentId: agent.id, label: "App" });
  await world.as(OWNER, saveAgent, { ...NAMED, agentId: agent.id });
  await expect(grant()).rejects.toThrow("faces staff");
  await world.as(OWNER, saveAgent, { ...NAMED, agentId: agent.id, faces: "staff" });
  expect(await grant()).toMatch(/^grant_/);
});

it("a rule's conditions are saved, and zero is not taken for the default", async () => {
  await world.as(OWNER, addLimit, { amount: "500", currency: "usd", period: "day" });
  await world.as(OWNER, saveRule, { currency: "usd", byRuleUpTo: "50", maxAgeDays: "5", maxEarlierRefunds: "0" });
  const old = await world.pay(4000, { email: "john@sample.example" });
  world.now += 6 * DAY_MS;
  const jane = { email: "jane@sample.example" };
  const statuses = [];
  for (const payment of [old, await world.pay(2000, jane), await world.pay(3000, jane)])
    statuses.push((await world.request(payment, 100)).status);
  expect(statuses).toEqual(["awaiting_approval", "approved", "awaiting_approval"]);
});
