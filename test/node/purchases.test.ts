/** What a payment bought, and its subscription, from the Stripe stand-in to the answers. */

import { beforeEach, describe, expect, it } from "vitest";
import { MAX_ITEMS } from "../../src/core/payment/purchase.ts";
import { periodWords } from "../../src/core/payment/purchase-words.ts";
import { memberAt } from "../../src/features/auth/access.ts";
import { listPayments } from "../../src/features/payments/operations/payments.ts";
import { SUBSCRIPTION_FRESH_MS } from "../../src/features/payments/purchase.ts";
import { eraseCustomer } from "../../src/features/privacy/operations/erasure.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { getRefund } from "../../src/features/refunds/operations/refunds.ts";
import { openReview } from "../../src/features/review/operations/open-review.ts";
import { runTool, TOOLS } from "../../src/mcp/tools.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { AGENTS, OWNER, STRIPE_KEY, WORKSPACE_ID, World } from "../support/world.ts";

let world: World;
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
});

const LINES = [
  { description: "Mug", unitAmount: 2500, discount: 300, tax: 200 },
  { description: "Plate", unitAmount: 1000, quantity: 3, includedTax: 500 },
];
const ITEMS = [
  { description: "Mug", quantity: 1, totalMinor: 2400 },
  { description: "Plate", quantity: 3, totalMinor: 3000 },
];
const NOVEMBER = { from: Date.parse("2026-11-01T15:00Z"), to: Date.parse("2026-12-01T15:00Z") };
const RENEWAL = "2031-03-05T15:00:00.000Z";
const PAPERWORK = [
  ["a Checkout Session", { checkout: {} }],
  ["an invoice", { invoice: {} }],
  ["a PaymentIntent", {}],
];

const open = (paymentId, services = world.services) => world.as(AGENTS[0], getPayment, { paymentId }, services);
const subscribe = () =>
  world.pay(1900, {
    description: "Payment for Invoice",
    customer: { email: "owner@sample.example" },
    email: "receipt@sample.example",
    invoice: {},
    subscription: { periodEnds: [Date.parse(RENEWAL) / 1000] },
    order: { lines: [{ description: "Pro plan", unitAmount: 1900, period: NOVEMBER }] },
  });
const agent = async (customer?) => ({
  ...(await memberAt(world.services, OWNER, { workspaceId: WORKSPACE_ID })),
  kind: "agent",
  agent: { id: AGENTS[0], kind: "agent" },
  customer: customer && [customer],
});

describe.each(PAPERWORK)("%s", (_name, paperwork) => {
  it("shows what was paid for each line, and is read once", async () => {
    const id = await world.pay(5900, { ...paperwork, order: { lines: LINES, shipping: 500 } });
    expect(await open(id)).toMatchObject({ items: ITEMS, shippingMinor: 500 });
    const calls = world.stripe.counts.total;
    world.now += 10 * SUBSCRIPTION_FRESH_MS;
    expect((await open(id)).items).toEqual(ITEMS);
    expect(world.stripe.counts.total).toBe(calls);
  });

  it("sums the lines past the cap", async () => {
    const lines = Array.from({ length: MAX_ITEMS + 1 }, (_, at) => ({ description: `Part ${at}`, unitAmount: 100 }));
    const { items } = await open(await world.pay(100 * lines.length, { ...paperwork, order: { lines } }));
    expect(items.slice(MAX_ITEMS - 1)).toEqual([
      { description: `Part ${MAX_ITEMS - 1}`, quantity: 1, totalMinor: 100 },
      { description: "All further items", totalMinor: 100 },
    ]);
  });
});

it("never spreads an order's own tax, or a part that was paid otherwise, over its lines", async () => {
  const taxed = await open(await world.pay(5700, { order: { lines: LINES, tax: 400, discount: 100 } }));
  expect(taxed.items.map((item) => item.totalMinor)).toEqual([2400, 3000, -100, 400]);
  const credited = await open(await world.pay(4400, { invoice: {}, order: { lines: LINES } }));
  expect(credited.items).toEqual([...ITEMS, { description: "Paid in another way, or not charged", totalMinor: -1000 }]);
});

it("a list names the plan from the import, and only a single match has items", async () => {
  const id = await subscribe();
  await world.pay(5400, { checkout: {}, order: { lines: LINES } });
  const { data } = await world.as(AGENTS[0], listPayments, {});
  expect(data.map((payment) => payment.description).sort()).toEqual(["Plate and more", "Pro plan, Nov 1 to 30"]);
  const find = async (input) => (await runTool(TOOLS[0], world.services, await agent(), input)).data[0];
  expect(await find({})).not.toHaveProperty("items");
  expect(await find({ query: id })).toMatchObject({
    items: [{ description: "Pro plan", totalMinor: 1900, period: { from: "2026-11-01T15:00:00.000Z" } }],
    subscription: { status: "active", renewsAt: RENEWAL },
  });
});

