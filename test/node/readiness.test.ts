import { beforeEach, describe, expect, it } from "vitest";
import { HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { webhookState } from "../../src/features/payments/health.ts";
import { importHistory } from "../../src/features/payments/operations/imports.ts";
import { findConnection } from "../../src/features/payments/queries/connections.ts";
import { getReadiness } from "../../src/features/workspaces/operations/readiness.ts";
import { sweepJobs } from "../../src/worker/jobs.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { CLIP_CONNECTION, OWNER, STRIPE_CONNECTION, STRIPE_KEY, WORKSPACE_ID, World } from "../support/world.ts";

let world: World;
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
});

describe("a workspace is ready exactly when a refund can go through", () => {
  const SECOND = "second@sample.example";
  const rule = (fields) => {
    const usd = { byRuleUpToMinor: null, twoApproversAboveMinor: null, refuseAboveMinor: null, ...fields };
    return `update workspaces set rules = '${JSON.stringify({ usd })}'`;
  };
  const key = (agent) =>
    `insert into credentials (id, agent_id, label, created_at) values ('${agent}', '${agent}', 'Key', 0)`;
  const limit = (amount, agent = "null") =>
    `insert into limits values ('${WORKSPACE_ID}', 'lim', 'usd', 'day', ${amount}, null, ${agent})`;
  const member = (role, ceilings = "{}") =>
    `insert into members values ('${WORKSPACE_ID}', '${SECOND}', '${role}', '${ceilings}')`;
  const ALWAYS_TWO = rule({ twoApproversAboveMinor: 0 });
  const readiness = () => world.as(OWNER, getReadiness);
  const needs = async () => [...new Set((await readiness()).gaps.map(({ need }) => need))];

  // A sole owner, one agent, one connection in one currency.
  beforeEach(async () => {
    await world.sql("delete from connections where id = ?", CLIP_CONNECTION);
    await world.sql("delete from agents where id in ('agt_1', 'agt_2')");
    await world.sql(`update connections set currencies = '["usd"]'`);
    await world.sql(key("agt_0"));
  });

  async function isACentPaid(payment) {
    const refund = await world.request(payment, 1).catch(() => null);
    if (refund) for (const email of [OWNER, SECOND]) await world.approve(refund.id, email).catch(() => {});
    await world.drain();
    return world.paidOut(payment).length === 1;
  }

  it.each([
    ["a sole owner, with no limit and no webhook", [], []],
    ["a disabled agent", ["update agents set disabled = 1"], ["agent"]],
    ["an agent on no connection", ["update agents set connection_ids = '[]'"], ["agent"]],
    ["a missing secret", ["update connections set secret_name = 'PROVIDER_GONE'"], ["connection"]],
    ["a limit of nothing", [limit(0)], ["limits"]],
    ["a limit of a cent", [limit(1)], []],
    ["another agent's limit of nothing", [limit(0, "'agt_other'")], []],
    ["a rule that refuses everything", [rule({ refuseAboveMinor: 0 })], ["rules"]],
    ["two approvers for everything, and one person", [ALWAYS_TWO], ["approvers"]],
    ["two approvers, and a viewer", [ALWAYS_TWO, member("viewer")], ["approvers"]],
    ["two approvers, and one for yen", [ALWAYS_TWO, member("approver", '{"jpy":500}')], ["approvers"]],
    ["two approvers, and two people", [ALWAYS_TWO, member("approver")], []],
    ["two approvers for large amounts, and one person", [rule({ twoApproversAboveMinor: 5000 })], []],
    ["a pause", [`update workspaces set paused_by = '${OWNER}'`], ["sending"]],
    [
      "several things missing",
      [limit(0), ALWAYS_TWO, "update agents set disabled = 1"],
      ["agent", "limits", "approvers"],
    ],
  ])("with %s", async (_case, changes, missing) => {
    const payment = await world.pay();
    for (const change of changes) await world.sql(change);
    expect(await needs()).toEqual(missing);
    expect(await isACentPaid(payment)).toBe(missing.length === 0);
  });

  it("not while the deployment is paused, the key cannot send, or the agent's key has expired", async () => {
    await world.pay();
    world.vars.SENDS_PAUSED = "true";
    await world.sql(`update connections set missing_permissions = '["Sending refunds"]'`);
    await world.sql("update credentials set expires_at = ?", world.now);
    expect(await needs()).toEqual(["connection", "agent", "sending"]);
  });

  it("a recorded-only connection needs a payment, or a recorder with a key", async () => {
    expect(await needs()).toEqual(["payments"]);
    await world.sql(key("agt_recorder"));
    expect(await needs()).toEqual([]);
    await world.sql("update credentials set revoked_at = 1 where id = 'agt_recorder'");
    expect(await needs()).toEqual(["payments"]);
    await world.sql("update connections set scope = 'account'");
    expect(await needs()).toEqual(["history"]);
    await world.as(OWNER, importHistory, { connectionId: STRIPE_CONNECTION, from: "2027-01-01" });
    expect((await readiness()).gaps).toEqual([{ need: "history", words: expect.stringContaining("being imported") }]);
    await world.drain();
    expect(await needs()).toEqual([]);
  });

  it("room in one currency is no use with payments only in another", async () => {
    await world.sql(`update connections set currencies = '["usd","jpy"]'`);
    await world.sql(limit(0));
    await world.pay();
    expect(await needs()).toEqual(["limits"]);
    await world.pay(500, { currency: "jpy" });
    expect(await needs()).toEqual([]);
  });

  it("and it names the currencies whose larger refunds lack a second approver", async () => {
    await world.sql(rule({ twoApproversAboveMinor: 5000 }));
    await world.sql(member("approver", '{"usd":5000}'));
    expect((await readiness()).lackingSecondApprover).toEqual(["usd"]);
    await world.sql(`update members set ceilings = '{"usd":5001}'`);
    expect((await readiness()).lackingSecondApprover).toEqual([]);
  });
});

