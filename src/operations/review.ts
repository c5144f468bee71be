/** What people do with one refund, and the facts they do it on. */
import { type Balance, balanceOf } from "../core/balance.ts";
import { addDays, localDay, startOfDay } from "../core/calendar.ts";
import { MAX_REQUESTS_PER_PAYMENT } from "../core/machine/request.ts";
import type { Existing } from "../core/machine/types.ts";
import type { Payment } from "../core/payment.ts";
import { type Refund, type RefundEvent, type Status, statusAt } from "../core/refund.ts";
import { REFUND_NOT_FOUND, Refused } from "../core/refusal.ts";
import { ableApprovers, type Judgement, judge, reviewDigest, standingVotes } from "../core/rules.ts";
import { searchPayments } from "../ledger/payment-search.ts";
import { listEvents, searchRefunds } from "../ledger/refund-search.ts";
import { readSituation } from "../ledger/situation.ts";
import { periodsAt } from "../ledger/usage.ts";
import { workOnRefund } from "../refunds/consumer.ts";
import { toSituation } from "../refunds/situations.ts";
import * as fields from "./fields.ts";
import { operation, reachOf } from "./operation.ts";
import { command, readRefund, refundId } from "./refunds.ts";

export interface Review extends Existing {
  now: number;
  status: Status;
  events: RefundEvent[];
  /** With this refund counted. */
  balance: Balance;
  judgement: Judgement;
  ableApprovers: string[];
  /** Those whose approval counts. */
  votes: string[];
  digest: string;
  otherRefunds: Refund[];
  /** Payments of the same amount on the same day: the agent may have picked the wrong one. */
  lookalikes: Payment[];
}

const MAX_LOOKALIKES = 5;

export const getReview = operation({
  allow: ["viewer"],
  input: { id: refundId },
  async run(services, actor, { id }): Promise<Review> {
    const { ledger } = services;
    const { timeZone } = actor.workspace;
    const now = services.now();
    const key = { refundId: id, paymentId: null, connectionIds: [], agentId: null, periods: periodsAt(timeZone, now) };
    const [stored, events] = await ledger.batch([readSituation(key), listEvents(id)]);
    if (!stored?.refund || stored.workspace.id !== actor.workspace.id) throw Refused.from(REFUND_NOT_FOUND);

    const { refund, payment } = stored;
    const situation = toSituation(services, stored, null);
    const day = localDay(payment.paidAt, timeZone);
    const sameDay = {
      from: startOfDay(day, timeZone),
      to: startOfDay(addDays(day, 1), timeZone),
      limit: MAX_LOOKALIKES,
    };
    const related = await ledger.batch([
      ...searchPayments(reachOf(actor), { ...sameDay, amountMinor: payment.amountMinor, currency: payment.currency }),
      ...searchRefunds(reachOf(actor), { paymentId: payment.id, limit: MAX_REQUESTS_PER_PAYMENT }, now),
    ]);
    const records = related.flat();
    const balance = balanceOf(payment, stored.paymentRefunds, now);
    const able = ableApprovers(situation.policy.members, refund.currency, balance.takenMinor);
    const digest = reviewDigest(refund, balance.outside);
    return {
      ...situation,
      refund,
      now,
      status: statusAt(refund, now),
      events,
      balance,
      judgement: judge(stored.workspace, refund.currency, balance.takenMinor),
      ableApprovers: able,
      votes: refund.status === "awaiting_approval" ? standingVotes(refund, digest, able) : refund.review.votes,
      digest,
      otherRefunds: records.flatMap((record) => ("refund" in record && record.refund.id !== id ? [record.refund] : [])),
      lookalikes: records.map((record) => record.payment).filter((other) => other.id !== payment.id),
    };
  },
});

export const approveRefund = operation({
  allow: ["approver"],
  input: { id: refundId, digest: fields.text(100) },
  run: (services, actor, { id, digest }) =>
    command(services, actor, id, { type: "approve", email: actor.email, digest }),
});

export const rejectRefund = operation({
  allow: ["approver"],
  input: { id: refundId, note: fields.text(500).optional() },
  run: (services, actor, { id, note = null }) =>
    command(services, actor, id, { type: "reject", email: actor.email, note }),
});

export const resolveRefund = operation({
  allow: ["admin"],
  input: {
    id: refundId,
    outcome: fields.choice(["refunded", "not_refunded"]),
    note: fields.text(500, "must say what you checked, in at most 500 characters."),
    providerRefundId: fields.text(100).optional(),
  },
  run: (services, actor, { id, outcome, note, providerRefundId = null }) =>
    command(services, actor, id, {
      type: "resolve",
      email: actor.email,
      refunded: outcome === "refunded",
      note,
      providerRefundId,
    }),
});

export const acknowledgeRefund = operation({
  allow: ["admin"],
  input: { id: refundId },
  run: (services, actor, { id }) => command(services, actor, id, { type: "acknowledge", email: actor.email }),
});

/** Does now what the consumer would do on a webhook. It cannot cause a send that was not due anyway. */
export const checkRefund = operation({
  allow: ["approver"],
  input: { id: refundId },
  async run(services, actor, { id }): Promise<void> {
    await readRefund(services, actor, id);
    await workOnRefund(services, { refundId: id, cued: true });
  },
});
