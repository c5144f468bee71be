import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { cancelRefund } from "../../src/features/refunds/operations/refunds.ts";
import { tell } from "../../src/features/refunds/provider-reads.ts";
import { checkRefund, getReview, resolveRefund } from "../../src/features/review/operations/review.ts";
import { Settings } from "../../src/platform/settings.ts";
import { newWorld, refusal } from "../support/workerd.ts";
import { AGENTS, OWNER, STRIPE_KEY, type World } from "../support/world.ts";

let world: World;
beforeEach(async () => {
  world = await newWorld();
});

const refundable = async (paymentId) => (await world.as(OWNER, getPayment, { paymentId })).refundableMinor;
const stored = async (id) => (await world.as(OWNER, getReview, { id })).refund;
const cancel = (id) => world.as(AGENTS[0], cancelRefund, { id });
const resolve = (id, outcome) => world.as(OWNER, resolveRefund, { id, outcome, note: "Looked in the Dashboard" });

describe("an unknown outcome", () => {
  beforeEach(() => {
    world.stripe.webhookMode = "drop";
  });

  it("a lost reply ends in one refund with no person, and blocks new keys meanwhile", async () => {
    const { id, payment } = await world.approved(["reply_lost"]);
    await world.drain();
    expect(await world.status(id)).toBe("outcome_unknown");
    await expect(world.request(payment, 100)).rejects.toMatchObject(refusal("outcome_unknown_on_payment"));
    await world.pass(2000);
    expect(await world.status(id)).toBe("succeeded");
    expect(world.paidOut(payment)).toEqual([2500]);
    expect(world.posts()).toHaveLength(1);
  });

  it("a lost request is replayed under the same key", async () => {
    const { id, payment } = await world.approved(["request_lost", "request_lost"]);
    await world.pass(10_000);
    expect(await world.status(id)).toBe("succeeded");
    expect(world.posts().map(({ idempotencyKey }) => idempotencyKey)).toEqual([id, id, id]);
    expect(world.paidOut(payment)).toEqual([2500]);
  });

  it("a cached 500 is only read after 23 hours, and its refund is found when it appears", async () => {
    world.stripe.laterMs = 30 * HOUR_MS;
    const { id, payment } = await world.approved(["error_500_refund_later"]);
    const sentAt = world.now;
    await world.pass(25 * HOUR_MS);
    expect(await world.status(id)).toBe("outcome_unknown");
    await world.as(OWNER, checkRefund, { id });
    await world.pass(2 * DAY_MS);
    expect(await world.status(id)).toBe("succeeded");
    expect(world.posts().filter(({ at }) => at >= sentAt + 23 * HOUR_MS)).toEqual([]);
    expect(world.stripe.counts.total).toBeLessThan(60);
    expect(world.paidOut(payment)).toEqual([2500]);
  });

  it.each(["rate_limited", "unauthorized"])(
    "a replay answered %s leaves it unknown, and it cannot be canceled",
    async (fault) => {
      const { id, payment } = await world.approved(["request_lost", fault]);
      await world.pass(1000);
      expect(world.posts()).toHaveLength(2);
      expect(await world.status(id)).toBe("outcome_unknown");
      await expect(cancel(id)).rejects.toMatchObject(refusal("wrong_status"));
      expect(await refundable(payment)).toBe(7500);
    },
  );

  it("a refusal of a replay settles it only once Stripe marks it as the saved result", async () => {
    const { id } = await world.approved(["request_lost", "balance_insufficient"]);
    await world.pass(1000);
    expect(await world.status(id)).toBe("outcome_unknown");
    await world.pass(5000);
    expect(await world.status(id)).toBe("failed");
  });

  it("is not replayed after someone refunded by hand", async () => {
    const { id, payment } = await world.approved(["request_lost"]);
    await world.drain();
    const byHand = world.stripe.refundOutside(payment, 2500);
    await world.pass(2 * HOUR_MS);
    expect(world.paidOut(payment)).toEqual([2500]);
    await world.as(OWNER, resolveRefund, { id, outcome: "refunded", note: "By hand", providerRefundId: byHand.id });
    expect(await refundable(payment)).toBe(7500);
  });

  it("holds back another approved refund of the payment, which goes once it is settled", async () => {
    const { id, payment } = await world.approved(["error_500_before_commit"]);
    const second = await world.request(payment, 1000);
    await world.drain();
    await world.approve(second.id);
    await expect(resolve(id, "not_refunded")).rejects.toMatchObject(refusal("wrong_status"));
    world.vars.SENDS_PAUSED = "true";
    await world.pass(2 * HOUR_MS);
    world.vars.SENDS_PAUSED = "";
    await world.as(OWNER, checkRefund, { id: second.id });
    await world.drain();
    expect((await world.refund(second.id)).nextStep).toContain(`${id} of the same payment must be settled first`);
    await resolve(id, "not_refunded");
    await world.drain();
    expect(world.paidOut(payment)).toEqual([1000]);
  });

  it('a refund that turns up after "not refunded" is recorded and flagged, though its room is gone', async () => {
    await world.sql("insert into limits values ('ws_world', 'lim', 'usd', 'total', 2500, null, null)");
    world.stripe.laterMs = 3 * DAY_MS;
    const first = await world.approved(["error_500_refund_later"]);
    await world.pass(26 * HOUR_MS);
    await resolve(first.id, "not_refunded");
    const second = await world.approved();
    await world.pass(10 * DAY_MS);
    expect(await stored(first.id)).toMatchObject({ status: "succeeded", attention: "contradicted" });
    expect(await world.status(second.id)).toBe("succeeded");
    expect(await world.sql("select spent_minor, held_minor from usage where day = 'all'")).toEqual([
      { spent_minor: 5000, held_minor: 0 },
    ]);
  });

  it("approval_required is held and never replayed", async () => {
    const [run, lapsed] = [await world.approved(["approval_required"]), await world.approved(["approval_required"])];
    await world.pass(13 * DAY_MS);
    expect(await world.status(run.id)).toBe("pending");
    expect(await refundable(run.payment)).toBe(7500);
    world.stripe.decideApproval(run.payment, true);
    await world.pass(3 * DAY_MS);
    expect(await world.status(run.id)).toBe("succeeded");
    expect(await world.status(lapsed.id)).toBe("outcome_unknown");
    expect(world.posts()).toHaveLength(2);
  });
});

