import { expect, it } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { sweepJobs } from "../../src/worker/jobs.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { STRIPE_KEY, World } from "../support/world.ts";

async function afterOneWebhook(scope) {
  const world = await new World(new SqliteDatabase()).setUp();
  await world.sql("update connections set scope = ? where provider = 'stripe'", scope);
  await world.startSyncs();
  const payment = await world.pay();
  await world.drain();
  world.services.sleep = async () => {};
  const callsSoFar = () => world.stripe.counts.total;
  async function readsIn(ms) {
    const [before, end] = [callsSoFar(), world.now + ms];
    while (world.now < end) {
      world.now += 5 * MINUTE_MS;
      await sweepJobs(world.services);
      await world.drain();
    }
    return callsSoFar() - before;
  }
  async function loseWebhooks() {
    await world.stripe.tick();
    expect(world.webhooks.splice(0)).not.toEqual([]);
  }
  return { world, payment, readsIn, loseWebhooks };
}

const pay = ({ stripe }) => stripe.createPayment(STRIPE_KEY, { amount: 900, currency: "usd" });

it("a silent month takes two reads an hour, after a first hour at the full pace", async () => {
  const { readsIn } = await afterOneWebhook("account");
  const reads = await readsIn(31 * DAY_MS);
  expect(reads).toBeGreaterThanOrEqual(31 * 24 * 2);
  expect(reads).toBeLessThan(1510);
});

it.each([
  ["account", 2, pay],
  ["recorded", 1, ({ stripe }, payment) => stripe.refundOutside(payment, 100)],
])("in scope %s, a missed webhook brings back ten minutes until another arrives", async (scope, each, happen) => {
  const { world, payment, readsIn, loseWebhooks } = await afterOneWebhook(scope);
  await readsIn(3 * HOUR_MS);
  happen(world, payment);
  await loseWebhooks();
  await readsIn(DAY_MS);
  expect(await readsIn(HOUR_MS)).toBe(6 * each);

  happen(world, payment);
  await world.drain();
  await readsIn(2 * HOUR_MS);
  expect(await readsIn(3 * HOUR_MS)).toBe(3 * each);
});
