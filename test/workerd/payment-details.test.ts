import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { withProvider } from "../../src/features/payments/connect.ts";
import { getJobs, importHistory, rereadPayments } from "../../src/features/payments/operations/imports.ts";
import { listPayments, recordPayment } from "../../src/features/payments/operations/payments.ts";
import { findConnection } from "../../src/features/payments/queries/connections.ts";
import { findPayment } from "../../src/features/payments/queries/search.ts";
import { recordLabels, recordSnapshots } from "../../src/features/payments/record.ts";
import { sweep } from "../../src/worker/cron.ts";
import { newWorld } from "../support/workerd.ts";
import { OWNER, STRIPE_CONNECTION, STRIPE_KEY, WORKSPACE_ID, type World } from "../support/world.ts";

const JO = { name: "Jo Park (sample)", email: "jo@sample.example" };
const OPTIONAL = ["Customers", "Checkout Sessions", "Invoices", "Balance"];
const SUBSCRIBED = {
  customer: JO,
  invoice: { number: "QX7PLM2A-0004" },
  checkout: { mode: "subscription", clientReferenceId: "B-2207" },
};

let world: World;
beforeEach(async () => {
  world = await newWorld();
  world.stripe.webhookMode = "drop";
});

const charge = (more = {}) => world.stripe.createPayment(STRIPE_KEY, { amount: 4000, currency: "usd", ...more });
const record = (providerPaymentId, more = {}) =>
  world.as("agt_recorder", recordPayment, { providerPaymentId, ...more });
const scope = { workspaceId: WORKSPACE_ID, connectionIds: [STRIPE_CONNECTION], customer: null };
const stored = async (id) => (await world.services.ledger.run(findPayment(scope, id)))?.payment;
const found = async (query) => (await world.as(OWNER, listPayments, { query })).data.map((it) => it.providerPaymentId);
const keyLacks = (lacks) => world.stripe.addKey(STRIPE_KEY, "acct_world", { lacks });
const labelCalls = () => world.stripe.calls.filter(({ path }) => /invoice|checkout/.test(path)).length;

async function connect() {
  const connection = await world.services.ledger.run(findConnection(STRIPE_CONNECTION));
  return { connection, provider: await withProvider(world.services, connection, async (provider) => provider) };
}

async function sync() {
  world.now += 5 * MINUTE_MS;
  await sweep(world.services);
  await world.drain();
}

async function runJob(operation, input = {}) {
  await world.as(OWNER, operation, { connectionId: STRIPE_CONNECTION, ...input });
  await world.drain();
}

describe("the payer", () => {
  it("is owned only by the Customer's, the receipt's and the billing address", async () => {
    const id = await world.pay(4000, {
      customer: JO,
      email: "receipt@sample.example",
      billing: { name: "holder@sample.example", email: "billing@sample.example" },
      metadata: { customer_email: "plugin@sample.example", customer_name: "Joanna Park (sample)" },
      description: "x".repeat(1000),
      receiptNumber: "1234-5678",
      card: { last4: "4242" },
      presented: { amount: 6300, currency: "jpy" },
    });
    expect(await stored(id)).toMatchObject({
      customerName: JO.name,
      customerEmail: "receipt@sample.example",
      details: {
        addresses: [JO.email, "receipt@sample.example", "billing@sample.example"],
        otherAddresses: ["plugin@sample.example", "holder@sample.example"],
        otherNames: ["Joanna Park (sample)"],
        description: "x".repeat(300),
        method: { type: "card", brand: "visa", last4: "4242" },
        receiptNumber: "1234-5678",
        presented: { amountMinor: 6300, currency: "jpy" },
      },
    });
  });

  it("follows a Customer that is changed or deleted", async () => {
    const { paymentIntentId: id, customerId } = charge({ customer: JO });
    for (const [change, addresses] of [
      [{}, [JO.email]],
      [{ email: "new@sample.example" }, ["new@sample.example"]],
      [{ deleted: true }, []],
    ]) {
      world.stripe.changeCustomer(customerId, change);
      await record(id);
      expect((await stored(id)).details).toMatchObject({ customerId, addresses });
    }
  });

  it("shares a fingerprint only with the same card", async () => {
    const prints = [];
    for (const name of ["blue", "blue", undefined, undefined])
      prints.push((await stored(await world.pay(100, { card: { name } }))).details.fingerprint);
    expect(prints.map((print) => prints.indexOf(print))).toEqual([0, 0, 2, 3]);
  });
});

