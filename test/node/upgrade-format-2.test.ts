/** What b6ce72d stored, migrated or replayed, and then read and finished through today's operations. */
import { createLocalJWKSet, jwtVerify } from "jose";
import { beforeAll, beforeEach, describe, expect, it } from "vitest";
import { STATUSES } from "../../src/core/refund/refund.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { agentForKey } from "../../src/features/auth/api-keys.ts";
import { listPayments, recordPayment } from "../../src/features/payments/operations/payments.ts";
import { eraseCustomer } from "../../src/features/privacy/operations/erasure.ts";
import { listRefunds } from "../../src/features/refunds/operations/lists.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { getReceipt } from "../../src/features/refunds/operations/receipts.ts";
import { requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { publicKeys } from "../../src/features/refunds/receipts.ts";
import { exportAudit } from "../../src/features/reports/operations/audit.ts";
import { getOverview } from "../../src/features/reports/operations/reports.ts";
import { confirmBulk, getBulk } from "../../src/features/review/operations/bulk.ts";
import { unpause } from "../../src/features/review/operations/pause.ts";
import { approveRefund, getReview, rejectRefund, resolveRefund } from "../../src/features/review/operations/review.ts";
import { getSetup } from "../../src/features/workspaces/operations/workspaces.ts";
import { RECEIVER, STRIPE_CONNECTION, STRIPE_KEY } from "../support/world.ts";
import { ADMIN, APPROVER, OWNER, VIEWER } from "../upgrade/cases.ts";
import { CAPITAL_ADDRESS, CASES, ERASED } from "../upgrade/format-2/cases.ts";
import { openReleasedWorld, shop } from "../upgrade/format-2/released.ts";

const { cases, answers, keys, bulks } = shop;
const NAMES = Object.keys(CASES);
const ERASED_NAMES = ["erased", "askedAfterErasure"];
const COPIES = [
  ["as it stood", "last"],
  ["restored to a copy from midway", "midway"],
  ["restored to its first copy", "first"],
];

let world;

const statusOf = (name) => world.status(cases[name].id);
const holderOf = (key) => agentForKey(world.services, { limit: async () => ({ success: true }) }, key);
const withKey = async (key, operation, input = {}) => operation(world.services, await holderOf(key), input);
const without = (record, ...names) =>
  Object.fromEntries(Object.entries(record).filter(([key]) => !names.includes(key)));
const idsOf = ({ data }) => data.map(({ id }) => id);
const auditOf = async (kind) => (await Array.fromAsync(await world.as(VIEWER, exportAudit, { kind }))).flat();
const everythingStored = async () => JSON.stringify([await world.snapshot(), [...world.journalStorage]]).toLowerCase();

/** Wording may change. That staff can still read the lines is checked on the console's pages. */
async function expectAudit(kind) {
  const facts = (entries) => entries.map(({ kind, actor, at, refund }) => JSON.stringify([kind, actor, at, refund]));
  // A replay adds a line of its own.
  const isReplay = ({ actor }) => actor === "Refundgate";
  const [found, released] = [await auditOf(kind), answers.audit[kind]];
  const byOthers = (entries) => facts(entries.filter((entry) => !isReplay(entry))).sort();
  expect(byOthers(found)).toEqual(byOthers(released));
  expect(facts(found)).toEqual(expect.arrayContaining(facts(released)));
}

function paidOut(name) {
  const { provider, payment } = cases[name];
  if (provider === "stripe") return world.paidOut(payment);
  return world.clip
    .refundsOf(payment)
    .flatMap(({ status, amountMinor }) => (status === "approved" ? [amountMinor] : []));
}

/** All that the shop's people still have to do. */
async function finishEverything() {
  await world.as(ADMIN, unpause);
  await world.as(APPROVER, confirmBulk, { id: bulks.draft });
  await world.drain();
  for (const name of ["awaiting", "announced", "oneOfTwoVotes", "returned"]) await world.approve(cases[name].id, ADMIN);
  await world.as(APPROVER, rejectRefund, { id: cases.disputed.id });
  await world.as(ADMIN, resolveRefund, { id: cases.unknownAtClip.id, outcome: "refunded", note: "It is listed." });
  await world.pass(DAY_MS);
}

describe.each(COPIES)("the ledger of format 2, %s", (_how, copy) => {
  describe("gives the release's answers", () => {
    beforeAll(async () => {
      world = await openReleasedWorld(copy);
    });

    it("about the refunds in every status", async () => {
      for (const status of STATUSES) {
        const expected = NAMES.filter((name) => CASES[name].was === status).map((name) => cases[name].id);
        expect(expected, status).not.toEqual([]);
        expect(idsOf(await world.as(VIEWER, listRefunds, { status }))).toEqual(expect.arrayContaining(expected));
      }
      for (const name of NAMES) {
        const { id, refundSeen } = cases[name];
        const refund = await world.refund(id);
        expect(refund, name).toMatchObject({
          ...without(refundSeen, "nextStep", "rule", "failureReason"),
          events: refundSeen.events.map((event) => without(event, "detail")),
        });
        expect(Boolean(refund.failureReason), name).toBe(Boolean(refundSeen.failureReason));
      }
    });

    it("about every payment, found by order, address and name", async () => {
      for (const [name, { payment: paymentId, paymentSeen }] of Object.entries(cases)) {
        const payment = await world.as(VIEWER, getPayment, { paymentId });
        expect(payment, name).toMatchObject(without(paymentSeen, "notRefundableReason"));
        expect(payment.customer, name).toEqual(paymentSeen.customer);
        expect(Boolean(payment.notRefundableReason), name).toBe(Boolean(paymentSeen.notRefundableReason));
        // No search finds an erased payment.
        if (ERASED_NAMES.includes(name)) continue;
        for (const query of [paymentSeen.orderId, ...Object.values(paymentSeen.customer)])
          expect(idsOf(await world.as(VIEWER, listPayments, { query })), query).toContain(paymentSeen.id);
      }
    });

    it("about agents, keys, members and limits with their use", async () => {
      const credentials = answers.setup.credentials.map((each) => without(each, "lastUsedAt"));
      expect(await world.as(VIEWER, getSetup)).toMatchObject({ ...answers.setup, credentials });
      for (const cause of ["revoked", "expired", "disabled"])
        await expect(holderOf(keys[cause])).rejects.toMatchObject({ refusal: { code: "unauthorized" } });
    });

    it("in its reports", async () => {
      const { statements, tallies } = await world.as(VIEWER, getOverview);
      expect(statements).toMatchObject(answers.overview.statements);
      expect(tallies).toHaveLength(answers.overview.tallies.length);
      expect(tallies).toEqual(expect.arrayContaining(answers.overview.tallies));
      const { bulk, rows } = await world.as(VIEWER, getBulk, { id: bulks.report });
      expect({ bulk, outcomes: rows.map(({ item }) => item.outcome) }).toMatchObject(answers.bulkReport);
    });

    // Refused requests are not in the journal.
    it.each(copy === "first" ? ["change", "decision"] : ["change", "decision", "refusal"])(
      "in the audit log of each %s",
      expectAudit,
    );

    it("to a repeated request", async () => {
      for (const name of NAMES.filter((each) => !ERASED_NAMES.includes(each))) {
        const { id, request } = cases[name];
        expect(await withKey(keys.agent, requestRefund, request), name).toMatchObject({ id, replayed: true });
      }
      await expect(withKey(keys.agent, requestRefund, { ...cases.paid.request, amountMinor: 1 })).rejects.toThrow();
    });

    it("to a customer's token", async () => {
      expect(idsOf(await withKey(keys.customerToken, listPayments))).toEqual([cases.capital.paymentSeen.id]);
      expect(idsOf(await withKey(keys.customerToken, listRefunds))).toEqual([cases.capital.id]);
    });

    it("about a receipt, after the secret was rotated", async () => {
      const { receipt } = await world.as(VIEWER, getReceipt, { id: cases.paid.id });
      const published = createLocalJWKSet(await publicKeys(world.services));
      const { payload } = await jwtVerify(answers.receipt, published);
      expect((await jwtVerify(receipt, published)).payload).toMatchObject(payload);
    });
  });

  describe("goes on", () => {
    beforeEach(async () => {
      world = await openReleasedWorld(copy);
    });

    it("with the first of two votes, and a review page that was opened before the upgrade", async () => {
      const { id, digest } = cases.oneOfTwoVotes;
      expect(await world.as(VIEWER, getReview, { id })).toMatchObject({ votes: [APPROVER], digest });
      await world.approve(id, APPROVER);
      expect(await statusOf("oneOfTwoVotes")).toBe("awaiting_approval");
      await world.as(ADMIN, approveRefund, { id, digest });
      expect(await statusOf("oneOfTwoVotes")).toBe("approved");
    });

    it("with a repeat and a first vote that knew nothing of follow-ups, once those are turned on", async () => {
      await world.sql("update connections set cancels_subscriptions = 1");
      const { id, request, digest } = cases.oneOfTwoVotes;
      const repeat = await withKey(keys.agent, requestRefund, { ...request, cancelSubscription: null });
      expect(repeat).toMatchObject({ id, replayed: true, followUps: undefined });
      await expect(withKey(keys.agent, requestRefund, { ...request, cancelSubscription: "now" })).rejects.toMatchObject(
        { refusal: { code: "request_key_conflict" } },
      );
      expect(await world.as(VIEWER, getReview, { id })).toMatchObject({ votes: [APPROVER], digest });
    });

    it("keeping an erased customer erased, and erasing one with a capital in the address", async () => {
      const beforeErasure = Date.parse(cases.erased.paymentSeen.paidAt) - HOUR_MS;
      const late = { amount: 1000, currency: "usd", created: beforeErasure, ...ERASED };
      const { paymentIntentId } = world.stripe.createPayment(STRIPE_KEY, late);
      for (const providerPaymentId of [paymentIntentId, cases.erased.payment])
        await withKey(keys.recorder, recordPayment, { providerPaymentId, connectionId: STRIPE_CONNECTION });
      expect(await everythingStored()).toContain(CAPITAL_ADDRESS.toLowerCase());
      await withKey(keys.recorder, eraseCustomer, { customer: CAPITAL_ADDRESS.toLowerCase() });
      const held = await everythingStored();
      const words = [ERASED.email, ERASED.name, CAPITAL_ADDRESS];
      expect(words.filter((word) => held.includes(word.toLowerCase()))).toEqual([]);
    });

    it.each([
      ["once", 1],
      ["twice", 2],
    ])("until every refund has ended, paid exactly once, with each message delivered %s", async (_times, times) => {
      world.queue = world.queue.flatMap((message) => Array(times).fill(message));
      await finishEverything();
      for (const [name, { was, ends = was, paid }] of Object.entries(CASES))
        expect({ status: await statusOf(name), paid: paidOut(name) }, name).toEqual({ status: ends, paid });
      // The connection's terms were changed after the approval.
      expect(world.stripe.refundsOf(cases.withTransfer.payment)).toMatchObject([
        { transfer_reversal: expect.any(String) },
      ]);
      expect(world.logs.filter(({ event }) => event.startsWith("message."))).toEqual([]);
      const { limits } = await world.as(OWNER, getSetup);
      expect(limits.map(({ heldMinor }) => heldMinor)).toEqual([0, 0]);
    });
  });
});

describe("the queue of format 2", () => {
  beforeEach(async () => {
    world = await openReleasedWorld();
  });

  async function deliverOnly(isWanted) {
    const messages = world.queue.splice(0).filter(({ body }) => isWanted(body));
    expect(messages).not.toEqual([]);
    for (const message of messages) await world.deliver(message);
  }

  it("sends nothing while the pause holds", async () => {
    await world.pass(HOUR_MS);
    expect(world.posts()).toEqual([]);
  });

  it("has its answers taken", async () => {
    await deliverOnly((body) => body.report);
    for (const name of ["answerQueued", "clipAnswerQueued", "refusalQueued"])
      expect(await statusOf(name), name).toBe(CASES[name].ends);
  });

  it("has its queued provider event read the provider", async () => {
    world.stripe.setRefundStatus(cases.pending.refundSeen.providerRefundId, "succeeded");
    await deliverOnly((body) => body.cued);
    expect(await statusOf("pending")).toBe("succeeded");
  });

  it("has its watch notice a late failure", async () => {
    const { id, refundSeen } = cases.paid;
    world.stripe.webhookMode = "drop";
    world.stripe.setRefundStatus(refundSeen.providerRefundId, "failed");
    await deliverOnly((body) => body.errand && body.refundId === id);
    expect(await statusOf("paid")).toBe("failed");
  });

  it("has its news of a payment bring in an outside refund", async () => {
    const { payment: paymentId, paymentSeen } = cases.refundedOutside;
    await deliverOnly((body) => body.type === "payment");
    const { refundableMinor } = await world.as(VIEWER, getPayment, { paymentId });
    expect(refundableMinor).toBe(paymentSeen.refundableMinor - 2200);
  });

  it("has its import run", async () => {
    world.stripe.createPayment(STRIPE_KEY, { amount: 1234, currency: "usd", created: world.now - 3 * DAY_MS });
    await deliverOnly((body) => body.type === "job");
    await world.drain();
    expect((await world.as(VIEWER, listPayments, { amountMinor: 1234 })).data).toHaveLength(1);
  });

  it("has its bulk approval run", async () => {
    await deliverOnly((body) => body.type === "bulk");
    expect(await statusOf("bulkRunning")).toBe("approved");
  });

  it.each(["delivered", "lost"])("has each waiting notification go out once when it is %s", async (fate) => {
    if (fate === "lost") {
      world.queue.length = 0;
      await world.pass(10 * MINUTE_MS);
    } else await deliverOnly((body) => body.type === "notice");
    const about = world.received.filter(({ body }) => body.includes(cases.announced.id));
    expect(about.map(({ url }) => String(url)).sort()).toEqual([RECEIVER, world.vars.NOTICE_SLACK]);
    expect(JSON.parse(about.find(({ url }) => String(url) === RECEIVER).body)).toMatchObject({
      type: "refund.awaiting_approval",
      data: {
        id: cases.announced.id,
        amountMinor: 7700,
        amountDisplay: "$77.00",
        nextStep: expect.stringContaining("No money has moved"),
      },
    });
  });
});
