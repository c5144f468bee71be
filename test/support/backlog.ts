/** Approvals held by an hour's pause, and released at once on a provider with Stripe's rate limit, on a virtual clock. */
import { HOUR_MS } from "../../src/core/time/calendar.ts";
import { pause, unpause } from "../../src/features/review/operations/pause.ts";
import { BatchingWorld } from "./batching.ts";
import { SqliteDatabase } from "./sqlite.ts";
import { OWNER } from "./world.ts";

const STEP_MS = 100;
const GIVE_UP_MS = 900_000;

/** With `sweepAfterMs` the minute's sweep comes that long after the release, and wakes what still waits. */
export async function drainBacklog(count: number, { sweepAfterMs, latencyMs = () => 300 }) {
  const world = await new BatchingWorld(new SqliteDatabase()).setUp();
  await world.as(OWNER, pause);
  const refunds = [];
  while (refunds.length < count) refunds.push(await world.approved());
  world.now += HOUR_MS - sweepAfterMs;
  await world.drain();

  const calls = [];
  const serve = world.stripe.fetch;
  world.stripe.fetch = async (url, init) => {
    const response = await serve(url, init);
    calls.push({ second: Math.floor(world.now / 1000), status: response.status });
    return response;
  };
  world.stripe.ratePerSecond = 25;
  Object.assign(world, { latencyMs, hopMs: 15, addsConsumers: true });
  const startedAt = world.now;
  const work = [world.as(OWNER, unpause)];
  const succeeded = async () => (await world.sql("select count(*) as n from refunds where status = 'succeeded'"))[0].n;
  while ((await succeeded()) < count && world.now - startedAt < GIVE_UP_MS) {
    await world.run(STEP_MS);
    await world.stripe.tick();
    work.push(...world.webhooks.splice(0).map((webhook) => world.deliverWebhook(webhook)));
  }
  const perSecond = (1000 * (await succeeded())) / (world.now - startedAt);
  await Promise.all([world.run(5000), ...work]);

  return {
    perSecond,
    paidOnce: refunds.filter(({ payment }) => world.paidOut(payment).join() === "2500").length,
    calls: calls.length,
    refused: calls.filter(({ status }) => status === 429).length,
    busiestSecond: Math.max(...[...Map.groupBy(calls, ({ second }) => second).values()].map(({ length }) => length)),
    deadLetters: world.logs.filter(({ event }) => event === "message.dead").length,
  };
}