const BOTH = { clientReferenceId: "B-2207", metadata: { order_id: "S-1" } };
const ORDERS = [
  [{ invoice: { number: "QX7PLM2A-0004", secondsBefore: 60 * 86_400 } }, "QX7PLM2A-0004"],
  [{ checkout: { clientReferenceId: "B-2207", secondsBefore: 86_000 } }, "B-2207"],
  [SUBSCRIBED, "B-2207"],
  [{ checkout: BOTH, invoice: {} }, "S-1"],
  [{ checkout: BOTH, metadata: { order_id: "5190" } }, "5190"],
  [{}, null],
];

describe("the order", () => {
  const WAYS = {
    recorder: async (ids) => {
      for (const id of ids) await record(id);
    },
    sync,
    "import, run twice": async () => {
      for (const _ of [1, 2]) await runJob(importHistory, { from: new Date(world.now - HOUR_MS).toISOString() });
    },
  };

  it.each(Object.keys(WAYS))("is the same by %s", async (way) => {
    await world.coverWholeAccounts();
    const made = ORDERS.map(([payment]) => charge(payment));
    await WAYS[way](made.map(({ paymentIntentId }) => paymentIntentId));
    for (const [index, { paymentIntentId, sessionId, invoiceId }] of made.entries()) {
      const { orderId, labels } = await stored(paymentIntentId);
      expect(orderId).toBe(ORDERS[index][1]);
      expect(labels?.references ?? []).toEqual(expect.arrayContaining([sessionId, invoiceId].filter(Boolean)));
    }
  });

  it.each(["sessionId", "invoiceId"])("is recorded and refunded by its %s", async (name) => {
    await world.coverWholeAccounts();
    const made = charge(SUBSCRIBED);
    const { payment } = await record(made[name], { orderId: "R-9" });
    expect(payment).toMatchObject({ providerPaymentId: made.paymentIntentId, orderId: "R-9" });
    const { id } = await world.request(made[name], 100, { requestKey: "same" });
    expect((await world.request(made[name], 100, { requestKey: "same" })).id).toBe(id);
  });

  it("is not found by a Session that nobody paid, or an unknown id", async () => {
    for (const id of [world.stripe.abandonCheckout(STRIPE_KEY), "cs_test_none", "in_none"])
      await expect(record(id)).rejects.toMatchObject({ refusal: { code: "payment_not_found" } });
  });

  it("is neither read again nor lost by a send, a related payment's refresh or a later webhook", async () => {
    const [id, related] = [await world.pay(4000, SUBSCRIBED), await world.pay(4000, SUBSCRIBED)];
    const [before, calls] = [await stored(related), labelCalls()];
    world.stripe.webhookMode = "normal";
    await world.approve((await world.request(id, 100)).id);
    await world.drain();
    const { labels, details, orderId, customerName } = before;
    expect(await stored(related)).toMatchObject({ labels, details, orderId, customerName });
    world.stripe.refundOutside(related, 50);
    await sync();
    expect(await stored(related)).toMatchObject({ labels, orderId, refundedMinor: 50 });
    // The one more is the look for credit notes before the send.
    expect([world.stripe.refundsOf(id).length, labelCalls()]).toEqual([1, calls + 1]);
  });

  it("survives a read that is being saved at the same moment", async () => {
    const id = await world.pay();
    const { connection, provider } = await connect();
    const labels = { orderId: "B-1", references: ["B-1"] };
    const ledger = Object.create(world.services.ledger);
    let overtake = () => recordLabels(world.services, connection, [{ providerPaymentId: id, labels }]);
    ledger.batch = async (queries) => {
      const result = await world.services.ledger.batch(queries);
      await overtake?.();
      overtake = null;
      return result;
    };
    await recordSnapshots({ ...world.services, ledger }, [await provider.readPayment(id)], {
      connection,
      readAt: world.now,
    });
    expect(await stored(id)).toMatchObject({ orderId: "B-1", labels });
  });
});