it.each([
  ["2026-11-15", "2026-12-15", "Nov 15 to Dec 14"],
  ["2026-11-15", "2027-11-15", "Nov 15, 2026 to Nov 14, 2027"],
  ["2026-11-15", "2026-11-16", "Nov 15"],
])("words the period from %s to %s", (from, to, words) => {
  expect(periodWords({ from: Date.parse(from), to: Date.parse(to) }, "UTC")).toBe(words);
});

it("the reviewer sees the items of a payment that nobody has opened, and can still approve", async () => {
  const { id } = await world.request(await world.pay(5400, { checkout: {}, order: { lines: LINES } }), 4500);
  await world.drain();
  const review = await world.as(OWNER, openReview, { id });
  expect(review.payment.purchase.items).toEqual(ITEMS);
  expect((await world.as(OWNER, openReview, { id })).digest).toBe(review.digest);
});

it("answers without the items while Stripe is slow, and keeps them when they come", async () => {
  const id = await world.pay(5400, { order: { lines: LINES } });
  const { network } = world;
  const { promise: answered, resolve: answer } = Promise.withResolvers();
  world.network = (...call) => answered.then(() => network.apply(world, call));
  const deferred = [];
  const impatient = { ...world.services, timer: async () => {}, defer: (work) => deferred.push(work) };
  expect(await open(id, impatient)).toMatchObject({ amountMinor: 5400, items: undefined, itemsNotRead: true });
  answer(null);
  await Promise.all(deferred);
  expect(await open(id, impatient)).toMatchObject({ items: ITEMS, itemsNotRead: undefined });
});

it("answers when Stripe fails, and does not take that for an order without items", async () => {
  const id = await world.pay(5400, { order: { lines: LINES } });
  const { network } = world;
  world.network = async () => Response.json({ error: { type: "api_error" } }, { status: 500 });
  expect((await open(id)).itemsNotRead).toBe(true);
  world.network = network;
  expect((await open(id)).items).toEqual(ITEMS);
});

describe("erasure", () => {
  const erase = () => world.as("agt_recorder", eraseCustomer, { customer: "owner@sample.example" });
  const stored = async () => JSON.stringify([await world.snapshot(), world.journalBatches()]);

  it("removes the items, which are never read again", async () => {
    const id = await subscribe();
    await open(id);
    expect(await stored()).toContain("Pro plan");
    await erase();
    await world.drain();
    const calls = world.stripe.counts.total;
    expect(await open(id)).toMatchObject({ items: undefined, subscription: undefined, itemsNotRead: undefined });
    expect(world.stripe.counts.total).toBe(calls);
    expect(await stored()).not.toContain("Pro plan");
  });

  it("is not undone by a read that was under way", async () => {
    const id = await subscribe();
    const { network } = world;
    const erased = Promise.withResolvers();
    const asked = Promise.withResolvers();
    world.network = (...call) => {
      asked.resolve(null);
      return erased.promise.then(() => network.apply(world, call));
    };
    const opening = open(id);
    await asked.promise;
    erased.resolve(await erase());
    expect((await opening).items).toBeUndefined();
    expect(await stored()).not.toContain("Pro plan");
  });
});

describe("a subscription", () => {
  it("is read again once it is stale, and costs no journal entry if nothing changed", async () => {
    const id = await subscribe();
    await open(id);
    const [{ subscription }] = await world.sql("select purchase ->> '$.subscription.id' subscription from payments");
    const batches = world.journalBatches().length;
    world.now += SUBSCRIPTION_FRESH_MS;
    await open(id);
    expect(world.journalBatches()).toHaveLength(batches);
    world.stripe.followUps.changeSubscription(subscription, { status: "canceled" });
    expect((await open(id)).subscription.status).toBe("active");
    world.now += SUBSCRIPTION_FRESH_MS;
    expect((await open(id)).subscription).toEqual({ status: "canceled" });
  });

  it("is shown to its own customer, and not to whoever has the receipt's address", async () => {
    const paymentId = await subscribe();
    const seenBy = async (customer) => getPayment(world.services, await agent(customer), { paymentId });
    const own = await seenBy("Owner@sample.example");
    expect(own.subscription.status).toBe("active");
    expect((await seenBy(own.customer.providerId)).subscription.status).toBe("active");
    expect(await seenBy("receipt@sample.example")).toMatchObject({ amountMinor: 1900, subscription: undefined });
  });

  it("is said to go on after a refund, though nobody opened the payment, and only to those who may see it", async () => {
    const { id } = await world.request(await subscribe(), 1900);
    const adviceTo = async (customer?) => (await getRefund(world.services, await agent(customer), { id })).nextStep;
    await world.drain();
    expect(await adviceTo()).not.toContain("subscription");
    await world.approve(id);
    await world.drain();
    expect(await adviceTo()).toContain("does not cancel the subscription: it goes on, and renews on 2031-03-05.");
    expect(await adviceTo("receipt@sample.example")).not.toContain("subscription");
  });

  it("is unknown to a key that may not read it", async () => {
    const id = await subscribe();
    world.stripe.addKey(STRIPE_KEY, "acct_world", { lacks: ["Subscriptions"] });
    expect((await open(id)).subscription).toEqual({ status: "unknown" });
  });
});
