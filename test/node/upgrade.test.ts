/** A ledger that the release wrote, migrated and then read and finished through today's operations. */
import { createLocalJWKSet, jwtVerify } from "jose";
import { Webhook } from "standardwebhooks";
import { beforeAll, beforeEach, describe, expect, it } from "vitest";
import { sumOf } from "../../src/core/money/statement.ts";
import { STATUSES } from "../../src/core/refund/refund.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { agentForKey } from "../../src/features/auth/api-keys.ts";
import { getJobs } from "../../src/features/payments/operations/imports.ts";
import { listPayments, recordPayment } from "../../src/features/payments/operations/payments.ts";
import { erasePayer } from "../../src/features/privacy/operations/erasure.ts";
import { listRefunds } from "../../src/features/refunds/operations/lists.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { getReceipt } from "../../src/features/refunds/operations/receipts.ts";
import { cancelRefund, requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { publicKeys } from "../../src/features/refunds/receipts.ts";
import { getAudit } from "../../src/features/reports/operations/audit.ts";
import { getOverview } from "../../src/features/reports/operations/reports.ts";
import { unpause } from "../../src/features/review/operations/pause.ts";
import { getReview, rejectRefund, resolveRefund } from "../../src/features/review/operations/review.ts";
import { getSetup } from "../../src/features/workspaces/operations/workspaces.ts";
import { RECEIVER, STRIPE_CONNECTION, STRIPE_KEY } from "../support/world.ts";
import { ADMIN, APPROVER, CASES, OWNER, VIEWER } from "../upgrade/cases.ts";
import { openReleasedWorld, shop, stored } from "../upgrade/released.ts";

const NAMES = Object.keys(CASES);
const OPEN = NAMES.filter((name) => CASES[name].ends);

let world;
const reopen = () => {
  world = openReleasedWorld();
};

const statusOf = (name) => world.status(stored[name].id);
const approve = (name, email) => world.approve(stored[name].id, email);
const holderOf = (key) => agentForKey(world.services, { limit: async () => ({ success: true }) }, key);
const withKey = async (key, operation, input) => operation(world.services, await holderOf(key), input);
const without = (record, ...names) =>
  Object.fromEntries(Object.entries(record).filter(([key]) => !names.includes(key)));

function paidOut(name) {
  const { provider, payment } = stored[name];
  if (provider === "stripe") return world.paidOut(payment);
  return world.clip
    .refundsOf(payment)
    .flatMap(({ status, amountMinor }) => (status === "approved" ? [amountMinor] : []));
}

async function deliverOnly(isWanted) {
  const messages = world.queue.splice(0).filter(({ body }) => isWanted(body));
  expect(messages).not.toEqual([]);
  for (const message of messages) await world.deliver(message);
}

function loseQueueAndWait() {
  world.queue.length = 0;
  return world.pass(10 * MINUTE_MS);
}

/** All that the shop's people still have to do. */
async function finishEverything() {
  await world.as(ADMIN, unpause);
  await world.drain();
  for (const name of ["awaiting", "announced", "oneOfTwoVotes", "returned"]) await approve(name, ADMIN);
  await world.as(APPROVER, rejectRefund, { id: stored.disputed.id });
  await world.as(ADMIN, resolveRefund, { id: stored.unknownAtClip.id, outcome: "refunded", note: "It is listed." });
  await world.pass(2 * DAY_MS);
}

describe("what the release stored", () => {
  beforeAll(reopen);

  it("has a refund in every status, each listed under it", async () => {
    for (const status of STATUSES) {
      const { data } = await world.as(VIEWER, listRefunds, { status });
      const expected = NAMES.filter((name) => CASES[name].was === status);
      expect(expected, status).not.toEqual([]);
      expect(data.map(({ requestKey }) => requestKey).sort()).toEqual(expected.sort());
    }
  });

  // Wording may change. That staff can still read the causes and notes is checked on the console's pages.
  it.each(NAMES)("keeps the terms and the history of the refund %s", async (name) => {
    const { id, refundSeen } = stored[name];
    const refund = await world.refund(id);
    expect(refund).toMatchObject({
      ...without(refundSeen, "nextStep", "rule", "decisionNote", "failureReason"),
      events: refundSeen.events.map((event) => without(event, "detail", "actor", "providerAnswer")),
    });
    expect(Boolean(refund.failureReason)).toBe(CASES[name].was === "failed");
  });

  it.each(Object.keys(stored))("keeps the payment of %s, found by order, address and name", async (name) => {
    const { payment: paymentId, paymentSeen } = stored[name];
    const payment = await world.as(VIEWER, getPayment, { paymentId });
    expect(payment).toMatchObject(without(paymentSeen, "notRefundableReason"));
    expect(Boolean(payment.notRefundableReason)).toBe(Boolean(paymentSeen.notRefundableReason));
    for (const query of [paymentSeen.orderId, paymentSeen.customer.email, paymentSeen.customer.name]) {
      const { data } = await world.as(VIEWER, listPayments, { query });
      expect(
        data.map(({ id }) => id),
        query,
      ).toEqual([paymentSeen.id]);
    }
  });

  it("keeps agents, keys, members, limits with their use, totals and the audit log", async () => {
    expect(await world.as(VIEWER, getSetup)).toMatchObject(shop.setup);
    for (const { day, currency, amountMinor } of shop.totals) {
      const { statements } = await world.as(VIEWER, getOverview, { from: day, to: day });
      expect(statements.find((each) => each.currency === currency).lines.net.amountMinor).toBe(amountMinor);
    }
    const { tallies } = await world.as(VIEWER, getOverview);
    const [history] = await world.sql(`select sum(moved_minor > 0) as refunded, sum(moved_minor < 0) as reversed,
      sum(type = 'rejected') as rejected from events`);
    for (const [part, count] of Object.entries(history)) expect(sumOf(tallies, [part]).count, part).toBe(count);
    const log = async (kind) => (await world.as(VIEWER, getAudit, { kind })).entries;
    const whoAndWhen = (entries) => entries.map(({ actor, at }) => ({ actor, at }));
    expect(await log("change")).toMatchObject(whoAndWhen(shop.changes));
    expect(await log("refusal")).toMatchObject(whoAndWhen(shop.refusals));
    expect(await log("approval")).toHaveLength(22);
    expect(await log("cancellation")).toMatchObject([{ who: "admin@sample.example" }]);
    expect((await log("resolution")).map(({ action }) => action.split(" as ")[1]).sort()).toEqual([
      "not refunded",
      "refunded",
    ]);
  });

  it("verifies its receipt after the secret was rotated, and signs a new one on the same terms", async () => {
    const { receipt } = await world.as(VIEWER, getReceipt, { id: stored.paid.id });
    const keys = createLocalJWKSet(await publicKeys(world.services));
    for (const signed of [shop.receipt, receipt]) {
      expect((await jwtVerify(signed, keys)).payload).toMatchObject({
        sub: stored.paid.id,
        refund: { status: "succeeded", amountMinor: 7500, reason: "requested_by_customer" },
        approvedByRule: false,
        approvedBy: [expect.any(String)],
      });
    }
  });
});

describe("after the upgrade", () => {
  beforeEach(reopen);

  it("a revoked key, an expired one and a disabled agent's stay refused", async () => {
    for (const cause of ["revoked", "expired", "disabled"])
      await expect(holderOf(shop.keys[cause])).rejects.toMatchObject({
        refusal: { code: "unauthorized", detail: expect.stringContaining(cause) },
      });
  });

  it("the keys in use work, under the same rule", async () => {
    const ask = async (amountMinor) => {
      const { paymentIntentId: paymentId } = world.stripe.createPayment(STRIPE_KEY, {
        amount: 99_000,
        currency: "usd",
      });
      await withKey(shop.keys.recorder, recordPayment, { providerPaymentId: paymentId });
      return withKey(shop.keys.agent, requestRefund, { paymentId, amountMinor, requestKey: `new-${amountMinor}` });
    };
    expect((await ask(5000)).status).toBe("approved");
    expect((await ask(5001)).status).toBe("awaiting_approval");
    await expect(ask(90_001)).rejects.toMatchObject({ refusal: { code: "refused_by_rule" } });
  });

  it("every request key still names its refund", async () => {
    for (const name of NAMES) {
      const { id, request } = stored[name];
      const repeat = await world.as(shop.agentId, requestRefund, request);
      expect(repeat, name).toMatchObject({ id, replayed: true, status: CASES[name].was });
    }
  });

  it("the first of two votes still counts, once", async () => {
    expect((await world.as(VIEWER, getReview, { id: stored.oneOfTwoVotes.id })).votes).toEqual([APPROVER]);
    await approve("oneOfTwoVotes", APPROVER);
    expect(await statusOf("oneOfTwoVotes")).toBe("awaiting_approval");
    await approve("oneOfTwoVotes", ADMIN);
    expect(await statusOf("oneOfTwoVotes")).toBe("approved");
  });

  it("a dispute still bars approval", async () => {
    await expect(approve("disputed", ADMIN)).rejects.toMatchObject({ refusal: { code: "payment_not_refundable" } });
  });

  it("the pause still holds", async () => {
    await world.pass(HOUR_MS);
    expect(world.posts()).toEqual([]);
    expect([await statusOf("heldByPause"), await statusOf("approved")]).toEqual(["approved", "approved"]);
  });

  it("a queued answer is taken", async () => {
    await deliverOnly((body) => body.report);
    for (const name of ["answerQueued", "clipAnswerQueued", "refusalQueued"])
      expect(await statusOf(name), name).toBe(CASES[name].ends);
  });

  it("a queued provider event reads the provider", async () => {
    world.stripe.setRefundStatus(stored.pending.refundSeen.providerRefundId, "succeeded");
    await deliverOnly((body) => body.cued);
    expect(await statusOf("pending")).toBe("succeeded");
  });

  it("queued news of a payment brings in its outside refund", async () => {
    const { payment: paymentId, paymentSeen } = stored.refundedOutside;
    await deliverOnly((body) => body.type === "payment");
    expect((await world.as(VIEWER, getPayment, { paymentId })).refundableMinor).toBe(
      paymentSeen.refundableMinor - 2200,
    );
  });

  it("a queued import runs", async () => {
    world.stripe.createPayment(STRIPE_KEY, { amount: 1234, currency: "usd", created: world.now - 3 * DAY_MS });
    await deliverOnly((body) => body.type === "job");
    await world.drain();
    expect((await world.as(VIEWER, listPayments, { amountMinor: 1234 })).data).toHaveLength(1);
    expect(await world.as(VIEWER, getJobs)).toContainEqual(expect.objectContaining({ kind: "backfill", dueAt: null }));
  });

  it.each([
    ["from the queue", () => deliverOnly((body) => body.type === "notice")],
    ["by the sweeper", loseQueueAndWait],
  ])("waiting notifications go out once, %s", async (_how, deliver) => {
    await deliver();
    const { id, paymentSeen } = stored.announced;
    const about = world.received.filter(({ body }) => body.includes(id));
    expect(about.map(({ url }) => String(url)).sort()).toEqual([RECEIVER, world.vars.NOTICE_SLACK]);

    const [webhook, slack] = about.sort((one, other) => String(one.url).length - String(other.url).length);
    expect(slack.body).toContain("$77.00");
    expect(slack.body).toContain(paymentSeen.orderId);
    expect(JSON.parse(webhook.body)).toMatchObject({
      type: "refund.awaiting_approval",
      data: { id, amountMinor: 7700, amountDisplay: "$77.00", nextStep: expect.stringContaining("No money has moved") },
    });
    const headers = new Headers(webhook.headers);
    const signer = new Webhook(world.vars.NOTICE_WEBHOOK);
    expect(headers.get("webhook-signature")).toBe(
      signer.sign(headers.get("webhook-id"), new Date(webhook.at), webhook.body),
    );
  });

  it("the walk hands the note of every refund in the ledger to the journal", async () => {
    const { id: lost } = stored.lostToRestore;
    const notes = [...world.notes].filter(([id]) => id !== lost);
    expect(notes).not.toEqual([]);
    await loseQueueAndWait();
    expect([...world.notes.keys()].filter((id) => id !== lost)).toEqual([]);
    for (const [id, { refund }] of notes)
      expect(world.journalStorage.get(`sent:${id}`), id).toBeGreaterThanOrEqual(refund.sending.attempt);
  });

  it("a Reconcile that was under way is dropped, and its message changes nothing", async () => {
    const { now } = shop;
    world = openReleasedWorld(
      `insert into jobs values ('${STRIPE_CONNECTION}','reconcile',0,${now},NULL,0,0,NULL,${now},${now});`,
    );
    const before = await world.snapshot();
    const body = { type: "job", connectionId: STRIPE_CONNECTION, kind: "reconcile" };
    world.queue = [{ body, attempts: 1, at: now }];
    await world.drain();
    expect([world.queue, await world.snapshot()]).toEqual([[], before]);
    expect((await world.as(VIEWER, getJobs)).map(({ kind }) => kind)).toEqual(["backfill"]);
  });

  it("a send that only its object remembers is not made again, though Stripe has forgotten the key", async () => {
    const { id, request } = stored.lostToRestore;
    world.now += 2 * DAY_MS;
    world.queue.length = 0;
    await world.as(ADMIN, unpause);
    expect(await world.as(shop.agentId, requestRefund, request)).toMatchObject({ id, replayed: true });
    await expect(world.as(ADMIN, cancelRefund, { id })).rejects.toMatchObject({ refusal: { code: "wrong_status" } });
    await world.pass(HOUR_MS);
    expect(await statusOf("lostToRestore")).toBe("succeeded");
    expect(paidOut("lostToRestore")).toEqual([7100]);
  });

  it.each([
    ["once", 1],
    ["twice", 2],
  ])("every open refund ends, paid exactly once, with each queued message delivered %s", async (_how, times) => {
    world.queue = world.queue.flatMap((message) => Array(times).fill(message));
    await finishEverything();
    for (const [name, { was, ends = was, paid }] of Object.entries(CASES))
      expect({ status: await statusOf(name), paid: paidOut(name) }, name).toEqual({ status: ends, paid });
    expect(paidOut("lostToRestore")).toEqual([7100]);
    expect(world.logs.filter(({ event }) => event.startsWith("message."))).toEqual([]);
    const { limits } = await world.as(OWNER, getSetup);
    expect(limits.map(({ heldMinor }) => heldMinor)).toEqual([0, 0]);
  });

  it("with the queue lost, the sweeper alone ends every open refund at Stripe", async () => {
    world.queue.length = 0;
    await finishEverything();
    for (const name of OPEN) {
      expect(paidOut(name), name).toEqual(CASES[name].paid);
      if (stored[name].provider === "stripe") expect(await statusOf(name), name).toBe(CASES[name].ends);
    }
  });

  it("its customers can be erased, and its totals stay", async () => {
    await finishEverything();
    const { statements, tallies } = await world.as(VIEWER, getOverview);
    const words = await world.sql(`select customer_name as word from payments union select customer_email from payments
      union select submitted ->> 'note' from refunds union select decision_note from refunds
      union select answer ->> 'message' from events`);
    for (const { id } of await world.sql("select id from payments"))
      await world.as(OWNER, erasePayer, { paymentId: id, payments: 100 });
    // Nothing leads to an object whose row the release lost.
    expect([...world.notes.keys()]).toEqual([stored.lostToRestore.id]);
    const held = JSON.stringify([await world.snapshot(), [...world.journalStorage], world.queue]);
    expect(words.length).toBeGreaterThan(NAMES.length);
    expect(words.filter(({ word }) => word && held.includes(word))).toEqual([]);
    for (const name of NAMES) expect((await world.refund(stored[name].id)).requestKey).toBe("(erased)");
    expect(await world.as(VIEWER, getOverview)).toMatchObject({ statements, tallies });
  });
});
