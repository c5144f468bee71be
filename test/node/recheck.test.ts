import { beforeEach, expect, test } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { getOverview } from "../../src/features/reports/operations/reports.ts";
import { sweep } from "../../src/worker/cron.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { CLIP_KEY, OWNER, World } from "../support/world.ts";

let world: World;
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
});

async function sweepAfter(ms: number) {
  world.now += ms;
  await sweep(world.services);
  await world.drain();
}

test.each([
  [6, "test"],
  [6, "live"],
  [179, "live"],
])("a refund made in Clip's dashboard after %i days reaches the payment and the statement (%s)", async (days, mode) => {
  if (mode === "live") await world.useLiveClip();
  const paymentId = await world.payWithClip(50_000);
  await sweepAfter(days * DAY_MS);
  world.clip.refundOutside(paymentId, 20_000);
  await sweepAfter(6 * HOUR_MS);

  expect(await world.as(OWNER, getPayment, { paymentId })).toMatchObject({ refundableMinor: 30_000 });
  const { statements, jobs } = await world.as(OWNER, getOverview);
  expect(statements).toMatchObject([{ lines: { elsewhere: { amountMinor: 20_000 } } }]);
  expect(jobs).toContainEqual(expect.objectContaining({ kind: "recheck", to: world.now, dueAt: null }));
});

test("it reads lists every six hours, writes nothing unchanged, adds no payment, and ends with the refund window", async () => {
  for (let made = 0; made < 5; made++) await world.payWithClip();
  world.clip.createPayment(CLIP_KEY, { amountMinor: 100 });
  const before = await world.sql("select * from payments");
  const callsAfter = async (ms: number) => {
    const { length } = world.clip.calls;
    await sweepAfter(ms);
    return world.clip.calls.length - length;
  };
  expect([1, 2]).toContain(await callsAfter(MINUTE_MS));
  expect(await callsAfter(6 * HOUR_MS - 1)).toBe(0);
  expect([1, 2]).toContain(await callsAfter(1));
  expect(await world.sql("select * from payments")).toEqual(before);
  expect(await callsAfter(185 * DAY_MS)).toBe(0);
});
