/** Canceling a subscription and issuing a credit note, from the request to the Stripe stand-in. */

import { decodeJwt } from "jose";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { MAX_FOLLOW_UP_TRIES } from "../../src/core/refund/machine/follow-ups.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { eraseCustomer } from "../../src/features/privacy/operations/erasure.ts";
import { getReceipt } from "../../src/features/refunds/operations/receipts.ts";
import { cancelRefund, getRefund, requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { exportMovements } from "../../src/features/reports/operations/reports.ts";
import { sweepAnnouncements } from "../../src/features/review/announcements/announce.ts";
import { listAttention } from "../../src/features/review/operations/attention.ts";
import { openReview } from "../../src/features/review/operations/open-review.ts";
import { pause, unpause } from "../../src/features/review/operations/pause.ts";
import { acknowledgeRefund, getReview, rejectRefund } from "../../src/features/review/operations/review.ts";
import { refundLess, requestAsStaff } from "../../src/features/review/operations/staff-refunds.ts";
import { saveFollowUps } from "../../src/features/workspaces/operations/follow-ups.ts";
import { FOLLOW_UP_FAULTS } from "../../src/sandbox/stripe/follow-up-faults.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import {
  AGENTS,
  CLIP_CONNECTION,
  OWNER,
  RECEIVER,
  STRIPE_CONNECTION,
  STRIPE_KEY,
  WORKSPACE_ID,
  World,
} from "../support/world.ts";

const SUBSCRIBER = "subscriber@sample.example";
const RECEIPT_ADDRESS = "receipt@sample.example";

let world: World;
const turn = (cancellation, creditNotes = "off", connectionId = STRIPE_CONNECTION) =>
  world.as(OWNER, saveFollowUps, { connectionId, cancellation, creditNotes });

beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
  await turn("on");
});
afterEach(() => expect(world.stripe.followUps.moneyMoved()).toEqual([]));

async function subscribe(terms = {}) {
  const subscription = { periodEnds: [world.now / 1000 + 20 * 86_400], ...terms };
  const paperwork = { customer: { email: SUBSCRIBER }, email: RECEIPT_ADDRESS, invoice: {}, subscription };
  const made = world.stripe.createPayment(STRIPE_KEY, { amount: 1900, currency: "usd", ...paperwork });
  await world.as("agt_recorder", recordPayment, { providerPaymentId: made.paymentIntentId });
  return { ...made, paymentId: made.paymentIntentId };
}

const termsOf = ({ paymentId }, cancelSubscription?) => ({
  paymentId,
  amountMinor: 1900,
  requestKey: paymentId,
  cancelSubscription,
});
const ask = (sale, when?) => world.as("agt_0", requestRefund, termsOf(sale, when));
const seen = (id) => world.as("agt_0", getRefund, { id });
const statusesOf = async (id) => (await seen(id)).followUps?.map(({ status }) => status);
const stored = ({ subscriptionId }) => world.stripe.followUps.subscription(subscriptionId);
const notesOf = ({ invoiceId }) => world.stripe.followUps.creditNotesOf(invoiceId);
const writes = () => world.stripe.calls.filter(({ method, path }) => method !== "GET" && !path.includes("/refunds"));
const troubles = async () => (await world.as(OWNER, listAttention)).attention.map(({ trouble }) => trouble);
const forCustomer = (address, operation) => (services, actor, input) =>
  operation(services, { ...actor, customer: [address] }, input);
const refusal = (code) => ({ refusal: { code } });

async function refund(sale, when?) {
  const { id } = await ask(sale, when);
  await world.approve(id);
  await world.drain();
  return id;
}

/** The refund has succeeded, and its follow-ups have not been tried. */
async function refundAndStop(sale, when?) {
  const { id } = await ask(sale, when);
  await world.approve(id);
  await world.deliver(world.queue.findLast(({ body }) => body.refundId === id));
  expect(await world.status(id)).toBe("succeeded");
  return id;
}

