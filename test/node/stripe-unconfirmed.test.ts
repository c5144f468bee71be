/** The adapter is right whichever way Stripe settles what its documents leave open. */
import { expect, test } from "vitest";
import { DAY_MS } from "../../src/core/time/calendar.ts";
import { openAccount } from "../../src/providers/stripe/adapter.ts";
import { StripeStandIn } from "../../src/sandbox/stripe/stand-in.ts";

const KEY = "rk_test_sample";
const CONNECTION = { mode: "test", accountId: "acct_1", platformAccountId: null, orderIdKey: "order_id" };

function setUp(unconfirmed, payment = {}, lacks = []) {
  const standIn = new StripeStandIn();
  standIn.addKey(KEY, "acct_1", { lacks });
  Object.assign(standIn.unconfirmed, unconfirmed);
  const outside = { settings: { optional: () => null }, fetch: standIn.fetch, now: Date.now };
  const provider = openAccount(CONNECTION, KEY, outside);
  const ids = standIn.createPayment(KEY, { amount: 5000, currency: "usd", ...payment });
  return {
    standIn,
    provider,
    id: ids.chargeId,
    read: () => provider.readPayment(ids.chargeId, { signals: true }),
    send: async () => (await provider.send({ id: "rf_1", amountMinor: 100, submitted: {}, sending: {} }, ids)).outcome,
  };
}

test.each([true, false])("a fraud warning is read, or its permission is named as missing (%s)", async (needsOwn) => {
  const it = setUp({ fraudWarningsNeedOwnPermission: needsOwn }, {}, ["Early Fraud Warnings"]);
  it.standIn.signals.warnOfFraud(it.id);
  expect([(await it.read()).signals, await it.provider.findMissingPermissions()]).toEqual(
    needsOwn ? [[], ["Early Fraud Warnings"]] : [[{ code: "fraud_warning" }], []],
  );
});

test.each([true, false])("a closed review is no signal, whether or not the charge names it (%s)", async (stays) => {
  const { standIn, id, read } = setUp({ closedReviewStaysOnCharge: stays });
  standIn.signals.openReview(id);
  expect((await read()).signals).toEqual([{ code: "fraud_review" }]);
  standIn.signals.closeReview(id);
  expect((await read()).signals).toEqual([]);
  expect(standIn.counts["GET /v1/reviews/:id"]).toBe(stays ? 2 : 1);
});

test.each([true, false])("a destination charge's own transfer is no signal (%s)", async (hasGroup) => {
  const { standIn, read } = setUp({ destinationChargesHaveGroup: hasGroup }, { destination: "acct_2" });
  expect((await read()).signals).toEqual([]);
  expect("GET /v1/transfers" in standIn.counts).toBe(hasGroup);
});

test.each([
  [true, "created"],
  [false, "refused"],
])("a boleto payment is not offered for refund, whatever Stripe would do (%s)", async (refundsBoleto, outcome) => {
  const { read, send } = setUp({ refundsBoleto }, { method: "boleto" });
  expect([(await read()).obstacle, await send()]).toEqual(["cash_voucher", outcome]);
});

test.each([
  [730, "created"],
  [180, "refused"],
])("Stripe has the last word on a late Bancontact refund (%i days)", async (bancontactDays, outcome) => {
  const { read, send } = setUp({ bancontactDays }, { method: "bancontact", created: Date.now() - 200 * DAY_MS });
  expect([(await read()).obstacle, await send()]).toEqual([null, outcome]);
});
