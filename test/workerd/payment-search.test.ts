import { beforeAll, beforeEach, describe, expect, it } from "vitest";
import { DAY_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { getJobs, importHistory } from "../../src/features/payments/operations/imports.ts";
import { listPayments, recordPayment } from "../../src/features/payments/operations/payments.ts";
import { listRefunds } from "../../src/features/refunds/operations/lists.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { sweep } from "../../src/worker/cron.ts";
import { newWorld, refusal } from "../support/workerd.ts";
import { AGENTS, CLIP_CONNECTION, OWNER, STRIPE_CONNECTION, STRIPE_KEY, type World } from "../support/world.ts";

let world: World;
const search = (input) => world.as(AGENTS[0], listPayments, input);
const read = (paymentId) => world.as(AGENTS[0], getPayment, { paymentId });
const record = (providerPaymentId, more = {}) =>
  world.as("agt_recorder", recordPayment, { providerPaymentId, ...more });
const charge = (more = {}) => world.stripe.createPayment(STRIPE_KEY, { amount: 10_000, currency: "usd", ...more });
const countPayments = async () => (await world.sql("select count(*) as rows from payments"))[0].rows;

describe("search", () => {
  const CUSTOMERS = {
    55432: { name: "José Pérez", email: "Jose.Perez@Sample.example" },
    "A-100": { name: "José Luis Pérez García", amount: 15_000, created: Date.parse("2027-03-10T04:59:59Z") },
    "#1002": { name: "José Martínez", amount: 15_000, created: Date.parse("2027-03-10T05:00:00Z") },
    "100%_'\"": { name: "Siobhán O’Brien-Løkke" },
    long: { name: "María de los Ángeles García López" },
    unspaced: { name: "佐藤花子 김민수" },
    big: { name: "山田 太郎", currency: "jpy", amount: 15_000 },
    ru: { name: `Иван Петров ${"long ".repeat(100)}` },
  };
  beforeAll(async () => {
    world = await newWorld();
    for (const [order_id, { amount, ...customer }] of Object.entries(CUSTOMERS))
      await world.pay(amount, { ...customer, metadata: { order_id } });
  });

  it.each([
    [{ query: "jose perez" }, ["55432", "A-100"]],
    [{ query: "  PÉREZ,   José " }, ["55432", "A-100"]],
    [{ query: "jose luis garcia" }, ["A-100"]],
    [{ query: "jose luis martinez" }, ["#1002"]],
    [{ query: "jose luis ramirez" }, []],
    [{ query: "jose" }, ["55432", "A-100", "#1002"]],
    [{ query: "#55432" }, ["55432"]],
    [{ query: 55432 }, ["55432"]],
    [{ query: "Order # 55432" }, ["55432"]],
    [{ query: "1002" }, ["#1002"]],
    [{ query: "a-100" }, ["A-100"]],
    [{ query: "jose.perez@sample.example" }, ["55432"]],
    [{ query: "other@sample.example" }, []],
    [{ query: "100%_'\"" }, ["100%_'\""]],
    [{ query: "%" }, []],
    [{ query: "' or 1=1 --" }, []],
    [{ query: "o'brien lokke" }, ["100%_'\""]],
    [{ query: "maria lopez" }, ["long"]],
    [{ query: "佐藤" }, ["unspaced"]],
    [{ query: "민수" }, ["unspaced"]],
    [{ query: "山田" }, ["big"]],
    [{ query: "ПЕТРОВ" }, ["ru"]],
    [{ query: Array.from({ length: 100 }, (_, index) => index).join(" ") }, []],
    [{ amountMinor: 15_000, currency: "USD" }, ["A-100", "#1002"]],
    [{ currency: "jpy" }, ["big"]],
    [{ amountMinor: 15_000, from: "yesterday", to: "2027-03-09" }, ["A-100"]],
    [{ query: "jose", amountMinor: 15_000, from: "2027-03-10" }, ["#1002"]],
  ])("%j", async (input, orders) => {
    expect((await search(input)).data.map(({ orderId }) => orderId).sort()).toEqual(orders.sort());
  });

  it("finds a refund by whatever finds its payment", async () => {
    const { id, requestKey } = await world.request((await search({ query: "55432" })).data[0].id, 100);
    for (const query of ["perez", "#55432", id, requestKey])
      expect((await world.as(OWNER, listRefunds, { query })).data).toMatchObject([{ id }]);
  });

  it.each([[{}], [{ query: "paged" }]])("pages %j stably while payments arrive", async (filter) => {
    for (let count = 0; count < 7; count++) await world.pay(100, { name: "Paged" });
    const expected = (await search({ ...filter, limit: 100 })).data.map(({ id }) => id);
    const seen = [];
    for (
      let page = await search({ ...filter, limit: 3 });
      ;
      page = await search({ ...filter, limit: 3, cursor: page.nextCursor })
    ) {
      seen.push(...page.data.map(({ id }) => id));
      world.now += 1000;
      await world.pay(100, { name: "Paged" });
      if (!page.nextCursor) break;
    }
    expect(seen).toEqual(expected);
  });
});

describe("getting payments in", () => {
  beforeEach(async () => {
    world = await newWorld();
  });

  it("makes one payment of pi_ and ch_, and keeps the backend's order id", async () => {
    const { paymentIntentId, chargeId } = charge({ metadata: { order_id: "theirs" } });
    const answers = [
      await record(paymentIntentId),
      await record(chargeId, { orderId: "ours" }),
      await record(paymentIntentId),
    ];
    expect(answers.map(({ isNew, payment }) => [isNew, payment.orderId])).toEqual([
      [true, "theirs"],
      [false, "ours"],
      [false, "ours"],
    ]);
    expect(await countPayments()).toBe(1);
    expect([(await search({ query: "theirs" })).data.length, (await search({ query: "ours" })).data.length]).toEqual([
      0, 1,
    ]);
  });

  it("reads the order id from the key that the owner set", async () => {
    await world.sql("update connections set order_id_key = 'invoice'");
    expect((await record(charge({ metadata: { order_id: "1", invoice: "2" } }).chargeId)).payment.orderId).toBe("2");
  });

  it.each([
    [{ captured: 0 }, "payment_not_refundable", "not captured"],
    [{ failed: true }, "payment_not_refundable", "failed"],
    [{ currency: "eur" }, "currency_not_allowed", "EUR"],
  ])("refuses %j and says why", async (how, code, cause) => {
    await world.coverWholeAccounts();
    await expect(world.request(charge(how).paymentIntentId, 100)).rejects.toMatchObject({
      refusal: { code, detail: expect.stringContaining(cause) },
    });
    expect(await countPayments()).toBe(0);
  });

  it("gives the right refundable amount when partly captured, refunded or disputed", async () => {
    await world.coverWholeAccounts();
    const [partly, refunded, disputed, inquiry] = [charge({ captured: 6000 }), charge(), charge(), charge()].map(
      ({ chargeId }) => chargeId,
    );
    world.stripe.refundOutside(refunded, 3000);
    world.stripe.dispute(disputed);
    world.stripe.dispute(inquiry, { refundable: true });
    const left = await Promise.all(
      [partly, refunded, disputed, inquiry].map(async (id) => (await read(id)).refundableMinor),
    );
    expect(left).toEqual([6000, 7000, 0, 10_000]);
    await expect(world.request(disputed, 100)).rejects.toMatchObject(refusal("payment_not_refundable"));
  });

  it("lets nothing in but what the backend records, unless the scope is the whole account", async () => {
    const { paymentIntentId } = charge();
    await sweep(world.services);
    await world.drain();
    await expect(world.request(paymentIntentId, 100)).rejects.toMatchObject(refusal("payment_not_found"));
    expect((await search({ query: paymentIntentId })).data).toEqual([]);
    await expect(
      world.as(OWNER, importHistory, { connectionId: STRIPE_CONNECTION, from: "2027-01-01" }),
    ).rejects.toMatchObject(refusal("invalid_request"));
    await world.coverWholeAccounts();
    expect((await search({ query: paymentIntentId })).data).toHaveLength(1);
  });

  it.each(["normal", "drop"])(
    "learns of payments, later captures, outside refunds and disputes (webhooks: %s)",
    async (mode) => {
      await world.coverWholeAccounts();
      world.stripe.webhookMode = mode;
      const sync = async () => {
        world.now += 10 * MINUTE_MS;
        if (mode === "drop") await sweep(world.services);
        await world.drain();
      };
      await sync();
      const [first, second, held] = [charge(), charge(), charge({ captured: 0, amount: 500 })];
      await sync();
      await sync();
      expect(await countPayments()).toBe(2);
      world.stripe.refundOutside(first.chargeId, 4000);
      world.stripe.dispute(second.chargeId);
      await world.stripe.fetch(`http://127.0.0.1/v1/payment_intents/${held.paymentIntentId}/capture`, {
        method: "POST",
        headers: { Authorization: `Bearer ${STRIPE_KEY}` },
      });
      await sync();
      expect((await search({})).data.map(({ refundableMinor }) => refundableMinor).sort()).toEqual([0, 500, 6000]);
    },
  );

  it("resumes an import after a failed read and a lost message", async () => {
    await world.coverWholeAccounts();
    world.stripe.webhookMode = "drop";
    for (let days = 0; days < 450; days++) charge({ created: world.now - days * DAY_MS });
    await world.as(OWNER, importHistory, { connectionId: STRIPE_CONNECTION, from: "Jan 1, 2026" });
    const progress = async () => (await world.as(OWNER, getJobs)).find(({ kind }) => kind === "backfill");

    await world.deliver(world.queue.shift());
    world.stripe.failNextReads(1, 429);
    await world.deliver(world.queue.shift());
    expect(await progress()).toMatchObject({ count: 100, problem: { problem: { httpStatus: 429 } } });
    world.now += MINUTE_MS;
    await sweep(world.services);
    world.queue.length = 0;
    await world.pass(5 * MINUTE_MS);
    expect(await progress()).toMatchObject({ count: 434, problem: null, dueAt: null });
    expect(await countPayments()).toBe(434);
  });

  it("makes one payment of a Clip receipt and its transaction id, and imports both of Clip's lists", async () => {
    await world.useLiveClip();
    await world.coverWholeAccounts();
    const pay = (more) => world.clip.createPayment(world.vars.PROVIDER_CLIP, { amountMinor: 8010, ...more });
    const { receiptNo, transactionId } = pay({});
    world.clip.refundOutside(transactionId, 10);
    for (const id of [receiptNo, transactionId, receiptNo]) await record(id);
    expect(await read(receiptNo)).toMatchObject({ providerPaymentId: transactionId, refundableMinor: 8000 });

    for (let count = 0; count < 300; count++)
      pay({ kind: count % 2 ? "terminal" : "checkout", created: world.now - (count < 250 ? 1 : count - 249) * DAY_MS });
    await world.as(OWNER, importHistory, { connectionId: CLIP_CONNECTION, from: "2026-12-01" });
    await world.drain();
    expect(await countPayments()).toBe(301);
  });

  it("sends a Clip refund once, and hands a lost answer to a person", async () => {
    const payment = await world.payWithClip();
    world.clip.scriptFaults(payment, ["request_lost"]);
    const { id } = await world.request(payment, 2500);
    await world.approve(id);
    await world.pass(3 * DAY_MS);
    expect(await world.refund(id)).toMatchObject({
      status: "outcome_unknown",
      nextStep: expect.stringContaining("An admin must check"),
    });
    expect(world.clip.calls.filter(({ method }) => method === "POST")).toHaveLength(1);
  });
});
