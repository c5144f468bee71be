import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { addChannel } from "../../src/features/notifications/operations/channels.ts";
import { importHistory, rereadPayments } from "../../src/features/payments/operations/imports.ts";
import { listPayments, recordPayment } from "../../src/features/payments/operations/payments.ts";
import {
  eraseCustomer,
  erasePayer,
  previewErasure,
  saveRetention,
} from "../../src/features/privacy/operations/erasure.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { cancelRefund, requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { getAudit } from "../../src/features/reports/operations/audit.ts";
import { getOverview } from "../../src/features/reports/operations/reports.ts";
import { rejectRefund } from "../../src/features/review/operations/review.ts";
import { sweep } from "../../src/worker/cron.ts";
import { newWorld, refusal } from "../support/workerd.ts";
import { AGENTS, OWNER, RECEIVER, STRIPE_CONNECTION, STRIPE_KEY, type World } from "../support/world.ts";

/** Every word of this sample customer's has "zyx" in it, so that one search finds any of them. */
const EMAIL = "zyx@sample.example";
const HERS = { name: "Zyxa Zyxson (sample)", email: EMAIL, description: "A zyx mug" };
const WORDS = { note: "Zyxa called", reference: "ticket-zyx" };

let world: World;
beforeEach(async () => {
  world = await newWorld();
});

const erase = (customer = EMAIL, services = world.services) =>
  world.as("agt_recorder", eraseCustomer, { customer }, services);
const request = (paymentId, requestKey, amountMinor = 1000) =>
  world.as(AGENTS[0], requestRefund, { paymentId, requestKey, amountMinor, ...WORDS });
const charge = (more) => world.stripe.createPayment(STRIPE_KEY, { amount: 4000, currency: "usd", ...more });
const emailOn = async (paymentId) => (await world.as(OWNER, getPayment, { paymentId })).customer.email;
const changes = async () => (await world.as(OWNER, getAudit)).entries.map(({ action }) => action);

/** The places that hold any of these. */
async function traces(...words) {
  const places = [
    ...(await world.snapshot()).map(({ name, rows }) => [name, rows]),
    ["journal", [...world.journalStorage]],
    ["notes", [...world.notes]],
    ["queue", world.queue],
    ["logs", world.logs],
  ];
  const pattern = new RegExp(["zyx", ...words].join("|"), "i");
  return places.filter(([, held]) => pattern.test(JSON.stringify(held))).map(([name]) => name);
}

async function tick(ms = MINUTE_MS) {
  world.now += ms;
  await sweep(world.services);
  await world.drain();
}

/** Services whose first commit waits for `interruption`. */
function beforeCommit(interruption) {
  let pending = interruption;
  const commit = async (proposal) => {
    await pending?.();
    pending = null;
    return world.journal().commit(proposal);
  };
  return { ...world.services, journal: () => ({ commit }) };
}