describe("a cancellation", () => {
  it.each([
    ["now", { status: "canceled" }],
    ["at_period_end", { status: "active", cancelsAtPeriodEnd: true }],
  ])("%s follows the approved refund, once", async (when, state) => {
    const sale = await subscribe();
    const { id, nextStep } = await ask(sale, when);
    expect(nextStep).toContain("not canceled yet");
    await world.pass(HOUR_MS);
    expect(writes()).toEqual([]);
    await world.approve(id);
    await world.pass(HOUR_MS);
    expect(stored(sale)).toMatchObject(state);
    expect(writes()).toHaveLength(1);
    const after = await seen(id);
    expect(after.followUps).toEqual([{ type: "cancel_subscription", status: "done" }]);
    expect(after.nextStep).toContain("The subscription was canceled");
    expect(after.nextStep).not.toContain("does not cancel");
    const { receipt } = await world.as("agt_0", getReceipt, { id });
    expect(decodeJwt(receipt).refund).toMatchObject({ cancelSubscription: when, followUps: after.followUps });
  });

  it("is part of the request's identity, and a repeat needs neither Stripe nor the switch", async () => {
    const sale = await subscribe();
    const { id } = await ask(sale, "now");
    for (const other of [undefined, "at_period_end"])
      await expect(ask(sale, other)).rejects.toMatchObject(refusal("request_key_conflict"));
    world.now += HOUR_MS;
    world.stripe.revokeKey(STRIPE_KEY);
    expect(await ask(sale, "now")).toMatchObject({ id, replayed: true });
    await turn("off");
    expect(await ask(sale, "now")).toMatchObject({ id, replayed: true });
    await expect(world.approve(id)).rejects.toMatchObject(refusal("subscription_not_cancelable"));
  });

  it("is never approved automatically or in bulk", async () => {
    await world.sql(`update workspaces set rules = '{"usd":{"byRuleUpToMinor":5000}}'`);
    await world.sql("insert into limits values (?, 'lim', 'usd', 'day', 100000, null, null)", WORKSPACE_ID);
    const { id, status } = await ask(await subscribe(), "now");
    expect(status).toBe("awaiting_approval");
    expect((await world.request(await world.pay(), 1900)).status).toBe("approved");
    const { digest } = await world.as(OWNER, getReview, { id });
    const command = { type: "approve", email: OWNER, digest, bulkId: "blk_1" };
    expect(await world.objectFor(id).execute({ command })).toMatchObject({ refusal: { problem: "concern_in_bulk" } });
  });

  it("is refused without a subscription or the switch, and nothing is stored", async () => {
    await expect(ask({ paymentId: await world.pay() }, "now")).rejects.toMatchObject(
      refusal("subscription_not_cancelable"),
    );
    await turn("off");
    await expect(ask(await subscribe(), "now")).rejects.toMatchObject(refusal("subscription_not_cancelable"));
    expect(await world.sql("select id from refunds")).toEqual([]);
    await expect(turn("on", "off", CLIP_CONNECTION)).rejects.toMatchObject(refusal("invalid_request"));
  });

  it("is neither made nor seen for a customer who has only the receipt's address", async () => {
    const sale = await subscribe();
    await expect(
      world.as("agt_0", forCustomer(RECEIPT_ADDRESS, requestRefund), termsOf(sale, "now")),
    ).rejects.toMatchObject(refusal("subscription_not_cancelable"));
    const { id } = await world.as("agt_0", forCustomer(SUBSCRIBER, requestRefund), termsOf(sale, "now"));
    await world.approve(id);
    await world.drain();
    expect(JSON.stringify(await world.as("agt_0", forCustomer(RECEIPT_ADDRESS, getRefund), { id }))).not.toMatch(
      /subscription|follow/i,
    );
    expect((await world.as("agt_0", forCustomer(SUBSCRIBER, getRefund), { id })).followUps).toHaveLength(1);
  });

  it.each([
    ["rejected", (id) => world.as(OWNER, rejectRefund, { id })],
    ["canceled", (id) => world.as("agt_0", cancelRefund, { id })],
    ["expired", () => (world.now += 8 * DAY_MS)],
    [
      "failed",
      async (id, sale) => {
        await world.approve(id);
        world.stripe.refundOutside(sale.paymentId, 1900);
        await world.drain();
      },
    ],
  ])("is skipped when the refund is %s, and the agent is told", async (status, end) => {
    const sale = await subscribe();
    const { id } = await ask(sale, "now");
    await world.drain();
    await end(id, sale);
    expect(await seen(id)).toMatchObject({
      status,
      followUps: [{ status: "skipped" }],
      nextStep: expect.stringContaining("The subscription was not canceled"),
    });
    await world.pass(HOUR_MS);
    expect(writes()).toEqual([]);
  });

  it.each([
    ["is already canceled", "now", { status: "canceled", endedAt: 1_800_000_000 }],
    ["ends sooner", "at_period_end", { cancelAt: Date.parse("2027-03-12T00:00Z") / 1000 }],
  ])("counts as done if the subscription %s", async (_how, when, terms) => {
    expect(await statusesOf(await refund(await subscribe(terms), when))).toEqual(["done"]);
    expect(writes()).toEqual([]);
  });

  it("leaves a schedule to a person, who is told until they have seen it", async () => {
    await world.sql(
      "insert into notice_targets (id, workspace_id, name, kind, secret_name) values ('t', ?, 'Slack', 'slack', 'NOTICE_SLACK')",
      WORKSPACE_ID,
    );
    const id = await refund(await subscribe({ hasSchedule: true }), "now");
    expect(writes()).toEqual([]);
    expect(await seen(id)).toMatchObject({
      status: "succeeded",
      nextStep: expect.stringContaining("was not canceled"),
    });
    await sweepAnnouncements(world.services);
    await world.drain();
    expect(world.received.at(-1)).toMatchObject({
      url: expect.stringContaining(RECEIVER),
      body: expect.stringContaining("has a cancellation or credit note that failed"),
    });
    expect(await troubles()).toEqual(["follow_up"]);
    await world.as(OWNER, acknowledgeRefund, { id });
    expect(await troubles()).toEqual([]);
  });

  it("fails at once for a key that may not write, which still refunds", async () => {
    world.stripe.addKey(STRIPE_KEY, "acct_world", { readOnly: ["Subscriptions"] });
    expect(await statusesOf(await refund(await subscribe(), "now"))).toEqual(["failed"]);
    expect(await world.sql("select id from connections where problem is not null")).toEqual([]);
  });

  it("is given up after its last try", async () => {
    const sale = await subscribe();
    world.stripe.scriptFollowUpFaults(sale.subscriptionId, Array(MAX_FOLLOW_UP_TRIES).fill("request_lost"));
    const id = await refund(sale, "now");
    await world.pass(4 * HOUR_MS);
    expect(await statusesOf(id)).toEqual(["failed"]);
    expect((await seen(id)).events.filter(({ type }) => type === "follow_up_tried")).toHaveLength(MAX_FOLLOW_UP_TRIES);
    expect(await troubles()).toEqual(["follow_up"]);
  });

  it("is not made again once Stripe has forgotten its key, though the customer has resumed", async () => {
    const sale = await subscribe();
    const id = await refundAndStop(sale, "at_period_end");
    // The cancellation's reply is lost, and so is the read after it.
    const network = world.network.bind(world);
    world.network = async (url, init) => {
      const response = await network(url, init);
      if (stored(sale).cancelsAtPeriodEnd) throw new Error("The reply was lost");
      return response;
    };
    await world.drain();
    world.stripe.followUps.changeSubscription(sale.subscriptionId, { cancelsAtPeriodEnd: false, cancelAt: undefined });
    world.now += 2 * DAY_MS;
    await world.pass(HOUR_MS);
    expect(writes()).toHaveLength(1);
    expect(await statusesOf(id)).toEqual(["failed"]);
  });

  it("is not made again after a restore, though the customer has resumed", async () => {
    const sale = await subscribe();
    const id = await refundAndStop(sale, "at_period_end");
    const [copy, messages] = [await world.snapshot(), structuredClone(world.queue)];
    await world.drain();
    world.stripe.followUps.changeSubscription(sale.subscriptionId, { cancelsAtPeriodEnd: false, cancelAt: undefined });
    await world.restore(copy);
    world.queue.push(...messages);
    await world.pass(HOUR_MS);
    expect(writes()).toHaveLength(1);
    expect(await statusesOf(id)).toEqual(["done"]);
  });

  it("is not made again for a request whose row was deleted, and whose refund the provider shows", async () => {
    const sale = await subscribe();
    const terms = { ...termsOf(sale, "at_period_end"), amountMinor: 900 };
    const askAndApprove = async () => {
      const { id } = await world.as(AGENTS[0], requestRefund, terms);
      await world.approve(id);
      await world.pass(DAY_MS);
      return id;
    };
    await askAndApprove();
    world.stripe.followUps.changeSubscription(sale.subscriptionId, { cancelsAtPeriodEnd: false, cancelAt: undefined });
    await world.sql("delete from refunds");
    const id = await askAndApprove();
    expect([await world.status(id), world.paidOut(sale.paymentId).length]).toEqual(["succeeded", 1]);
    expect(writes()).toHaveLength(1);
    expect(await statusesOf(id)).toEqual(["failed"]);
  });

  it.each([
    ["now", undefined, "canceled"],
    ["now", "no", "active"],
    [undefined, "now", "canceled"],
  ])("asked as %s and refunded less with %s leaves it %s", async (asked, chosen, status) => {
    const sale = await subscribe();
    const { id } = await ask(sale, asked);
    const { digest } = await world.as(OWNER, openReview, { id });
    await world.as(OWNER, refundLess, { id, digest, amountMinor: 900, cancelSubscription: chosen });
    await world.drain();
    expect(world.paidOut(sale.paymentId)).toEqual([900]);
    expect(stored(sale).status).toBe(status);
  });

  it("can come with a staff refund", async () => {
    const sale = await subscribe();
    await world.approve((await world.as(OWNER, requestAsStaff, termsOf(sale, "now"))).refund.id);
    await world.drain();
    expect(stored(sale).status).toBe("canceled");
  });
});

