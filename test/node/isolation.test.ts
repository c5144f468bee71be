import { beforeEach, describe, expect, it } from "vitest";
import { Refused } from "../../src/core/refusal.ts";
import { DAY_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { addChannel } from "../../src/features/notifications/operations/channels.ts";
import { listPayments } from "../../src/features/payments/operations/payments.ts";
import { drainBacklog, stripeLatencyMs } from "../support/backlog.ts";
import { BatchingWorld } from "../support/batching.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { CLIP_CONNECTION, OWNER, RECEIVER, STRIPE_CONNECTION } from "../support/world.ts";

let world: BatchingWorld;
beforeEach(async () => {
  world = await new BatchingWorld(new SqliteDatabase()).setUp();
  world.stripe.webhookMode = "drop";
});

const isClip = (url) => url.startsWith(world.vars.CLIP_API_URL);
const logged = (event) => world.logs.filter((entry) => entry.event === event);
const payments = () => world.queue.filter(({ body }) => body.type === "payment");

/** Approved refunds, whose wake-up messages are held until `release`. */
async function prepare(count, connectionId) {
  const refunds = [];
  while (refunds.length < count) {
    const payment = await (connectionId === CLIP_CONNECTION ? world.payWithClip() : world.pay());
    const { id } = await world.request(payment, 2500);
    await world.approve(id);
    refunds.push({ id, payment, connectionId });
  }
  world.queue = world.queue.filter(({ body }) => !body.refundId && !body.isForReview);
  return refunds;
}

function release(refunds, more = {}) {
  for (const { id, connectionId } of refunds)
    world.queue.push({ body: { refundId: id, connectionId, ...more }, attempts: 1, at: world.now });
}

async function expectPaidWithin(ms, refunds) {
  await world.run(ms);
  for (const { id, payment } of refunds) {
    expect(await world.status(id)).toBe("succeeded");
    expect(world.paidOut(payment)).toEqual([2500]);
  }
}

describe("a healthy connection's refunds settle within 5 s", () => {
  it.each([
    ["hangs, in the same batch", 30, 0, Infinity],
    ["hangs, in the batch before", 30, 1, Infinity],
    ["hangs, with several batches ahead", 120, 1, Infinity],
    ["is slow", 30, 1, 700],
  ])("while Clip %s", async (_how, count, headStartMs, clipMs) => {
    const [onClip, onStripe] = [await prepare(count, CLIP_CONNECTION), await prepare(6, STRIPE_CONNECTION)];
    world.latencyMs = (url) => (isClip(url) ? clipMs : 300);
    release(onClip);
    if (headStartMs) await world.run(headStartMs);
    release(onStripe);
    await expectPaidWithin(5000, onStripe);

    await world.run(3 * MINUTE_MS);
    expect(world.queue.length).toBeLessThan(4 * count);
    world.latencyMs = () => 0;
    await world.run(5 * MINUTE_MS);
    for (const { id, payment } of onClip) {
      expect(await world.status(id)).toBe("succeeded");
      expect(world.clip.refundsOf(payment)).toHaveLength(1);
    }
    expect(logged("message.dead")).toEqual([]);
  });

  it("beyond Stripe's own delays, behind a paced backlog that hangs", async () => {
    const [onClip, onStripe] = [await prepare(120, CLIP_CONNECTION), await prepare(6, STRIPE_CONNECTION)];
    world.latencyMs = (url, init) => (isClip(url) ? Infinity : stripeLatencyMs(url, init));
    world.hopMs = () => 40;
    release(onClip, { paced: true, pace: { account: "clip", intervalMs: 1000 / 24 } });
    await world.run(100);
    release(onStripe);
    await world.run(5000);
    expect(world.stripe.counts["GET /v1/payment_intents/:id"]).toBe(2 * onStripe.length);
    await world.run(2000);
    world.hopMs = () => 0;
    await expectPaidWithin(0, onStripe);
  });

  it("while Clip hangs on sends only", async () => {
    const [onClip, onStripe] = [await prepare(30, CLIP_CONNECTION), await prepare(6, STRIPE_CONNECTION)];
    const sendTakes = (init) => (init.method === "POST" ? 19_000 : 100);
    world.latencyMs = (url, init) => (isClip(url) ? sendTakes(init) : 300);
    release(onClip);
    await world.run(1);
    release(onStripe);
    await expectPaidWithin(5000, onStripe);
    world.latencyMs = () => 0;
    await world.run(MINUTE_MS);
    for (const { payment } of onClip) expect(world.clip.refundsOf(payment)).toHaveLength(1);
  });

  it("while a channel hangs, and another channel hears of them", async () => {
    for (const name of ["hanging", "healthy"])
      await world.as(OWNER, addChannel, {
        kind: "webhook",
        name,
        url: `${RECEIVER}/${name}`,
        secretName: "NOTICE_WEBHOOK",
      });
    const refunds = await prepare(6, STRIPE_CONNECTION);
    const early = world.queue.length / 2;
    for (const { body } of world.queue)
      body.targetId = (await world.sql("select target_id from notices where id = ?", body.id))[0].target_id;
    world.latencyMs = (url) => (url.endsWith("hanging") ? Infinity : 300);
    release(refunds);
    await expectPaidWithin(5000, refunds);
    expect(early).toBe(12);
    expect(world.received.length).toBeGreaterThanOrEqual(early);
  });

  it("while one call of its own hangs", async () => {
    const [unlucky, ...others] = await prepare(7, STRIPE_CONNECTION);
    world.latencyMs = (url) => (url.includes(unlucky.payment) ? Infinity : 300);
    release([unlucky]);
    await world.run(2000);
    release(others);
    await expectPaidWithin(1000, others);
  });
});

it("a backlog on one healthy connection drains at full width", async () => {
  const refunds = await prepare(90, STRIPE_CONNECTION);
  world.latencyMs = () => 300;
  release(refunds);
  await expectPaidWithin((90 * 3 * 300) / 6, refunds);
});

describe("a backlog under Stripe's real delays", () => {
  it("goes out just under Stripe's limit, though a sweep and early webhooks meet it", async () => {
    const drained = await drainBacklog(200, { sweepAfterMs: 4000 });
    expect(drained).toMatchObject({ paidOnce: 200, calls: 600, refused: 0, deadLetters: 0 });
    expect(drained.perSecond).toBeGreaterThan(18);
  }, 60_000);

  it.each([
    ["in test mode", { mode: "test", hasSavedCustomers: true }, 25],
    [
      "approved in bulk, in test mode",
      { mode: "test", inBulk: true, hasSavedCustomers: true, sweepAfterMs: 50_000 },
      25,
    ],
    ["of automatic approvals that each read another payment", { isAutomatic: true }, 60],
  ])("%s meets no rate limit", async (_which, scenario, mostCalls) => {
    const drained = await drainBacklog(40, { sweepAfterMs: 2000, ...scenario });
    expect(drained).toMatchObject({ paidOnce: 40, refused: 0, deadLetters: 0 });
    expect(drained.busiestSecond).toBeLessThan(mostCalls);
  });

  it("that was never paused is paced too, and does not wait for each refund in turn", async () => {
    const drained = await drainBacklog(40, { sweepAfterMs: 50_000, wasPaused: false, addsConsumers: false });
    expect(drained).toMatchObject({ paidOnce: 40, calls: 120, refused: 0 });
    expect(drained.perSecond).toBeGreaterThan(5);
  });
});

describe("work that fails after its batch has ended", () => {
  /** The refund's object fails so many times when it is given the provider's answer to a read. */
  function failAfterRead({ id }, times) {
    const runner = world.runners.get(id);
    const execute = (call) =>
      call.command.type === "observe" && times-- > 0 ? Promise.reject(new Error("broken")) : runner.execute(call);
    world.runners.set(id, { execute });
  }

  it("is tried again before the next sweep", async () => {
    const [refund] = await prepare(1, STRIPE_CONNECTION);
    failAfterRead(refund, 1);
    world.latencyMs = () => 1000;
    release([refund]);
    await expectPaidWithin(8000, [refund]);
  });

  it.each([
    ["in a paced backlog", 3, 230],
    ["at a slow provider", 1, 1000],
  ])("says that it keeps failing, %s", async (_where, count, latencyMs) => {
    const refunds = await prepare(count, STRIPE_CONNECTION);
    for (const refund of refunds) failAfterRead(refund, Infinity);
    world.latencyMs = () => latencyMs;
    await world.run(2 * MINUTE_MS);
    for (const { id } of refunds) expect((await world.refund(id)).nextStep).toContain("keeps failing");
    expect(logged("message.failed")).toHaveLength(4 * count);

    world.runners.clear();
    await expectPaidWithin(7 * MINUTE_MS, refunds);
  });
});

describe("a webhook that overtakes the answer to its send", () => {
  async function overtake() {
    const [refund] = await prepare(1, STRIPE_CONNECTION);
    world.stripe.webhookMode = "normal";
    world.latencyMs = () => 300;
    release([refund]);
    // The payment and its fraud warnings have been read, and the send is under way.
    await world.run(800);
    expect(await world.status(refund.id)).toBe("submitting");
    return refund;
  }

  async function deliverWebhooks() {
    await world.stripe.tick();
    expect(world.webhooks).not.toEqual([]);
    const answers = Promise.all(world.webhooks.splice(0).map((webhook) => world.deliverWebhook(webhook)));
    let isAnswered = false;
    void answers.then(() => (isAnswered = true));
    while (!isAnswered) await world.run(100);
  }

  it("costs no read if the answer says the same", async () => {
    const refund = await overtake();
    const calls = world.stripe.counts.total;
    await deliverWebhooks();
    await expectPaidWithin(5000, [refund]);
    expect(world.stripe.counts.total).toBe(calls);
  });

  it("is followed if the answer never comes", async () => {
    const refund = await overtake();
    world.crash();
    await deliverWebhooks();
    await expectPaidWithin(2000, [refund]);
  });

  it("is followed if it has later news than the answer", async () => {
    const { id, payment } = await overtake();
    world.stripe.setRefundStatus(world.stripe.refundsOf(payment)[0].id, "failed");
    await deliverWebhooks();
    await world.run(5000);
    expect(await world.status(id)).toBe("failed");
  });
});

describe("no provider event is lost", () => {
  // A plain list, since opening one payment would wait for the provider, on a clock that stands still.
  const refundable = async () => (await world.as(OWNER, listPayments)).data[0].refundableMinor;

  /** A refund by hand, which only the sync discovers. */
  async function eventFromSync() {
    const payment = await world.pay();
    world.stripe.refundOutside(payment, 4000);
    await world.startSyncs();
    world.latencyMs = (url) => (url.includes("/events") ? 100 : 0);
    await world.run(MINUTE_MS);
    return payment;
  }

  it.each([
    ["ten seconds", 10_000],
    ["three hours", 180 * MINUTE_MS],
  ])("to an outage of %s", async (_span, ms) => {
    await eventFromSync();
    const endsAt = world.now + ms;
    world.latencyMs = () => {
      if (world.now < endsAt) throw new Error("Connection refused");
      return 0;
    };
    await world.run(ms - 1);
    expect(await refundable()).toBe(10_000);
    await world.run(2 * MINUTE_MS + ms / 3);
    expect(logged("message.dead")).not.toEqual([]);
    expect(await refundable()).toBe(6000);
  });

  it("to an outage that meets the sync's own page", async () => {
    const payment = await world.pay();
    world.stripe.refundOutside(payment, 4000);
    await world.startSyncs();
    world.latencyMs = () => Infinity;
    await world.run(30 * MINUTE_MS);
    expect(await refundable()).toBe(10_000);
    world.latencyMs = () => 0;
    await world.run(2 * MINUTE_MS);
    expect(await refundable()).toBe(6000);
  });

  it("to a crash of detached work", async () => {
    await eventFromSync();
    world.latencyMs = () => 10_000;
    await world.run(3000);
    world.crash();
    expect(await refundable()).toBe(10_000);
    await world.run(2 * MINUTE_MS);
    expect(await refundable()).toBe(6000);
    expect(payments()).toEqual([]);
  });

  it("until it has failed for 30 days", async () => {
    const body = { type: "payment", connectionId: STRIPE_CONNECTION, chargeId: "ch_1", providerRefundId: null };
    for (const days of [29, 30])
      await world.deliver({ body: { ...body, goingRoundSince: world.now - days * DAY_MS }, attempts: 1, isDead: true });
    expect(payments()).toHaveLength(1);
    expect(logged("cue.abandoned")).toHaveLength(1);
  });

  it("to a busy ledger, which counts as no failure", async () => {
    const [refund] = await prepare(1, STRIPE_CONNECTION);
    world.runners.set(refund.id, { execute: () => Promise.reject(new Refused("busy", "The ledger is closed.")) });
    release([refund], { mayHaveNews: true, unknownField: 1 });
    await world.run(5 * MINUTE_MS);
    expect(world.queue.filter(({ body }) => body.mayHaveNews)).toMatchObject([
      { attempts: 1, body: { unknownField: 1 } },
    ]);
    expect(world.queue.length).toBeLessThan(4);
    expect([...logged("message.failed"), ...logged("message.dead")]).toEqual([]);
    world.runners.clear();
    await expectPaidWithin(5000, [refund]);
  });
});