it("a notRun report repeated after attempt 2 was claimed changes nothing", async () => {
  const { id } = await world.approved(["rate_limited"]);
  await world.drain();
  const network = world.network.bind(world);
  let during;
  world.network = async (url, init) => {
    if (init.method === "POST") {
      const before = await stored(id);
      await tell(world.services, id, { type: "report", attempt: 1, result: { outcome: "notRun", answer: {} } });
      during = { before, after: await stored(id) };
    }
    return network(url, init);
  };
  await world.pass(2000);
  expect(during.before).toMatchObject({ status: "submitting", sending: { attempt: 2 } });
  expect(during.after).toEqual(during.before);
  expect(await world.status(id)).toBe("succeeded");
});

describe("watching", () => {
  it.each(["normal", "repeat", "drop"])(
    "a failure days after success is followed and freed once (webhooks: %s)",
    async (mode) => {
      world.stripe.webhookMode = mode;
      const { id, payment } = await world.approved();
      await world.pass(4 * DAY_MS);
      world.stripe.setRefundStatus((await world.refund(id)).providerRefundId, "failed", "lost_or_stolen_card");
      await world.pass(mode === "drop" ? 30 * DAY_MS : 0);
      expect(await stored(id)).toMatchObject({ status: "failed", attention: "late_failure", dueAt: null });
      expect(await refundable(payment)).toBe(10_000);
      expect(
        await world.sql("select sum(moved_minor) as net, count(*) as moves from events where moved_minor <> 0"),
      ).toEqual([{ net: 0, moves: 2 }]);
      expect(await world.sql("select * from usage where spent_minor <> 0 or held_minor <> 0")).toEqual([]);
      expect(world.posts()).toHaveLength(1);
    },
  );

  it("a succeeded refund is read a handful of times in 30 days, and then left", async () => {
    const { id } = await world.approved();
    await world.pass(40 * DAY_MS);
    expect((await stored(id)).dueAt).toBeNull();
    expect(world.stripe.counts["GET /v1/refunds/:id"]).toBeGreaterThanOrEqual(3);
    expect(world.stripe.counts["GET /v1/refunds/:id"]).toBeLessThanOrEqual(5);
  });

  it.each([
    ["pending_forever", "succeeded", "succeeded", 7500],
    ["requires_action", "canceled", "failed", 10_000],
  ])("%s stays pending for five days, then follows Stripe to %s", async (fault, atStripe, ours, left) => {
    world.stripe.webhookMode = "drop";
    const { id, payment } = await world.approved([fault]);
    await world.pass(5 * DAY_MS);
    expect(await world.status(id)).toBe("pending");
    expect(await refundable(payment)).toBe(7500);
    world.stripe.setRefundStatus((await world.refund(id)).providerRefundId, atStripe);
    await world.pass(7 * HOUR_MS);
    expect(await world.status(id)).toBe(ours);
    expect(await refundable(payment)).toBe(left);
    expect(world.stripe.counts.total).toBeLessThan(60);
  });

  it("an event for the older of two refunds changes only that one", async () => {
    const { id, payment } = await world.approved();
    const newer = await world.request(payment, 1000);
    await world.approve(newer.id);
    await world.pass(MINUTE_MS);
    const before = await stored(newer.id);
    world.stripe.setRefundStatus((await world.refund(id)).providerRefundId, "failed");
    await world.drain();
    expect(await world.status(id)).toBe("failed");
    expect(before.status).toBe("succeeded");
    expect(await stored(newer.id)).toEqual(before);
  });

  it("a webhook with a wrong signature is refused", async () => {
    await world.approved();
    world.vars.PROVIDER_STRIPE_WEBHOOK = "whsec_other";
    await expect(world.drain()).rejects.toMatchObject(refusal("invalid_request"));
  });
});