describe("a webhook's refusals", () => {
  const SIGNED_BY_ANOTHER = { "stripe-signature": `t=1,v1=${"0".repeat(64)}` };
  const state = async () => webhookState(await world.services.ledger.run(findConnection(STRIPE_CONNECTION)));
  const post = (headers) =>
    expect(world.deliverWebhook({ url: STRIPE_CONNECTION, body: "{}", headers })).rejects.toThrow("does not match");

  /** Stripe's own event, a second later. */
  async function event() {
    world.now += 1000;
    world.stripe.createPayment(STRIPE_KEY, { amount: 100, currency: "usd" });
    await world.stripe.tick();
    for (const webhook of world.webhooks.splice(0)) await world.deliverWebhook(webhook).catch(() => {});
  }

  it.each(["whsec_wrong", ""])("show while the secret is %j, until an event verifies", async (secret) => {
    world.vars.PROVIDER_STRIPE_WEBHOOK = secret;
    await event();
    expect(await state()).toBe("refused");
    world.vars.PROVIDER_STRIPE_WEBHOOK = "whsec_world";
    await event();
    expect(await state()).toBe("working");
  });

  it("leave out a post that bears no signature", async () => {
    await post({});
    expect(await state()).toBe("unproven");
  });

  it("only question a working webhook, and are written once a minute", async () => {
    await event();
    const changes = async () => (await world.sql("select total_changes() as rows"))[0].rows;
    const before = await changes();
    world.now += 1000;
    await Promise.all([post(SIGNED_BY_ANOTHER), post(SIGNED_BY_ANOTHER)]);
    expect(await state()).toBe("questioned");
    for (let round = 0; round < 20; round++) {
      await event();
      await post(SIGNED_BY_ANOTHER);
    }
    expect(await state()).toBe("working");
    expect((await changes()) - before).toBe(2);
  });

  it.each([
    ["whsec_changed", "refused"],
    ["whsec_world", "unproven"],
  ])("once a sync finds missed news, with the secret %s, it is %s", async (secret, expected) => {
    async function syncFor(hours) {
      for (const end = world.now + hours * HOUR_MS; world.now < end; world.now += 10 * MINUTE_MS) {
        await sweepJobs(world.services);
        await world.drain();
      }
    }
    await world.coverWholeAccounts();
    await post(SIGNED_BY_ANOTHER);
    await event();
    await syncFor(3);
    world.vars.PROVIDER_STRIPE_WEBHOOK = secret;
    if (secret === "whsec_world") world.stripe.webhookMode = "drop";
    await event();
    await syncFor(2);
    expect(await state()).toBe(expected);
  });
});
