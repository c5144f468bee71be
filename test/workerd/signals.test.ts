/** Credit, transfers, signs of fraud and a method's terms, from the provider to the judgement. */
import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { getRefund } from "../../src/features/refunds/operations/refunds.ts";
import { getReview } from "../../src/features/review/operations/review.ts";
import { addLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { newWorld } from "../support/workerd.ts";
import { AGENTS, OWNER, STRIPE_KEY, type World } from "../support/world.ts";

const INVOICED = { invoice: {} };
const NEWER_PERMISSIONS = ["Credit Notes", "Reviews", "Transfers", "Early Fraud Warnings"];

let world: World;
let signals;
beforeEach(async () => {
  world = await newWorld();
  world.stripe.webhookMode = "drop";
  signals = world.stripe.signals;
  await world.as(OWNER, addLimit, { amountMinor: 5_000_000, currency: "usd", period: "day" });
  await world.as(OWNER, saveRule, { currency: "usd", byRuleUpToMinor: 5000, maxAgeDays: 3650 });
});

const record = (id) => world.as("agt_recorder", recordPayment, { providerPaymentId: id });
const keyLacks = (lacks) => world.stripe.addKey(STRIPE_KEY, "acct_world", { lacks });
const concernsOf = async (id) => (await world.as(OWNER, getReview, { id })).concerns;

async function pay(more = {}) {
  const made = world.stripe.createPayment(STRIPE_KEY, { amount: 9000, currency: "usd", ...more });
  await record(made.paymentIntentId);
  return { ...made, id: made.paymentIntentId };
}

async function ask(payment, amountMinor = 4800) {
  const { id } = await world.request(payment.id, amountMinor);
  await world.drain();
  return id;
}

async function expectHeld(payment, id, concerns) {
  expect(await world.status(id)).toBe("awaiting_approval");
  expect(await concernsOf(id)).toMatchObject(concerns);
  expect(world.paidOut(payment.id)).toEqual([]);
}

/** Lets `change` replace Stripe's answer to the reads of one path. */
function intercept(path, change) {
  const { network } = world;
  world.network = async (url, init) => {
    const response = await network.call(world, url, init);
    return String(url).includes(path) ? change(response) : response;
  };
  return () => {
    world.network = network;
  };
}
const serverError = () => Response.json({ error: { type: "api_error" } }, { status: 500 });

describe.each([
  [
    "a credit note",
    INVOICED,
    ({ invoiceId, customerId }) => {
      signals.issueCreditNote(invoiceId, { credit: 4800 });
      signals.creditCustomer(customerId, -4800, "usd");
    },
    { code: "credit_note", amountMinor: 4800 },
  ],
  [
    "credit in the Customer's second currency",
    INVOICED,
    ({ customerId }) => {
      signals.creditCustomer(customerId, -100, "eur");
      signals.creditCustomer(customerId, 4800, "usd");
    },
    { code: "customer_credit", amountMinor: 4800, currency: "usd" },
  ],
  [
    "credit",
    INVOICED,
    ({ customerId }) => signals.creditCustomer(customerId, 4800, "usd"),
    { code: "customer_credit" },
  ],
  [
    "a separate transfer",
    {},
    ({ id }) => signals.transfer(id, { amount: 8000, reversed: 1000 }),
    { code: "separate_transfer", amountMinor: 7000 },
  ],
  ["an early fraud warning", {}, ({ id }) => signals.warnOfFraud(id), { code: "fraud_warning" }],
  ["an open review", {}, ({ id }) => signals.openReview(id), { code: "fraud_review" }],
])("%s", (_name, kind, cause, concern) => {
  it("stops an automatic send, and a person who has seen it can send", async () => {
    const payment = await pay(kind);
    const { id, status } = await world.request(payment.id, 4800);
    expect(status).toBe("approved");
    cause(payment);
    await world.drain();
    await expectHeld(payment, id, [concern]);
    expect(JSON.stringify(await world.as(AGENTS[0], getRefund, { id }))).not.toMatch(/fraud|credit|seller/i);
    await world.approve(id);
    await world.drain();
    expect(world.paidOut(payment.id)).toEqual([4800]);
  });

  it("is read for the reviewer, and outlasts a read that does not look for it", async () => {
    const payment = await pay(kind);
    cause(payment);
    const id = await ask(payment, 6000);
    await record(payment.id);
    await expectHeld(payment, id, [concern]);
  });
});

it("an approval that was given before a signal appeared is asked for again", async () => {
  const payment = await pay(INVOICED);
  const id = await ask(payment, 6000);
  signals.issueCreditNote(payment.invoiceId, { outOfBand: 6000 });
  await world.approve(id);
  await world.drain();
  await expectHeld(payment, id, [{ code: "credit_note" }]);
});

it("a later read that overtakes the one before the send hides nothing", async () => {
  const payment = await pay();
  signals.warnOfFraud(payment.id);
  intercept("early_fraud_warnings", async (response) => {
    world.now += 1000;
    await record(payment.id);
    return response;
  });
  const { id } = await world.request(payment.id, 4800);
  world.now += MINUTE_MS;
  await world.drain();
  await expectHeld(payment, id, [{ code: "fraud_warning" }]);
});

it("what is settled warns of nothing", async () => {
  const payment = await pay({ ...INVOICED, transferGroup: "order-1" });
  signals.openReview(payment.id);
  signals.closeReview(payment.id);
  signals.transfer(payment.id, { amount: 500, reversed: 500 });
  signals.transfer((await pay({ amount: 700, transferGroup: "order-1" })).id, { amount: 700 });
  signals.issueCreditNote(payment.invoiceId, { refundId: world.stripe.refundOutside(payment.id, 100).id });
  expect(await concernsOf(await ask(payment, 6000))).toMatchObject([{ code: "already_refunded" }]);
});

describe("a key without the newer permissions", () => {
  it.each([
    ["guest", {}, 2],
    ["Checkout", { checkout: {} }, 2],
    ["subscription", { checkout: { mode: "subscription" } }, 3],
    ["SEPA", { method: "sepa_debit" }, 1],
  ])("refunds a plain %s payment by itself, in few reads", async (_name, kind, reads) => {
    keyLacks(NEWER_PERMISSIONS);
    const payment = await pay(kind);
    world.stripe.calls.length = 0;
    await ask(payment);
    expect(world.paidOut(payment.id)).toEqual([4800]);
    expect(world.stripe.calls.filter(({ method }) => method === "GET")).toHaveLength(reads);
  });

  it("does so even if it may read no fraud warning, Customer or invoice", async () => {
    world.stripe.unconfirmed.fraudWarningsNeedOwnPermission = true;
    keyLacks([...NEWER_PERMISSIONS, "Customers", "Invoices"]);
    const payment = await pay(INVOICED);
    await ask(payment);
    expect(world.paidOut(payment.id)).toEqual([4800]);
  });

  it.each([
    ["credit_notes", ({ invoiceId }) => signals.issueCreditNote(invoiceId, { outOfBand: 100 })],
    ["transfers", ({ id }) => signals.transfer(id, { amount: 100 })],
    ["fraud_review", ({ id }) => signals.openReview(id)],
  ])("leaves it to a person where the payment points to %s", async (source, cause) => {
    keyLacks(NEWER_PERMISSIONS);
    const payment = await pay(INVOICED);
    cause(payment);
    await expectHeld(payment, await ask(payment), [{ code: "unread", source, because: "no_permission" }]);
  });
});

describe("what could not be read in full", () => {
  it("a transfer behind a hundred that were reversed", async () => {
    const payment = await pay();
    signals.transfer(payment.id, { amount: 50 });
    for (let count = 0; count < 100; count++) signals.transfer(payment.id, { amount: 1, reversed: 1 });
    await expectHeld(payment, await ask(payment), [{ code: "unread", source: "transfers", because: "too_many" }]);
  });

  it("a read that keeps failing before the send is tried again, and then left to a person", async () => {
    const payment = await pay();
    intercept("early_fraud_warnings", serverError);
    const id = await ask(payment);
    expect(await world.status(id)).toBe("approved");
    await world.pass(10 * MINUTE_MS);
    await expectHeld(payment, id, [{ code: "unread", source: "fraud_warnings", because: "failed" }]);
  });

  it("a reviewer is told while the payment cannot be read, and no longer", async () => {
    const payment = await pay();
    const mend = intercept("/v1/charges/", serverError);
    const id = await ask(payment, 6000);
    await expectHeld(payment, id, [{ code: "unread", source: "all" }]);
    mend();
    await world.pass(10 * MINUTE_MS);
    await expectHeld(payment, id, []);
  });
});

describe("a method's terms", () => {
  it.each([
    ["affirm", 121, 4800, "window_passed", "120 days"],
    ["klarna", 200, 4800, "window_passed", "180 days"],
    ["us_bank_account", 200, 4800, "window_passed", "180 days"],
    ["bancontact", 731, 4800, "window_passed", "730 days"],
    ["us_bank_account", 1, 100, "full_only", "only in full"],
  ])("%s after %i days, for %i, is a concern that the agent hears of", async (method, days, amount, code, words) => {
    const payment = await pay({ amount: 4800, method, created: world.now - days * DAY_MS });
    expect((await world.as(AGENTS[0], getPayment, { paymentId: payment.id })).refundWarning).toContain(words);
    const refund = await world.request(payment.id, amount);
    expect(refund.refundWarning).toContain(words);
    await expectHeld(payment, refund.id, [{ code }]);
  });

  it.each([
    ["affirm", 120],
    ["us_bank_account", 180],
    ["card", 400],
  ])("%s after %i days is refunded by itself", async (method, days) => {
    const payment = await pay({ amount: 4800, method, created: world.now - days * DAY_MS });
    await ask(payment);
    expect(world.paidOut(payment.id)).toEqual([4800]);
  });

  it("a Bancontact payment that was stored as too old is refunded", async () => {
    const payment = await pay({ method: "bancontact", created: world.now - 200 * DAY_MS });
    await world.sql("update payments set obstacle = 'too_old', method_terms = null");
    await ask(payment);
    expect(world.paidOut(payment.id)).toEqual([4800]);
  });
});
