/** Which notifications a refund's step causes. They are committed with the step, and delivered afterwards. */

import type { AtBank, Payment } from "./payment/payment.ts";
import type { Mode } from "./policy/policy.ts";
import { countMessages, openQuestion } from "./refund/discussion.ts";
import type { CancellationFacts } from "./refund/follow-up-words.ts";
import { type RefundedDirectly, refundedDirectly } from "./refund/next-step.ts";
import type { Attention, Refund, Status } from "./refund/refund.ts";
import { DAY_MS, SECOND_MS } from "./time/calendar.ts";

/** Most unknown outcomes settle by themselves within this time, and nobody need be disturbed. */
const UNKNOWN_GRACE_MS = 10 * SECOND_MS;

export interface Channel {
  id: string;
  workspaceId: string;
  name: string;
  /** Slack is for reviewers; a webhook is for the merchant's systems. */
  kind: "slack" | "webhook";
  /** Null for Slack, whose URL is itself the secret. */
  url: string | null;
  secretName: string;
}

export interface TestResult {
  at: number;
  /** Null if it was delivered. */
  problem: string | null;
  /** The receiver's own words for a refusal. */
  reason: string | null;
}

export type Topic = "status" | "question" | "answer" | "request" | "reminder" | "unknown" | Attention;

/** The refund as it stood at the step, however much later the notification goes out. */
export interface Snapshot
  extends Pick<
      Refund,
      | "id"
      | "requestKey"
      | "reference"
      | "replacedBy"
      | "paymentId"
      | "status"
      | "amountMinor"
      | "currency"
      | "providerRefundId"
      | "failure"
      | "canceledBecause"
      | "decisionNote"
    >,
    Pick<Payment, "providerPaymentId" | "orderId"> {
  reason: Refund["submitted"]["reason"];
  /** Does not name the member, because a notification leaves the console. */
  byStaff?: true;
  /** A reviewer's open question. */
  question?: string;
  sequence: number;
  previousStatus: Status | null;
  mode: Mode;
  /** These two only choose the words of `nextStep`. Notifications that earlier releases stored lack them. */
  atBank?: Omit<AtBank, "reference">;
  refundedDirectly?: RefundedDirectly;
  /** Likewise, where the request asked to cancel a subscription. */
  cancellation?: Pick<CancellationFacts, "submitted" | "followUps">;
}

export interface NewNotification {
  targetId: string;
  topic: Topic;
  snapshot: Snapshot;
  dueAt: number;
}

function topicsForReviewers(before: Refund | null, after: Refund, now: number): [Topic, number][] {
  const topics: [Topic, number][] = [];
  const hasEntered = (status: Status): boolean => after.status === status && before?.status !== status;
  if (hasEntered("awaiting_approval")) {
    topics.push(
      ["request", now],
      ["reminder", after.expiresAt - Math.min(DAY_MS, Math.round((after.expiresAt - now) / 4))],
    );
  }
  const wasAsked = before !== null && openQuestion(before) !== undefined;
  if (wasAsked && after.status === "awaiting_approval" && !openQuestion(after)) topics.push(["answer", now]);
  if (hasEntered("outcome_unknown")) topics.push(["unknown", now + UNKNOWN_GRACE_MS]);
  if (after.attention !== null && after.attention !== before?.attention) topics.push([after.attention, now]);
  return topics;
}

export function notificationsFor(
  targets: readonly Channel[],
  { before, after, payment, mode }: { before: Refund | null; after: Refund; payment: Payment; mode: Mode },
  now: number,
): NewNotification[] {
  const { id, requestKey, paymentId, status, amountMinor, currency, providerRefundId } = after;
  const { providerPaymentId, orderId } = payment;
  const { cancelSubscription } = after.submitted;
  const snapshot: Snapshot = {
    id,
    requestKey,
    reference: after.reference,
    replacedBy: after.replacedBy,
    reason: after.submitted.reason,
    byStaff: after.madeBy === null ? undefined : true,
    sequence: after.version,
    status,
    previousStatus: before?.status ?? null,
    mode,
    amountMinor,
    currency,
    paymentId,
    providerPaymentId,
    orderId,
    providerRefundId,
    failure: after.failure,
    canceledBecause: after.canceledBecause,
    decisionNote: after.decisionNote,
    cancellation: cancelSubscription && { submitted: { cancelSubscription }, followUps: after.followUps },
    question: openQuestion(after),
    atBank: after.atBank
      ? { isReversal: after.atBank.isReversal, awaitsCustomer: after.atBank.awaitsCustomer }
      : undefined,
    refundedDirectly: status === "failed" ? refundedDirectly(after, payment) : undefined,
  };
  const forSystems: [Topic, number][] = status === before?.status ? [] : [["status", now]];
  if (before && countMessages(after, "question_asked") > countMessages(before, "question_asked")) {
    forSystems.push(["question", now]);
  }
  return targets.flatMap(({ id: targetId, kind }) =>
    (kind === "slack" ? topicsForReviewers(before, after, now) : forSystems).map(([topic, dueAt]) => ({
      targetId,
      topic,
      snapshot,
      dueAt,
    })),
  );
}

/** A notification that asks for attention is dropped once the refund no longer needs it. */
export function isStillNews(topic: Topic, refund: Refund | null, noticeAt: number): boolean {
  if (topic === "unknown") return refund?.status === "outcome_unknown";
  if (topic === "answer") return refund?.status === "awaiting_approval";
  if (topic === "reminder") return refund?.status === "awaiting_approval" && refund.statusSince <= noticeAt;
  return true;
}
