import { beforeEach, expect, it } from "vitest";
import { MAX_HISTORY_PAYMENTS } from "../../src/core/payment/customer-history.ts";
import { DAY_MS } from "../../src/core/time/calendar.ts";
import { getCustomerHistory } from "../../src/features/payments/operations/customer-history.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { getReview, rejectRefund } from "../../src/features/review/operations/review.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, World } from "../support/world.ts";

const JANE = { email: "jane@sample.example" };
const NONE = { count: 0, amountMinor: 0 };
let world: World;
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
});
const historyFor = async ({ id }) => (await world.as(OWNER, getReview, { id })).customerHistory;

it("totals a customer's year for each currency, and nobody else's", async () => {
  const old = await world.pay(7000, JANE);
  world.now += 366 * DAY_MS;
  await world.approve((await world.request(old, 700)).id);
  await world.drain();
  const [first, yen] = [await world.pay(5000, JANE), await world.pay(900, { ...JANE, currency: "jpy" })];
  world.stripe.refundOutside(first, 1100);
  world.stripe.dispute(yen, { refundable: true });
  for (const providerPaymentId of [first, yen]) await world.as("agt_recorder", recordPayment, { providerPaymentId });
  await world.drain();
  await world.as(OWNER, rejectRefund, { id: (await world.request(first, 300)).id });
  await world.request(await world.pay(8000, { email: "john@sample.example" }), 800);

  const refund = await world.request(await world.pay(2000, { email: "JANE@sample.example" }), 200);
  const history = await historyFor(refund);
  const oneYenPayment = { count: 1, amountMinor: 900 };
  expect(history.totals).toEqual([
    { currency: "jpy", paid: oneYenPayment, refunded: NONE, open: NONE, rejected: NONE, disputed: oneYenPayment },
    {
      currency: "usd",
      paid: { count: 2, amountMinor: 7000 },
      refunded: { count: 2, amountMinor: 1800 },
      open: { count: 1, amountMinor: 200 },
      rejected: { count: 1, amountMinor: 300 },
      disputed: NONE,
    },
  ]);
  const { paymentId } = refund;
  expect(await world.as(OWNER, getCustomerHistory, { paymentId })).toMatchObject({
    payment: { id: paymentId },
    history,
  });

  await world.addWorkspace("ws_other", "UTC");
  await expect(world.as(OWNER, getCustomerHistory, { paymentId }, world.services, "ws_other")).rejects.toThrow(
    "No such payment",
  );
});

it("says when payments were left out", async () => {
  const refund = await world.request(await world.pay(1000, JANE), 100);
  for (let count = 1; count < MAX_HISTORY_PAYMENTS; count++) await world.pay(1000 + count, JANE);
  expect((await historyFor(refund)).isCut).toBe(false);
  await world.pay(5000, JANE);
  expect(await historyFor(refund)).toMatchObject({
    isCut: true,
    totals: [{ paid: { count: MAX_HISTORY_PAYMENTS }, open: { count: 1 } }],
  });
});
