import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { listPayments, recordPayment } from "../../src/features/payments/operations/payments.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { unlessCrowded } from "../../src/features/refunds/racing.ts";
import { newWorld } from "../support/workerd.ts";
import { AGENTS, STRIPE_KEY, type World } from "../support/world.ts";

let world: World;
let serial = 0;
const unknownId = () => `pi_unknown${++serial}`;
const codeOf = (call) =>
  call.then(
    () => "ok",
    (error) => error.refusal?.code ?? error.message,
  );
const read = (paymentId, agent = AGENTS[0]) => codeOf(world.as(agent, getPayment, { paymentId }));
const record = (providerPaymentId) => codeOf(world.as("agt_recorder", recordPayment, { providerPaymentId }));
const search = (query, more = {}) => codeOf(world.as(AGENTS[0], listPayments, { query, ...more }));
const charge = (more = {}) =>
  world.stripe.createPayment(STRIPE_KEY, { amount: 10_000, currency: "usd", ...more }).paymentIntentId;
/** Lookups only: opening a payment also reads its items, from the same path. */
let itemReads: number;
function countItemReads() {
  itemReads = 0;
  const network = world.network.bind(world);
  world.network = async (url, init) => {
    const response = await network(url, init);
    if (String(url).includes("amount_details")) itemReads++;
    return response;
  };
}
const reads = () => world.stripe.calls.filter(({ path }) => path.includes("/payment_intents/pi_")).length - itemReads;

async function atOnce(count, call) {
  const tally = {};
  for (const code of await Promise.all(Array.from({ length: count }, (_, index) => call(index))))
    tally[code] = (tally[code] ?? 0) + 1;
  return tally;
}

beforeEach(async () => {
  world = await newWorld();
  countItemReads();
  world.services.sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  await world.coverWholeAccounts();
});

describe("lookups that find nothing", () => {
  it("reads an unknown id once a minute, however it is asked for, and stores no typed text", async () => {
    const id = unknownId();
    expect(await atOnce(81, () => read(id))).toEqual({ payment_not_found: 81 });
    expect([await search(id), await codeOf(world.request(id, 100))]).toEqual(["ok", "payment_not_found"]);
    expect(reads()).toBe(1);
    world.now += MINUTE_MS;
    await read(id);
    expect(reads()).toBe(2);
    expect(JSON.stringify(await world.sql("select * from misses"))).not.toContain(id);
  });

  it.each(["webhook", "recorder"])("remembers an unpaid intent only until a %s brings it", async (bringer) => {
    const id = charge({ captured: 0 });
    expect([await record(id), await read(id)]).toEqual(["payment_not_refundable", "payment_not_refundable"]);
    expect(reads()).toBe(1);
    await world.stripe.fetch(`http://127.0.0.1/v1/payment_intents/${id}/capture`, {
      method: "POST",
      headers: { Authorization: `Bearer ${STRIPE_KEY}` },
    });
    await (bringer === "webhook" ? world.drain() : record(id));
    expect(await codeOf(world.request(id, 100))).toBe("ok");
  });

  it("remembers a disallowed currency only until it is allowed", async () => {
    const id = charge({ currency: "eur" });
    expect([await read(id), await read(id), reads()]).toEqual(["currency_not_allowed", "currency_not_allowed", 1]);
    await world.sql(`update connections set currencies = '["eur"]'`);
    expect(await read(id)).toBe("ok");
  });

  it("reads a real payment once, for calls at once and for searches that filter it out", async () => {
    const id = charge();
    expect(await atOnce(25, () => read(id))).toEqual({ ok: 25 });
    await search(id, { amountMinor: 1 });
    expect(reads()).toBe(1);
  });

  it("gives each caller 50 and all together 120, and nobody can shut the recorder out", async () => {
    expect(await atOnce(55, () => read(unknownId()))).toEqual({ payment_not_found: 50, rate_limited: 5 });
    expect(await search(unknownId())).toBe("rate_limited");
    expect(await read(charge(), AGENTS[1])).toBe("ok");
    expect(await atOnce(72, (index) => read(unknownId(), AGENTS[1 + (index % 2)]))).toMatchObject({ rate_limited: 2 });
    expect([await record(unknownId()), await record(charge())]).toEqual(["payment_not_found", "ok"]);
    expect(reads()).toBe(120 + 3);
  });

  it("stops an agent for the day, and then prunes its rows", async () => {
    for (let minutes = 0; minutes < 3; minutes++) {
      await atOnce(20, () => read(unknownId()));
      world.now += MINUTE_MS;
    }
    expect([await read(unknownId()), reads()]).toEqual(["rate_limited", 50]);
    world.now += DAY_MS;
    expect(await read(unknownId())).toBe("payment_not_found");
    expect(await world.sql("select id from misses")).toHaveLength(1);
  });

  it("neither remembers a failed read nor counts it beyond its minute", async () => {
    const id = charge();
    world.stripe.failNextReads(1, 429);
    expect(await read(id)).toContain("429");
    expect(await read(id)).toBe("ok");
    world.now += MINUTE_MS;
    await record(id);
    expect(await world.sql("select id from misses")).toEqual([]);
  });

  it("never throttles a recorder's hits, and lets it back in after a day's worth of lookups that found nothing", async () => {
    expect(await atOnce(45, () => record(charge()))).toEqual({ ok: 45 });
    for (let minutes = 0; minutes < 2; minutes++) {
      await atOnce(26, () => record(unknownId()));
      world.now += MINUTE_MS;
    }
    expect(reads()).toBe(45 + 50);
    world.now += 15 * MINUTE_MS;
    expect([await record(charge()), await record(unknownId()), await record(charge())]).toEqual([
      "ok",
      "payment_not_found",
      "rate_limited",
    ]);
    world.now += 15 * MINUTE_MS;
    expect(await atOnce(5, () => record(charge()))).toEqual({ ok: 5 });
  });

  it("lets names that look like Clip receipts neither fail nor crowd out real receipts", async () => {
    await world.useLiveClip();
    expect(await atOnce(26, (index) => search(`Thompso${String.fromCharCode(97 + index)}`))).toEqual({ ok: 26 });
    expect(world.clip.calls.filter(({ path }) => path.includes("Thompso"))).toHaveLength(25);
    expect(await read(world.clip.createPayment(world.vars.PROVIDER_CLIP, { amountMinor: 100 }).receiptNo)).toBe("ok");
  });
});