it("leaves nothing of the customer anywhere, whatever is read or restored afterwards", async () => {
  await world.as(OWNER, addChannel, { kind: "webhook", name: "Shop", url: RECEIVER, secretName: "NOTICE_WEBHOOK" });
  const beforeAnything = await world.snapshot();
  charge(HERS);
  const payment = await world.pay(10_000, {
    ...HERS,
    customer: { name: HERS.name, email: EMAIL },
    invoice: { number: "QX7-0004" },
  });
  const paid = await request(payment, "zyx-1");
  await world.approve(paid.id);
  await world.drain();
  const { id } = await request(payment, "zyx-2");
  await world.as(OWNER, rejectRefund, { id, message: "Sorry, Zyxa", note: "Zyxa again" });
  await expect(request(payment, "zyx-3", 99_000)).rejects.toMatchObject(refusal("amount_exceeds_refundable"));
  await expect(request(EMAIL, "zyx-4")).rejects.toMatchObject(refusal("payment_not_found"));
  await world.pass(MINUTE_MS);
  world.notes.set(paid.id, { refund: { sending: { attempt: 1 }, requestKey: "zyx-1" } });
  const details = JSON.parse((await world.sql("select details from payments"))[0].details);
  const ids = [details.customerId, details.fingerprint, "last4"];
  const [beforeErasure, { statements, tallies }] = [await world.snapshot(), await world.as(OWNER, getOverview)];
  expect((await traces()).sort().join(" ")).toBe(
    "audit customer_keys events journal notes notices payment_keys payment_terms payments refund_terms refunds",
  );

  expect(await erase("ZYX@sample.example")).toEqual({ payments: 1, refunds: 2 });
  expect(await traces(...ids)).toEqual([]);
  const lasting = () =>
    Promise.all(
      ["payments", "events", "(select request_key, submitted, review, sending, status from refunds)"].map((table) =>
        world.sql(`select * from ${table} order by 1, 2`),
      ),
    );
  const erased = await lasting();
  for (const point of [beforeErasure, beforeAnything]) {
    await world.restore(point);
    await tick(0);
    expect(await traces(...ids)).toEqual([]);
    expect(await lasting()).toEqual(erased);
  }
  expect(await world.as(OWNER, getOverview)).toMatchObject({ statements, tallies });
  expect(await world.refund(paid.id)).toMatchObject({ requestKey: "(erased)", status: "succeeded" });
  expect(await request(payment, "zyx-1")).toMatchObject({ id: paid.id, replayed: true });

  await world.coverWholeAccounts();
  charge({ name: "Other (sample)" });
  await world.as("agt_recorder", recordPayment, { providerPaymentId: payment });
  await world.as(OWNER, importHistory, { connectionId: STRIPE_CONNECTION, from: "2027-03-01" });
  await world.pass(HOUR_MS);
  await world.as(OWNER, rereadPayments, { connectionId: STRIPE_CONNECTION });
  await world.pass(HOUR_MS);
  expect(await world.sql("select order_id from payments where erased_at is not null order by 1")).toEqual([
    { order_id: null },
    { order_id: "QX7-0004" },
  ]);
  expect(await traces(...ids.slice(0, 1))).toEqual([]);
  expect(await emailOn(await world.pay(500, HERS))).toBe(EMAIL);
});

it("takes the provider's words from a refund that it refused", async () => {
  await world.as(OWNER, addChannel, { kind: "webhook", name: "Shop", url: RECEIVER, secretName: "NOTICE_WEBHOOK" });
  const network = world.network.bind(world);
  const error = { type: "invalid_request_error", code: "charge_not_refundable", message: "Zyxa's card is closed." };
  world.network = async (url, init) =>
    init.method === "POST" && String(url).endsWith("/refunds")
      ? Response.json({ error }, { status: 400, headers: { "Request-Id": "req_1" } })
      : network(url, init);
  const { id } = await world.request(await world.pay(4000, HERS), 1000);
  await world.approve(id);
  await world.pass(HOUR_MS);
  expect(await traces()).toEqual(expect.arrayContaining(["events", "notices", "refunds"]));
  await erase();
  expect([await world.status(id), await traces()]).toEqual(["failed", []]);
});

it("spares a spouse with the same card, a look-alike address and another connection", async () => {
  const network = world.network.bind(world);
  world.network = async (url, init) => {
    const answer = await network(url, init);
    return new Response((await answer.text()).replace(/("fingerprint": ?)"\w+"/g, '$1"shared"'), answer);
  };
  const others = ["spouse@sample.example", "zyx+shop@sample.example", "zýx@sample.example"];
  for (const email of [EMAIL, ...others]) await world.pay(4000, { email, name: HERS.name });
  const cards = await world.sql("select distinct details ->> 'fingerprint' as card from payments");
  expect(cards).toEqual([{ card: "shared" }]);
  const elsewhere = (services, actor, input) => eraseCustomer(services, { ...actor, connections: [] }, input);
  expect(await world.as("agt_recorder", elsewhere, { customer: EMAIL })).toEqual({ payments: 0, refunds: 0 });
  expect(await erase()).toEqual({ payments: 1, refunds: 0 });
  expect(await erase()).toEqual({ payments: 0, refunds: 0 });
  const { data } = await world.as(OWNER, listPayments, { query: "zyxson" });
  expect(data.map(({ customer }) => customer.email).sort()).toEqual(others.sort());
});

