import { beforeEach, expect, it } from "vitest";
import { uncoveredAgents } from "../../src/core/policy/gaps.ts";
import { DAY_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { getAudit } from "../../src/features/reports/operations/audit.ts";
import { previewAgentChange } from "../../src/features/workspaces/operations/agent-preview.ts";
import { addAgent, grantAccess, saveAgent, setAgentDisabled } from "../../src/features/workspaces/operations/agents.ts";
import { showNewKey } from "../../src/features/workspaces/operations/keys.ts";
import { addLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { AGENTS, OWNER, STRIPE_CONNECTION, World } from "../support/world.ts";

const NAMED = { name: "Chat", connectionIds: [STRIPE_CONNECTION] };
let world: World;
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
});

it("an agent's maker must say who talks to it, and a recorder's need not", async () => {
  await expect(world.as(OWNER, addAgent, { ...NAMED, kind: "agent" })).rejects.toThrow("who talks to");
  for (const faces of [undefined, "customers"]) {
    const made = await world.as(OWNER, addAgent, { ...NAMED, name: `Backend ${faces}`, kind: "recorder", faces });
    expect((await world.as(OWNER, showNewKey, made)).agent.faces).toBe("staff");
  }
});

it("an OAuth app can act only as an internal agent", async () => {
  const { agentId } = await world.as(OWNER, addAgent, { ...NAMED, kind: "agent", faces: "customers" });
  const grant = () => world.as(OWNER, grantAccess, { agentId, label: "App" });
  await world.as(OWNER, saveAgent, { ...NAMED, agentId });
  await expect(grant()).rejects.toThrow("an internal agent");
  await world.as(OWNER, saveAgent, { ...NAMED, agentId, faces: "staff" });
  expect(await grant()).toMatch(/^grant_/);
});

it("a rule's conditions are saved, and zero is not taken for the default", async () => {
  await world.as(OWNER, addLimit, { amountMinor: 50_000, currency: "usd", period: "day" });
  await world.as(OWNER, saveRule, { currency: "usd", byRuleUpToMinor: 5000, maxAgeDays: 5, maxEarlierRefunds: 0 });
  const old = await world.pay(4000, { email: "john@sample.example" });
  world.now += 6 * DAY_MS;
  const jane = { email: "jane@sample.example" };
  const statuses = [];
  for (const payment of [old, await world.pay(2000, jane), await world.pay(3000, jane)])
    statuses.push((await world.request(payment, 100)).status);
  expect(statuses).toEqual(["awaiting_approval", "approved", "awaiting_approval"]);
});

it("a ticket shows its key for five minutes, and sending the form again does not renew it", async () => {
  const form = { ...NAMED, kind: "recorder", once: "one drawing" };
  const made = await world.as(OWNER, addAgent, form);
  world.now += 5 * MINUTE_MS - 1;
  expect((await world.as(OWNER, showNewKey, made)).key).toMatch(/^rg_test_/);
  world.now += 1;
  expect(await world.as(OWNER, showNewKey, await world.as(OWNER, addAgent, form))).toBeNull();
});

it("new names are unique whatever their case and spaces, and agents that already share one can be saved", async () => {
  await world.sql("update agents set name = 'Help Desk' where id in (?, ?)", AGENTS[0], AGENTS[1]);
  const taken = { ...NAMED, name: " helpdesk" };
  await expect(world.as(OWNER, addAgent, { ...taken, kind: "recorder" })).rejects.toThrow('called "Help Desk"');
  await expect(world.as(OWNER, saveAgent, { ...taken, agentId: AGENTS[2] })).rejects.toThrow("is taken");
  await world.as(OWNER, saveAgent, { ...NAMED, name: "Help Desk", agentId: AGENTS[0] });
  expect((await world.as(OWNER, getAudit, {})).entries).toMatchObject([
    { action: "Changed the agent Help Desk", subject: { kind: "agent", id: "agt_0" } },
  ]);
});

it("a save that changes nothing commits nothing", async () => {
  const saveAll = async () => {
    await world.as(OWNER, addLimit, { amountMinor: 500, currency: "usd", period: "day" });
    await world.as(OWNER, saveRule, { currency: "usd", byRuleUpToMinor: 500 });
    await world.as(OWNER, saveAgent, { ...NAMED, agentId: AGENTS[0] });
    await world.as(OWNER, setAgentDisabled, { agentId: AGENTS[1], disabled: true });
    await world.as(OWNER, saveMember, { email: "first@sample.example", role: "approver", ceilings: { usd: 500 } });
    return [await world.sql("select * from ledger_head"), await world.sql("select action from audit")];
  };
  const first = await saveAll();
  expect(first[1]).toHaveLength(5);
  expect(await saveAll()).toEqual(first);
});

it("a rule is idle exactly where an enabled agent can request the currency and no limit covers it", () => {
  const [shop, stall] = ["shop", "stall"].map((id) => ({ id, currencies: ["usd"] }));
  const connections = [shop, stall, { id: "abroad", currencies: ["mxn"] }];
  const agent = (id, connectionIds, more = {}) => ({ id, connectionIds, kind: "agent", disabled: false, ...more });
  const agents = [
    agent("own limit", ["stall"]),
    agent("connection's limit", ["shop"]),
    agent("partly", ["shop", "stall"]),
    agent("bare", ["stall", "abroad"]),
    agent("other currency", ["abroad"]),
    agent("disabled", ["stall"], { disabled: true }),
    agent("recorder", ["stall"], { kind: "recorder" }),
  ];
  const limits = [
    { currency: "usd", agentId: "own limit", connectionId: null },
    { currency: "usd", agentId: null, connectionId: "shop" },
    { currency: "mxn", agentId: null, connectionId: null },
  ];
  expect(uncoveredAgents("usd", agents, connections, limits).map(({ agent, only }) => [agent.id, only])).toEqual([
    ["partly", [stall]],
    ["bare", null],
  ]);
});

it("making an agent customer-facing warns of its keys and its apps, while it has any that work", async () => {
  const { agentId } = await world.as(OWNER, addAgent, { ...NAMED, kind: "agent", faces: "staff", expiresInDays: 1 });
  const warning = async () =>
    (await world.as(OWNER, previewAgentChange, { ...NAMED, agentId, faces: "customers" }))?.effects.join(" ");
  expect(await warning()).toMatch(/^Calls with this agent's 1 key will be refused, unless your code names a customer/);
  world.now += DAY_MS;
  expect(await warning()).toBeUndefined();
  await world.as(OWNER, grantAccess, { agentId, label: "Desktop" });
  expect(await warning()).toMatch(/^1 OAuth app connected to this agent will stop working[^.]*\. Making/);
});
