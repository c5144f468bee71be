/** What one Stripe refund costs in D1 trips and calls, with every caller's authentication. Nothing is timed. */
import { beforeEach, expect, it } from "vitest";
import { sha256Hex } from "../../src/core/ids.ts";
import { DAY_MS } from "../../src/core/time/calendar.ts";
import { agentForKey } from "../../src/features/auth/api-keys.ts";
import { requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { insertCredential } from "../../src/platform/database/policy.ts";
import { sweep } from "../../src/worker/cron.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { AGENTS, World } from "../support/world.ts";

const KEY = "rg_test_hops";
const NO_LIMIT = { limit: async () => ({ success: true }) };

let world: World;
let paymentId: string;
let hops: { trips: number; objectCalls: number; journalCalls: number };

const counting = (target, unit) =>
  new Proxy(target, {
    get:
      (_target, method) =>
      (...values) => {
        hops[unit]++;
        return target[method](...values);
      },
  });

beforeEach(async () => {
  const database = new SqliteDatabase();
  world = await new World(database).setUp();
  hops = { trips: 0, objectCalls: 0, journalCalls: 0 };
  world.services = {
    ...world.servicesOn({ prepare: database.prepare, batch: counting(database, "trips").batch }),
    refundObject: (id) => counting(world.objectFor(id), "objectCalls"),
    journal: () => counting(world.journal(), "journalCalls"),
  };
  await world.services.ledger.run(
    insertCredential({ id: sha256Hex(KEY), agentId: AGENTS[0], label: "", epoch: 0, createdAt: world.now }),
  );
  // An earlier refund takes what is paid once for many: opening the journal, and noting that the key and
  // the webhook are in use.
  await agentForKey(world.services, NO_LIMIT, KEY);
  await world.approved();
  await world.pass(2000);
  await world.sql("update refunds set due_at = null");
  // A payment with nothing to tell it by costs its review page one more trip, for lookalikes.
  paymentId = await world.pay(10_000, { metadata: { order_id: "sample-1" } });
  await world.pass(2000);
  hops = { trips: 0, objectCalls: 0, journalCalls: 0 };
});

async function request() {
  const agent = await agentForKey(world.services, NO_LIMIT, KEY);
  return requestRefund(world.services, agent, { paymentId, amountMinor: 2500, requestKey: "hops" });
}

/** The sweep runs every minute for all refunds together, so only the work that it hands out is this refund's. */
async function watchToTheEnd(id) {
  for (let watches = 0; ; watches++) {
    const [{ due_at: dueAt }] = await world.sql("select due_at from refunds where id = ?", id);
    if (dueAt === null) return watches;
    world.now = Math.max(world.now + 60_000, dueAt);
    const before = { ...hops };
    await sweep(world.services);
    hops = before;
    await world.drain();
  }
}

it("a new request takes at most 3 trips", async () => {
  expect(await request()).toMatchObject({ status: "awaiting_approval" });
  expect(hops.trips).toBeLessThanOrEqual(3);
  expect(hops).toMatchObject({ objectCalls: 1, journalCalls: 1 });
});

it("a request, its review, approval, send, webhook and watches take at most 18 trips and 6 calls", async () => {
  const startedAt = world.now;
  let webhooks = 0;
  const deliver = world.deliverWebhook.bind(world);
  world.deliverWebhook = (webhook) => {
    webhooks++;
    return deliver(webhook);
  };
  const { id } = await request();
  await world.approve(id);
  await world.pass(2000);
  const watches = await watchToTheEnd(id);
  const whole = { ...hops };

  expect(await world.status(id)).toBe("succeeded");
  expect(world.paidOut(paymentId)).toEqual([2500]);
  expect(webhooks).toBeGreaterThan(0);
  expect(watches).toBeGreaterThan(1);
  expect(world.now - startedAt).toBeGreaterThan(29 * DAY_MS);
  expect(whole.trips).toBeLessThanOrEqual(18);
  expect(whole.objectCalls).toBeLessThanOrEqual(6);
  expect(whole.journalCalls).toBe(4);
});
