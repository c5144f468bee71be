import { beforeEach, expect, test } from "vitest";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { providerEventOf } from "../../src/providers/stripe/webhooks.ts";
import { sweep } from "../../src/worker/cron.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { AGENTS, STRIPE_KEY, World } from "../support/world.ts";

let world: World;
let payment: string;
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
  payment = world.stripe.createPayment(STRIPE_KEY, { amount: 10_000, currency: "usd", captured: 0 }).paymentIntentId;
  world.stripe.capturePart(payment, 4000);
  await world.as("agt_recorder", recordPayment, { providerPaymentId: payment });
  await world.drain();
});

test.each(["webhook", "event log"])("a second capture raises what `full` refunds, by the %s", async (way) => {
  world.stripe.capturePart(payment, 3500);
  if (way === "event log") {
    await world.stripe.tick();
    world.webhooks.length = 0;
    await world.startSyncs();
    await sweep(world.services);
  }
  await world.drain();
  const { id } = await world.as(AGENTS[0], requestRefund, { paymentId: payment, full: true, requestKey: "all" });
  await world.approve(id);
  await world.drain();
  expect(world.paidOut(payment)).toEqual([7500]);
});

test("a refund as large as what is still on hold is not taken for its release", async () => {
  world.stripe.capturePart(payment, 3500);
  world.stripe.refundOutside(payment, 2500);
  await world.drain();
  await expect(world.request(payment, 5001)).rejects.toThrow("$50.00");
});

test("an update to a charge that is captured whole costs no read", () => {
  const object = { object: "charge", id: "ch_1", amount: 900, amount_captured: 900, captured: true };
  expect(providerEventOf({ type: "charge.updated", data: { object } })).toBeNull();
});