describe("between approval and send", () => {
  it("a refund in Stripe's Dashboard returns it to a person, and nothing is sent", async () => {
    const { id, payment } = await world.approved();
    world.stripe.refundOutside(payment, 2500);
    await world.pass(HOUR_MS);
    expect(await stored(id)).toMatchObject({
      status: "awaiting_approval",
      review: { votes: [], returnedBecause: { code: "refunded_outside_since" } },
    });
    expect(world.posts()).toEqual([]);
    await world.approve(id);
    await world.drain();
    expect(world.paidOut(payment)).toEqual([2500, 2500]);
  });

  it.each([
    ["disputed", (payment) => world.stripe.dispute(payment), "disputed"],
    ["fully refunded", (payment) => world.stripe.refundOutside(payment, 10_000), "Nothing is left"],
  ])("a payment that is %s gives a clear failure and no retries", async (_name, happen, reason) => {
    const { id, payment } = await world.approved();
    happen(payment);
    await world.pass(DAY_MS);
    expect(await stored(id)).toMatchObject({ status: "failed", dueAt: null });
    expect((await world.refund(id)).failureReason).toContain(reason);
    expect(world.posts()).toEqual([]);
  });

  it("a revoked key leaves it waiting with the cause shown, until the key works again", async () => {
    const { id } = await world.approved();
    world.stripe.revokeKey(STRIPE_KEY);
    await world.pass(HOUR_MS);
    expect(await world.refund(id)).toMatchObject({ status: "approved", nextStep: expect.stringContaining("revoked") });
    world.stripe.addKey(STRIPE_KEY, "acct_world");
    await world.pass(15 * MINUTE_MS);
    expect(await world.status(id)).toBe("succeeded");
    expect(await world.sql("select distinct problem from connections")).toEqual([{ problem: null }]);
  });

  it("an approval that goes unsent for 24 hours returns to a person", async () => {
    world.vars.SENDS_PAUSED = "true";
    const { id } = await world.approved();
    await world.pass(DAY_MS + 11 * MINUTE_MS);
    const refund = await stored(id);
    expect(refund).toMatchObject({ status: "awaiting_approval", expiresAt: refund.statusSince + 7 * DAY_MS });
    expect(world.posts()).toEqual([]);
  });

  it("a read that is rate-limited is tried again at once, however long the refund has waited", async () => {
    const { id } = await world.approved();
    world.now += HOUR_MS;
    world.stripe.failNextReads(3, 429);
    await world.drain();
    expect(await world.status(id)).toBe("succeeded");
  });

  it("a lost queue message is made up for by the sweeper", async () => {
    const { id } = await world.approved();
    world.queue.length = 0;
    await world.pass(MINUTE_MS);
    expect(await world.status(id)).toBe("succeeded");
  });

  it("a poisoned message delays no other, and its refund says that it is stuck", async () => {
    const [poisoned, healthy] = [await world.approved(), await world.approved()];
    world.runners.set(poisoned.id, { execute: () => Promise.reject(new Error("broken")) });
    world.queue.unshift({ body: "nonsense", attempts: 1, at: 0 });
    await world.drain();
    expect(await world.status(healthy.id)).toBe("succeeded");
    await world.pass(30_000);
    expect((await world.refund(poisoned.id)).nextStep).toContain("keeps failing");
    world.runners.clear();
    await world.pass(7 * MINUTE_MS);
    expect(await world.status(poisoned.id)).toBe("succeeded");
  });
});

