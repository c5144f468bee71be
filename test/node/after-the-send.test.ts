import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS, isoTime } from "../../src/core/time/calendar.ts";
import { getRefund } from "../../src/features/refunds/operations/refunds.ts";
import { listAttention } from "../../src/features/review/operations/attention.ts";
import { acknowledgeRefund } from "../../src/features/review/operations/review.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { AGENTS, OWNER, World } from "../support/world.ts";

let world: World;
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
});

async function troubles() {
  await world.drain();
  const { attention } = await world.as(OWNER, listAttention);
  return Object.fromEntries(attention.map(({ trouble, count }) => [trouble, count]));
}

describe("a dispute", () => {
  it("is flagged once, even after the refund is no longer watched", async () => {
    const { id, payment } = await world.approved();
    await world.pass(60 * DAY_MS);
    world.stripe.dispute(payment);
    expect(await troubles()).toEqual({ disputed: 1 });

    await world.as(OWNER, acknowledgeRefund, { id });
    world.stripe.dispute(payment);
    expect(await troubles()).toEqual({});
  });

  it("that the approver knew of is flagged only when it becomes a chargeback", async () => {
    const payment = await world.pay();
    world.stripe.dispute(payment, { refundable: true });
    await world.drain();
    await world.approve((await world.request(payment, 2500)).id);
    expect([await troubles(), world.paidOut(payment)]).toEqual([{}, [2500]]);
    world.stripe.dispute(payment);
    expect(await troubles()).toEqual({ disputed: 1 });
  });

  it("gives way to the refund's failure", async () => {
    const { payment } = await world.approved(["requires_action"]);
    await world.drain();
    world.stripe.dispute(payment);
    expect(await troubles()).toEqual({ disputed: 1 });
    world.stripe.setRefundStatus(world.stripe.refundsOf(payment)[0].id, "failed");
    expect(await troubles()).toEqual({ failed: 1 });
  });
});

it("a refund that waits for the customer's bank details says so, with each deadline, until they answer", async () => {
  const { id, payment } = await world.approved(["requires_action"]);
  const nextStep = async () => (await world.as(AGENTS[0], getRefund, { id })).nextStep;
  expect(await troubles()).toEqual({ customer: 1 });
  expect(await nextStep()).toContain(`answer that e-mail by ${isoTime(world.now + 45 * DAY_MS)}`);

  const [made] = world.stripe.refundsOf(payment);
  world.now += DAY_MS;
  world.stripe.setRefundStatus(made.id, "requires_action");
  await world.drain();
  expect(await nextStep()).toContain(isoTime(world.now + 45 * DAY_MS));

  world.stripe.setRefundStatus(made.id, "pending");
  expect(await troubles()).toEqual({});
  expect(await nextStep()).not.toContain("e-mail");
});