it("the preview names the customer's other e-mail addresses, and the payments that stay under them", async () => {
  const paymentId = await world.pay(4000, { email: EMAIL });
  const preview = () => world.as(OWNER, previewErasure, { paymentId });
  expect(await preview()).toMatchObject({ others: [], othersLeftOut: 0 });
  await world.pay(4000, { email: EMAIL.toUpperCase(), customer: { email: "work@sample.example" } });
  const guest = await world.as(OWNER, getPayment, {
    paymentId: await world.pay(500, { email: "Work@sample.example" }),
  });
  expect(await preview()).toMatchObject({
    payments: 2,
    others: [
      { identifier: "work@sample.example", payments: 1, paymentId: guest.id },
      { identifier: expect.stringMatching(/^cus_/), payments: 0, paymentId: null },
    ],
  });
  for (let count = 0; count < 10; count++)
    await world.pay(500, { email: EMAIL, customer: { email: `${count}@sample.example` } });
  expect(await preview()).toMatchObject({ others: { length: 20 }, othersLeftOut: 2 });
});

describe("races", () => {
  it("a refund that opens at the last moment is named, and nothing is erased", async () => {
    const payment = await world.pay(4000, HERS);
    const services = beforeCommit(() => request(payment, "k"));
    const error = await erase(EMAIL, services).catch((thrown) => thrown);
    const [{ id }] = await world.sql("select id from refunds");
    expect(error.refusal).toMatchObject({ code: "wrong_status", refundId: id });
    expect(await emailOn(payment)).toBe(EMAIL);
  });

  it("a payment that was read before the erasure is stored erased", async () => {
    const input = { providerPaymentId: charge(HERS).paymentIntentId };
    await world.as("agt_recorder", recordPayment, input, beforeCommit(erase));
    expect(await traces()).toEqual([]);
  });

  it("a payment that is recorded during the erasure is erased too", async () => {
    const services = beforeCommit(() => world.pay(4000, HERS));
    expect(await erase(EMAIL, services)).toEqual({ payments: 1, refunds: 0 });
    expect(await traces()).toEqual([]);
  });

  it("two presses erase once, and a preview that showed too few erases nothing", async () => {
    const paymentId = await world.pay(4000, HERS);
    await world.pay(5000, HERS);
    const press = (payments) => world.as(OWNER, erasePayer, { paymentId, payments });
    await expect(press(1)).rejects.toMatchObject(refusal("stale_review"));
    expect(await world.as(OWNER, previewErasure, { paymentId })).toMatchObject({ payments: 2, refunds: 0 });
    await Promise.all([press(2), press(2)]);
    expect(await changes()).toEqual(["Erased a customer's details"]);
    expect(await traces()).toEqual([]);
  });
});

it("a stored payment that turns out to be the erased customer's is erased with its refunds", async () => {
  world.stripe.addKey(STRIPE_KEY, "acct_world", { lacks: ["Customers"] });
  const payment = await world.pay(4000, { customer: { name: HERS.name, email: EMAIL } });
  await world.as(AGENTS[0], cancelRefund, { id: (await request(payment, "zyx-1")).id });
  expect(await erase()).toEqual({ payments: 0, refunds: 0 });
  world.stripe.addKey(STRIPE_KEY, "acct_world");
  await world.as(OWNER, rereadPayments, { connectionId: STRIPE_CONNECTION });
  await world.drain();
  await tick();
  expect(await traces()).toEqual([]);
});

