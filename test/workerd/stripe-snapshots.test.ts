import { beforeEach, describe, expect, it } from "vitest";
import { NON_REFUNDABLE_WORDS } from "../../src/core/payment/non-refundable.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { getReview } from "../../src/features/review/operations/review.ts";
import { newWorld } from "../support/workerd.ts";
import { AGENTS, OWNER, STRIPE_KEY, type World } from "../support/world.ts";

const EMAIL = "sample@example.com";

let world: World;
beforeEach(async () => {
  world = await newWorld();
});

const refundable = async (paymentId) => (await world.as(OWNER, getPayment, { paymentId })).refundableMinor;
const stored = async (id) => (await world.as(OWNER, getReview, { id })).refund;
const record = (providerPaymentId) => world.as("agt_recorder", recordPayment, { providerPaymentId });
const requestFull = (paymentId) => world.as(AGENTS[0], requestRefund, { paymentId, full: true, requestKey: "full" });
const notRefundable = (obstacle) => ({
  refusal: { code: "payment_not_refundable", detail: expect.stringContaining(NON_REFUNDABLE_WORDS[obstacle]) },
});
const hold = (releaseStyle) =>
  world.stripe.createPayment(STRIPE_KEY, { amount: 12_000, currency: "usd", captured: 0, releaseStyle })
    .paymentIntentId;

async function partlyCaptured(releaseStyle) {
  const payment = hold(releaseStyle);
  world.now += DAY_MS;
  world.stripe.capture(payment, 9000);
  world.now += HOUR_MS;
  await record(payment);
  return payment;
}

async function approved(payment, amountMinor) {
  const { id } = await world.request(payment, amountMinor);
  await world.approve(id);
  return id;
}

describe.each(["listed", "unlisted", "none"])("12000 held, with the release %s", (style) => {
  it("full pays all 9000 that was captured", async () => {
    const payment = await partlyCaptured(style);
    await world.approve((await requestFull(payment)).id);
    await world.pass(MINUTE_MS);
    expect(world.paidOut(payment)).toEqual([9000]);
  });

  it("a real refund of 3000 leaves 6000", async () => {
    const payment = await partlyCaptured(style);
    world.stripe.refundOutside(payment, 3000);
    await world.pass(MINUTE_MS);
    expect(await refundable(payment)).toBe(6000);
  });

  it("a canceled hold is not said to be open", async () => {
    const payment = hold(style);
    world.stripe.cancelHold(payment);
    await expect(record(payment)).rejects.toMatchObject(notRefundable("hold_released"));
  });
});

it.each([
  ["stripe_account", "marketplace_share"],
  ["oxxo", "cash_voucher"],
  ["interac_present", "in_person_only"],
  ["boleto", "cash_voucher"],
  ["konbini", "no_email"],
])("a payment by %s is refused as %s", async (method, obstacle) => {
  const payment = await world.pay(10_000, { method, created: world.now - 181 * DAY_MS });
  await expect(world.request(payment, 100)).rejects.toMatchObject(notRefundable(obstacle));
});

it("a bank debit is refunded", async () => {
  const payment = await world.pay(10_000, { method: "us_bank_account", email: EMAIL });
  const id = await approved(payment, 10_000);
  await world.pass(MINUTE_MS);
  expect(await world.status(id)).toBe("succeeded");
});

describe("a refusal that we do not list", () => {
  beforeEach(() => {
    world.stripe.webhookMode = "drop";
  });

  it.each(["refused_no_code", "refused_unlisted_code", "refused_unsaved"])("%s fails after one POST", async (fault) => {
    const { id, payment } = await world.approved([fault]);
    await world.pass(MINUTE_MS);
    expect(await world.status(id)).toBe("failed");
    expect(JSON.stringify(await world.as(OWNER, getReview, { id }))).toMatch(/cannot be reversed|cannot move funds/);
    await world.pass(DAY_MS);
    expect(world.posts()).toHaveLength(1);
    expect(await refundable(payment)).toBe(10_000);
  });

  it("is overruled by a lookup that finds the refund", async () => {
    const { id, payment } = await world.approved(["refused_after_commit"]);
    await world.pass(MINUTE_MS);
    expect(await world.status(id)).toBe("succeeded");
    expect(world.paidOut(payment)).toEqual([2500]);
  });

  it("is watched afterwards, so a refund that shows late is noticed", async () => {
    Object.assign(world.stripe.lags, { refundList: 10 * MINUTE_MS, amountRefunded: 10 * MINUTE_MS });
    const { id } = await world.approved(["refused_after_commit"]);
    await world.pass(MINUTE_MS);
    expect(await world.status(id)).toBe("failed");
    await world.pass(2 * DAY_MS);
    expect((await stored(id)).attention).toBe("contradicted");
    expect(world.posts()).toHaveLength(1);
  });
});

it.each(["listed", "unlisted"])("full is refused when a release (%s) may be a refund", async (style) => {
  world.stripe.addKey(STRIPE_KEY, "acct_world", { lacks: ["Balance"] });
  const payment = await partlyCaptured(style);
  await expect(requestFull(payment)).rejects.toHaveProperty("refusal");
  await approved(payment, 1000);
  await world.pass(HOUR_MS);
  expect(world.paidOut(payment)).toEqual([1000]);
});

it("the address for instructions is fixed before the first send, so a replay matches", async () => {
  const payment = await world.pay(10_000, { method: "konbini", email: EMAIL });
  world.stripe.scriptFaults(payment, ["request_lost"]);
  await approved(payment, 2500);
  await world.drain();
  const network = world.network.bind(world);
  world.network = async (url, init) => {
    const response = await network(url, init);
    return new Response((await response.text()).replaceAll(EMAIL, "changed@example.com"), response);
  };
  await world.pass(MINUTE_MS);
  expect(world.posts()).toHaveLength(2);
  expect(world.stripe.refundsOf(payment)).toMatchObject([{ instructions_email: EMAIL, status: "requires_action" }]);
});

it.each(["refundList", "amountRefunded"])("4000 is paid after 6000 of 10000 while %s lags by 8 s", async (place) => {
  world.stripe.lags[place] = 8000;
  const payment = await world.pay();
  await approved(payment, 6000);
  await world.drain();
  const id = await approved(payment, 4000);
  await world.pass(5 * MINUTE_MS);
  expect(await world.status(id)).toBe("succeeded");
  expect(world.paidOut(payment)).toEqual([6000, 4000]);
});

it("a dispute that is not listed yet does not end a refund", async () => {
  world.stripe.lags.disputeList = 8000;
  const { id, payment } = await world.approved();
  world.stripe.dispute(payment, { refundable: true });
  await world.pass(5 * MINUTE_MS);
  expect(["succeeded", "awaiting_approval"]).toContain(await world.status(id));
});
