/** Approvals that all fall due at once, under Stripe's rate limits and its usual delays, on a virtual clock. */

import { HOUR_MS } from "../../src/core/time/calendar.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { confirmBulk, draftBulk } from "../../src/features/review/operations/bulk.ts";
import { pause, unpause } from "../../src/features/review/operations/pause.ts";
import { addLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { seededRandom } from "../simulation/chaotic-world.ts";
import { BatchingWorld } from "./batching.ts";
import { SqliteDatabase } from "./sqlite.ts";
import { OWNER } from "./world.ts";

const STEP_MS = 100;
const GIVE_UP_MS = 900_000;
const LIVE_KEY = "sk_live_world";

export const stripeLatencyMs = (_url, init) => (init.method === "POST" ? 1200 : 230);

async function worldIn(mode: "live" | "test") {
  const world = await new BatchingWorld(new SqliteDatabase()).setUp();
  await world.as(OWNER, addLimit, { amountMinor: 5_000_000, currency: "usd", period: "day" });
  if (mode === "live") await world.useLiveStripe(LIVE_KEY);
  return world;
}

async function pay(world: BatchingWorld, more) {
  const terms = { amount: 10_000, currency: "usd", ...more };
  const { paymentIntentId } = world.stripe.createPayment(world.vars.PROVIDER_STRIPE, terms);
  await world.as("agt_recorder", recordPayment, { providerPaymentId: paymentIntentId });
  return paymentIntentId;
}

/** An automatic approval's order has a second payment, which is read again before the send. */
async function requestOne(world: BatchingWorld, number: number, { isAutomatic, hasSavedCustomers, inBulk }) {
  const customer = hasSavedCustomers ? { email: `sample-${number}@customer.example` } : undefined;
  const order = { metadata: { order_id: `A-${number}` }, customer };
  if (isAutomatic) await pay(world, { ...order, amount: 500 });
  const payment = await pay(world, order);
  const { id, status } = await world.request(payment, 2500);
  if (isAutomatic && status !== "approved") throw new Error("The rule did not approve");
  if (!isAutomatic && !inBulk) await world.approve(id);
  return payment;
}

/**
 * With `sweepAfterMs` the minute's sweep comes that long after the release, and wakes what still waits. With `wasPaused`
 * they are released by Resume after an hour, and with `inBulk` by one bulk approval. With neither, each approval's own
 * message is in the queue.
 */
export async function drainBacklog(count: number, { sweepAfterMs, latencyMs = stripeLatencyMs, ...scenario }) {
  const { mode = "live", inBulk = false, wasPaused = !inBulk, isAutomatic = false, addsConsumers = true } = scenario;
  const world = await worldIn(mode);
  if (isAutomatic) await world.as(OWNER, saveRule, { currency: "usd", byRuleUpToMinor: 5000 });
  if (wasPaused) await world.as(OWNER, pause);
  else world.now += HOUR_MS - sweepAfterMs;
  // The payments' own webhooks are long past by the time that they are refunded.
  world.stripe.webhookMode = "drop";
  const payments = [];
  while (payments.length < count) payments.push(await requestOne(world, payments.length, scenario));
  if (wasPaused) world.now += HOUR_MS - sweepAfterMs;
  if (wasPaused || inBulk) await world.drain();
  const bulk = inBulk && (await world.as(OWNER, draftBulk, { verb: "approve", all: true }));

  const calls = [];
  const serve = world.stripe.fetch;
  world.stripe.fetch = async (url, init) => {
    const response = await serve(url, init);
    calls.push({ second: Math.floor(world.now / 1000), status: response.status });
    return response;
  };
  Object.assign(world.stripe, { ratePerSecond: 25, webhookMode: "normal" });
  const random = seededRandom(1);
  Object.assign(world, { latencyMs, hopMs: () => 15 + 25 * random(), addsConsumers });
  const startedAt = world.now;
  const work = wasPaused ? [world.as(OWNER, unpause)] : [];
  if (bulk) work.push(world.as(OWNER, confirmBulk, { id: bulk.id }));
  const succeeded = async () => (await world.sql("select count(*) as n from refunds where status = 'succeeded'"))[0].n;
  while ((await succeeded()) < count && world.now - startedAt < GIVE_UP_MS) {
    await world.run(STEP_MS);
    await world.stripe.tick();
    work.push(...world.webhooks.splice(0).map((webhook) => world.deliverWebhook(webhook)));
  }
  const perSecond = (1000 * (await succeeded())) / (world.now - startedAt);
  // A webhook's signature is checked in real time, so on a busy machine it can begin its waits late.
  let isAnswered = false;
  const answers = Promise.all(work).finally(() => (isAnswered = true));
  do await world.run(5000);
  while (!isAnswered);
  await answers;

  return {
    perSecond,
    paidOnce: payments.filter((payment) => world.paidOut(payment).join() === "2500").length,
    calls: calls.length,
    refused: calls.filter(({ status }) => status === 429).length,
    busiestSecond: Math.max(...[...Map.groupBy(calls, ({ second }) => second).values()].map(({ length }) => length)),
    deadLetters: world.logs.filter(({ event }) => event === "message.dead").length,
  };
}