describe.each(["known", "unknown"])("a key whose lack of the optional permissions is %s", (lack) => {
  async function restrict(lacks) {
    keyLacks(lacks);
    if (lack === "known") await world.sql("update connections set missing_permissions = ?", JSON.stringify(lacks));
  }

  it("refunds, and loses no stored fact", async () => {
    const { paymentIntentId: id, sessionId } = charge(SUBSCRIBED);
    await record(id);
    const before = await stored(id);
    await restrict(OPTIONAL);
    await record(id);
    const wasRefused = () => world.stripe.calls.splice(0).some(({ status }) => status === 403);
    expect(wasRefused()).toBe(lack === "unknown");
    await runJob(rereadPayments);
    // The job begins by trying what the key lacked.
    world.stripe.calls.length = 0;
    await expect(record(sessionId)).rejects.toThrow("Checkout Sessions");
    expect({ ...(await stored(id)), readAt: 0, revision: 0 }).toEqual({ ...before, readAt: 0, revision: 0 });
    await world.approve((await world.request(id, 100)).id);
    await world.drain();
    expect(world.stripe.refundsOf(id)).toHaveLength(1);
    expect((await connect()).connection.problem).toBeNull();
    expect(wasRefused()).toBe(lack === "unknown");
  });

  it("gains the facts by the owner's job once it may, and adds no payment", async () => {
    await restrict(OPTIONAL);
    const id = await world.pay(4000, { ...SUBSCRIBED, created: world.now - 40 * DAY_MS });
    const unrecorded = charge(SUBSCRIBED).paymentIntentId;
    const before = await stored(id);
    expect(await found(JO.email)).toEqual([]);
    await restrict([]);
    await runJob(rereadPayments);
    for (const query of [JO.email, "B-2207", "QX7PLM2A-0004"]) expect(await found(query)).toEqual([id]);
    expect(await stored(id)).toMatchObject({ id: before.id, paidAt: before.paidAt });
    expect(await stored(unrecorded)).toBeUndefined();
    expect(await world.as(OWNER, getJobs)).toContainEqual(
      expect.objectContaining({ kind: "reread", count: 1, dueAt: null }),
    );
  });
});

it("imports at under four calls for each hundred payments", async () => {
  await world.coverWholeAccounts();
  for (let count = 0; count < 300; count++) {
    charge({ customer: JO, checkout: { mode: "subscription", clientReferenceId: `B-${count}` } });
    world.stripe.abandonCheckout(STRIPE_KEY);
  }
  await connect();
  const before = world.stripe.counts.total;
  await runJob(importHistory, { from: new Date(world.now - HOUR_MS).toISOString() });
  expect(world.stripe.counts.total - before).toBeLessThan(12);
  for (const order of ["B-0", "B-150", "B-299"]) expect(await found(order)).toHaveLength(1);
});

it("reads a refund's date, and the bank's word once there is one", async () => {
  const { id } = world.stripe.refundOutside(charge().paymentIntentId, 100);
  const { provider } = await connect();
  expect(await provider.lookUp({}, id)).toMatchObject({ createdAt: world.now, atBank: undefined });
  for (const atBank of [{ reference: "74240" }, { isReversal: true }]) {
    world.stripe.reportFromBank(id, atBank);
    expect((await provider.lookUp({}, id)).atBank).toEqual(atBank);
  }
});