describe("a credit note", () => {
  it("is issued only for an invoice's refund that succeeds after it is turned on", async () => {
    const [before, after] = [await subscribe(), await subscribe()];
    const earlier = await refund(before);
    await turn("off", "silent");
    const [later, plain] = [await refund(after), await refund({ paymentId: await world.pay() })];
    await world.pass(HOUR_MS);
    expect([notesOf(before).length, notesOf(after).length]).toEqual([0, 1]);
    expect(await Promise.all([earlier, later, plain].map(statusesOf))).toEqual([undefined, ["done"], undefined]);
    const rows = (await Array.fromAsync((await world.as(OWNER, exportMovements)).pages)).flat();
    expect(rows.find(({ refundId }) => refundId === later)).toMatchObject({
      invoice: expect.any(String),
      creditNote: expect.stringContaining("-CN-"),
    });
    expect(rows.find(({ refundId }) => refundId === plain)).toMatchObject({ invoice: null, creditNote: null });
  });

  it("alerts someone if its refund fails later", async () => {
    await turn("off", "silent");
    const id = await refund(await subscribe());
    world.stripe.setRefundStatus((await seen(id)).providerRefundId, "failed");
    await world.drain();
    for (const attention of ["late_failure", "credit_note_stands", null]) {
      expect((await world.as(OWNER, getReview, { id })).refund.attention).toBe(attention);
      await world.as(OWNER, acknowledgeRefund, { id });
    }
  });
});