it("a later request on an erased payment keeps its words only until a day after it ends", async () => {
  const payment = await world.pay(4000, HERS);
  await erase();
  const { id } = await request(payment, "zyx-late");
  await tick(2 * DAY_MS);
  expect(await traces()).toContain("refunds");
  await world.as(AGENTS[0], cancelRefund, { id });
  await tick(DAY_MS);
  expect(await traces()).toEqual([]);
});

describe("a refused request", () => {
  const refuse = (paymentId, key) => expect(request(paymentId, key, 99_000)).rejects.toHaveProperty("refusal");
  const logged = async () => (await world.as(OWNER, getAudit, { kind: "refusal" })).entries.map(({ after }) => after);

  it("loses its words at an erasure though it named someone else's payment", async () => {
    await world.pay(4000, HERS);
    const paymentId = await world.pay(4000, { email: "other@sample.example" });
    await refuse(paymentId, "zyx-1");
    await erase();
    const { id } = await world.as(OWNER, getPayment, { paymentId });
    expect([await traces(), await logged()]).toEqual([[], [{ amountMinor: 99_000, currency: null, payment: id }]]);
  });

  it("is logged without its words if its payment was erased, and else keeps them for a day", async () => {
    const [hers, other] = [await world.pay(4000, HERS), await world.pay(4000, { email: "other@sample.example" })];
    await erase();
    await refuse(hers, "zyx-1");
    expect(await traces()).toEqual([]);
    await refuse(EMAIL, "zyx-2");
    await refuse(other, "zyx-3");
    await tick(DAY_MS - 1);
    expect((await logged()).flatMap(({ requestKey }) => requestKey ?? []).sort()).toEqual(["zyx-2", "zyx-3"]);
    await tick(1);
    expect([await traces(), (await logged()).length]).toEqual([[], 3]);
  });

  it("keeps its words where nobody was erased, until the retention period has passed", async () => {
    await refuse(EMAIL, "zyx-1");
    await tick(40 * DAY_MS);
    await world.as(OWNER, saveRetention, { retentionDays: 41 });
    await tick();
    expect(await traces()).toEqual(["audit"]);
    await tick(DAY_MS);
    expect(await traces()).toEqual([]);
  });
});

it("retention is off until set, waits for an open refund, and takes many payments in one audit line", async () => {
  await world.coverWholeAccounts();
  world.stripe.webhookMode = "drop";
  for (let count = 0; count < 105; count++) charge(HERS);
  const held = await world.pay(4000, HERS);
  await world.as(OWNER, importHistory, { connectionId: STRIPE_CONNECTION, from: "2027-03-01" });
  await world.pass(5 * MINUTE_MS);
  await tick(31 * DAY_MS);
  const kept = async () => (await world.sql("select id from payments where erased_at is null")).length;
  expect(await kept()).toBe(106);

  const { id } = await request(held, "zyx-open");
  await world.pay(4000, { email: "recent@sample.example" });
  await world.as(OWNER, saveRetention, { retentionDays: "30" });
  await tick();
  expect(await kept()).toBe(2);
  await world.as(AGENTS[0], cancelRefund, { id });
  await tick();
  expect([await kept(), await traces()]).toEqual([1, []]);
  expect((await changes()).filter((action) => action.startsWith("Erased"))).toHaveLength(1);
});

it("the journal indexes a payment and a request once each, and forgets them with their batches", async () => {
  await world.as(OWNER, addChannel, { kind: "webhook", name: "Shop", url: RECEIVER, secretName: "NOTICE_WEBHOOK" });
  world.stripe.webhookMode = "drop";
  await world.approved();
  await world.drain();
  const index = () => [...world.journalStorage].filter(([key]) => key.startsWith("about:"));
  expect(index().map(([, numbers]) => numbers.length)).toEqual([2]);
  await tick(36 * DAY_MS);
  expect(index()).toEqual([]);
});