describe("requests racing on one payment", () => {
  it("refuses the surplus with no object and no audit row, and serves it afterwards", async () => {
    const payment = await world.pay();
    const gate = Promise.withResolvers();
    const objectFor = world.services.refundObject;
    world.services.refundObject = (id) => ({ execute: (call) => gate.promise.then(() => objectFor(id).execute(call)) });
    world.services.sleep = async () => {};
    let refused = 0;
    const tally = await atOnce(40, async (index) => {
      const code = await codeOf(world.request(payment, index + 1));
      if (++refused === 15) gate.resolve(null);
      return code;
    });
    expect(tally).toEqual({ ok: 25, busy: 15 });
    expect(world.runners.size).toBe(25);
    expect(await world.sql("select id from audit where kind = 'refusal'")).toEqual([]);
    expect(await codeOf(world.request(payment, 99))).toBe("ok");
  });

  it("counts keys, for one agent and payment, and forgets calls that never end", async () => {
    const enter = (refundId, { agentId = "agt_a", paymentId = "pi_a", now = 0, work = async () => {} } = {}) =>
      codeOf(unlessCrowded({ agentId, refundId, submitted: { paymentId } } as never, now, work));
    const work = () => new Promise<void>(() => {});
    for (let call = 0; call < 50; call++) void enter("rf_0", { work });
    expect(await enter("rf_new")).toBe("ok");
    for (let key = 1; key < 25; key++) void enter(`rf_${key}`, { work });
    expect(await enter("rf_new")).toBe("busy");
    expect(await enter("rf_0")).toBe("ok");
    expect(await enter("rf_new", { agentId: "agt_b" })).toBe("ok");
    expect(await enter("rf_new", { paymentId: "pi_b" })).toBe("ok");
    expect(await enter("rf_new", { now: 10_000 })).toBe("ok");
  });
});