it("expiry is right on read, before the sweeper comes by", async () => {
  const payment = await world.pay();
  const { id } = await world.request(payment, 10_000);
  world.now += 7 * DAY_MS;
  expect(await world.status(id)).toBe("expired");
  expect(await refundable(payment)).toBe(10_000);
  await expect(world.approve(id)).rejects.toMatchObject(refusal("wrong_status"));
});

it("a replay that Stripe defers is held like any deferral, and cannot be written off", async () => {
  const { id } = await world.approved(["request_lost", "approval_required"]);
  await world.pass(2 * HOUR_MS);
  expect(await world.status(id)).toBe("pending");
  await expect(resolve(id, "not_refunded")).rejects.toMatchObject(refusal("wrong_status"));
});

it("our own refund turning up after a person adopted another is counted and flagged", async () => {
  world.stripe.laterMs = DAY_MS;
  const { id, payment } = await world.approved(["error_500_refund_later"]);
  await world.drain();
  const byHand = world.stripe.refundOutside(payment, 2500);
  await world.pass(2 * HOUR_MS);
  await world.as(OWNER, resolveRefund, { id, outcome: "refunded", note: "By hand", providerRefundId: byHand.id });
  await world.pass(2 * DAY_MS);
  expect((await stored(id)).attention).toBe("second_refund");
  expect(await refundable(payment)).toBe(5000);

  const ours = world.stripe.refundsOf(payment).find((refund) => refund.id !== byHand.id);
  const execute = (command) => world.services.refundObject(id).execute({ command });
  await execute({ type: "acknowledge", email: OWNER });
  const { version } = await stored(id);
  await execute({ type: "second_refund", providerRefundId: ours.id });
  expect(await stored(id)).toMatchObject({ attention: null, version });
  await execute({ type: "second_refund", providerRefundId: "re_third" });
  expect(await stored(id)).toMatchObject({ attention: "second_refund", version: version + 1 });
});

it("a read that fails does not count as a watch", async () => {
  world.stripe.webhookMode = "drop";
  const { id } = await world.approved();
  await world.pass(29.9 * DAY_MS);
  world.stripe.setRefundStatus((await world.refund(id)).providerRefundId, "failed");
  world.stripe.failNextReads(1, 500);
  await world.pass(DAY_MS);
  expect(await world.status(id)).toBe("failed");
});

it("a pause that the object has not heard of yet still stops the send", async () => {
  const { id } = await world.approved();
  await world.deliver(world.queue.shift(), {
    ...world.services,
    settings: new Settings({ ...world.vars, SENDS_PAUSED: "true" }),
  });
  expect(world.posts()).toEqual([]);
  expect(await world.status(id)).toBe("approved");
});

describe("on Clip", () => {
  async function approvedOnClip() {
    const payment = await world.payWithClip();
    const snapshot = await world.snapshot();
    const { id } = await world.request(payment, 6000, { requestKey: "clip" });
    await world.approve(id);
    return { id, payment, snapshot };
  }

  it("a refund that fails soon after it succeeded is noticed soon, with no webhook", async () => {
    const { id, payment } = await approvedOnClip();
    world.clip.scriptFaults(payment, ["fails_later"]);
    await world.pass(MINUTE_MS);
    expect(await stored(id)).toMatchObject({ status: "failed", attention: "late_failure" });
  });

  it("an answer outlives an outage of the ledger", async () => {
    const { id } = await approvedOnClip();
    const network = world.network.bind(world);
    world.network = (url, init) => {
      if (init.method === "POST") world.runners.set(id, { execute: () => Promise.reject(new Error("down")) });
      return network(url, init);
    };
    await world.pass(10 * MINUTE_MS);
    world.runners.clear();
    await world.pass(2 * MINUTE_MS);
    expect(await world.status(id)).toBe("succeeded");
  });
});

it("logs one line for each transition, with no secret or personal data", async () => {
  const payment = await world.pay(10_000, { name: "Jane Doe (sample)", email: "jane@sample.example" });
  const { id } = await world.request(payment, 2500, { requestKey: "jane" });
  await world.approve(id);
  await world.drain();
  expect(world.logs.map(({ refundId, to }) => [refundId, to])).toEqual(
    ["awaiting_approval", "approved", "submitting", "succeeded"].map((to) => [id, to]),
  );
  expect(JSON.stringify(world.logs)).not.toMatch(/jane|@|sk_test/i);
});