describe("both follow-ups", () => {
  beforeEach(() => turn("on", "silent"));

  // Stripe saves a 500 under the key, and "refused_unsaved" is a refusal, so those end with a person.
  const passing = FOLLOW_UP_FAULTS.filter((fault) => !["error_500_before_commit", "refused_unsaved"].includes(fault));
  it.each(passing)("take effect once through %s", async (fault) => {
    const sale = await subscribe();
    for (const subject of [sale.subscriptionId, sale.invoiceId]) world.stripe.scriptFollowUpFaults(subject, [fault]);
    const id = await refund(sale, "now");
    await world.pass(10 * MINUTE_MS);
    expect(await statusesOf(id)).toEqual(["done", "done"]);
    expect([stored(sale).status, notesOf(sale).length]).toEqual(["canceled", 1]);
    expect(world.paidOut(sale.paymentId)).toEqual([1900]);
  });

  it("wait for a pause to end, and outlast an erasure", async () => {
    const sale = await subscribe();
    const id = await refundAndStop(sale, "now");
    await world.as(OWNER, pause);
    await world.as("agt_recorder", eraseCustomer, { customer: [SUBSCRIBER] });
    await world.pass(10 * MINUTE_MS);
    expect(writes()).toEqual([]);
    expect((await seen(id)).events.map(({ type }) => type)).not.toContain("follow_up_tried");
    await world.as(OWNER, unpause);
    await world.pass(2 * MINUTE_MS);
    expect(await statusesOf(id)).toEqual(["done", "done"]);
    expect(JSON.stringify([await world.snapshot(), [...world.journalStorage]])).not.toContain(SUBSCRIBER);
  });

  it("are not made once they are turned off, and a person hears of the cancellation", async () => {
    const id = await refundAndStop(await subscribe(), "now");
    await turn("off");
    await world.drain();
    expect(writes()).toEqual([]);
    expect(await statusesOf(id)).toEqual(["failed", "skipped"]);
  });
});
