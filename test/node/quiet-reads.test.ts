/** A refund's read of its payment, when the refund itself takes no step. */
import { expect, it } from "vitest";
import { MINUTE_MS } from "../../src/core/time/calendar.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { lookNow, readProvider, tell } from "../../src/features/refunds/provider-reads.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, World } from "../support/world.ts";

it("is journaled only if it brings news, and its time is noted either way", async () => {
  const world = await new World(new SqliteDatabase()).setUp();
  const paymentId = await world.payWithClip(50_000);
  const { id } = await world.request(paymentId, 2500);
  await world.approve(id);
  const batchesOfOneLook = async () => {
    world.now += MINUTE_MS;
    const before = await world.journal().position();
    expect(await lookNow(world.services, id)).toBe(true);
    const lastRead = await world.sql("select max(read_at, coalesce(checked_at, 0)) as at from payments");
    expect(lastRead).toEqual([{ at: world.now }]);
    return (await world.journal().position()) - before;
  };
  expect(await batchesOfOneLook()).toBe(0);

  world.clip.refundOutside(paymentId, 20_000);
  expect(await batchesOfOneLook()).toBe(1);
  expect(await world.as(OWNER, getPayment, { paymentId })).toMatchObject({ refundableMinor: 27_500 });
  expect(await batchesOfOneLook()).toBe(0);
});

it("is made again if it was slow, and contradicts a later one that found nothing new", async () => {
  const world = await new World(new SqliteDatabase()).setUp();
  world.stripe.webhookMode = "drop";
  const paymentId = await world.pay(10_000);
  const { id } = await world.request(paymentId, 2500);
  await world.approve(id);
  const direct = world.stripe.refundOutside(paymentId, 9000);
  world.stripe.setRefundStatus(direct.id, "failed");
  world.now += MINUTE_MS;
  await lookNow(world.services, id);

  // The slow read's answer is from before the direct refund failed.
  const { providerRead } = await tell(world.services, id, { type: "wake", mayHaveNews: true, onlyLooks: true });
  const { observation } = await readProvider(world.services, id, providerRead);
  observation.snapshot.refunds[0].state = "pending";
  observation.snapshot.refundedMinor = 9000;
  const readAt = ++world.now;
  world.now += 1000;
  await lookNow(world.services, id);

  const late = await tell(world.services, id, { type: "observe", version: providerRead.version, readAt, observation });
  expect([late.task, late.refund.status]).toEqual(["wake_again", "approved"]);
  expect((await world.as(OWNER, getPayment, { paymentId })).outsideRefunds).toMatchObject([{ status: "failed" }]);
});
