/** The machine by itself: what each command does in each status. */

import { expect, it } from "vitest";
import { judge } from "../../src/core/refund/judgement.ts";
import { decide } from "../../src/core/refund/machine/decide.ts";
import { STATUSES } from "../../src/core/refund/refund.ts";
import { HOUR_MS } from "../../src/core/time/calendar.ts";
import { STRIPE_LIMITS } from "../../src/providers/stripe/limits.ts";

const NOW = Date.parse("2027-03-10T15:00:00Z");
const email = "approver@sample.example";

const payment = {
  id: "pay_1",
  connectionId: "con_1",
  currency: "usd",
  amountMinor: 10_000,
  obstacle: null,
  listedRefunds: [],
  unlistedMinor: 0,
  outsideRefundsVisible: true,
  readAt: 0,
  erasedAt: null,
};
const policy = {
  workspace: {
    id: "ws_1",
    mode: "test",
    timeZone: "UTC",
    pausedBy: null,
    reviewHours: 168,
    maxOpenRequests: 10,
    rules: {},
  },
  connection: { id: "con_1", currencies: ["usd"], webhookSecretName: null, archivedAt: null },
  agent: { id: "agt_1", connectionIds: ["con_1"], disabled: false, epoch: 0 },
  members: [{ email, role: "admin", ceilings: {} }],
  limits: [],
  channels: [],
  openRequests: 0,
  sendsPaused: false,
  timings: STRIPE_LIMITS.timings,
  transferTerms: null,
};
const submitted = { paymentId: "pay_1", amountMinor: 2500, currency: null, reason: null, note: null };
const request = {
  type: "request",
  refundId: "rf_00",
  requestKey: "k",
  reference: null,
  submitted,
  agentId: "agt_1",
  connectionIds: ["con_1"],
};
const contextOf = (refund) => ({
  refund,
  payment,
  siblings: [],
  relatedPayments: [],
  history: { ours: [], outsideAt: [], erasedAt: [], lacksPayments: false },
  policy,
});
const requested = decide(contextOf(null), request, NOW - 3 * HOUR_MS).refund;

function refundIn(status) {
  const wasSent = ["submitting", "pending", "outcome_unknown", "succeeded", "failed"].includes(status);
  const sent = {
    attempt: 1,
    firstSentAt: NOW - 2 * HOUR_MS,
    claimedAt: NOW - 2 * HOUR_MS,
    leaseUntil: status === "submitting" ? NOW + 1 : null,
  };
  return {
    ...requested,
    status,
    dueAt: NOW,
    review: { ...requested.review, votes: [email], approval: { at: NOW - 2 * HOUR_MS, outsideKeys: [] } },
    sending: { ...requested.sending, ...(wasSent && sent) },
    providerRefundId: status === "pending" || status === "succeeded" ? "re_1" : null,
  };
}

const made = (state) => ({
  id: "re_1",
  refundId: "rf_00",
  amountMinor: 2500,
  state,
  status: state,
  reason: null,
  balanceTransaction: null,
});
const report = (result) => ({ type: "report", attempt: 1, result: { answer: {}, ...result } });
const read = (observation) => ({ type: "observe", version: 1, readAt: NOW, observation });
const readPayment = (refunds) =>
  read({ kind: "payment", snapshot: { capturedMinor: 10_000, obstacle: null, refundedMinor: 0, refunds } });
const fromEvery = (to) => Object.fromEntries(STATUSES.filter((status) => status !== to).map((status) => [status, to]));

it.each([
  ["a repeat", request, {}],
  [
    "approve",
    { type: "approve", email, digest: judge(contextOf(requested), requested, NOW).digest },
    { awaiting_approval: "approved" },
  ],
  ["approve on another digest", { type: "approve", email, digest: "other" }, {}],
  ["reject", { type: "reject", email, note: null }, { awaiting_approval: "rejected" }],
  ["cancel", { type: "cancel", actor: email }, { awaiting_approval: "canceled", approved: "canceled" }],
  [
    "resolve",
    { type: "resolve", email, refunded: true, note: "n", providerRefundId: null },
    { outcome_unknown: "succeeded" },
  ],
  ["wake", { type: "wake", mayHaveNews: true }, {}],
  ["a read that finds nothing", readPayment([]), { approved: "submitting" }],
  ["a read that fails", read({ kind: "problem", problem: { code: "payment_missing" } }), {}],
  ["a read that finds it succeeded", readPayment([made("succeeded")]), fromEvery("succeeded")],
  ["a read that finds it failed", readPayment([made("failed")]), fromEvery("failed")],
  ["the answer notRun", report({ outcome: "notRun" }), { submitting: "approved" }],
  ["the answer unknown", report({ outcome: "unknown" }), { submitting: "outcome_unknown" }],
  [
    "the answer refused",
    report({ outcome: "refused", replayed: false }),
    { submitting: "failed", outcome_unknown: "failed" },
  ],
  ["the answer deferred", report({ outcome: "deferred" }), { submitting: "pending", outcome_unknown: "pending" }],
])("%s moves only these statuses", (_name, command, moves) => {
  const outcomes = STATUSES.map((status) => [
    status,
    decide(contextOf(refundIn(status)), command, NOW).refund?.status ?? status,
  ]);
  expect(Object.fromEntries(outcomes.filter(([before, after]) => before !== after))).toEqual(moves);
});

it("decides nothing on a read that began before the refund's latest change", () => {
  expect(decide(contextOf({ ...refundIn("approved"), version: 2 }), readPayment([]), NOW)).toMatchObject({
    kind: "unchanged",
    task: "wake_again",
  });
});
