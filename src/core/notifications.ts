/** Which webhooks a refund's step causes. They are committed with the step, and delivered afterwards. */

import type { AtBank, Payment } from "./payment/payment.ts";
import type { Mode } from "./policy/policy.ts";
import { countMessages, openQuestion } from "./refund/discussion.ts";
import type { CancellationFacts } from "./refund/follow-up-words.ts";
import { type RefundedDirectly, refundedDirectly } from "./refund/next-step.ts";
import type { Attention, Refund, Status } from "./refund/refund.ts";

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

/** A step makes only the first two. Earlier releases stored the rest for Slack. */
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
  const topics: Topic[] = status === before?.status ? [] : ["status"];
  if (before && countMessages(after, "question_asked") > countMessages(before, "question_asked"))
    topics.push("question");
  return targets
    .filter(({ kind }) => kind === "webhook")
    .flatMap(({ id: targetId }) => topics.map((topic) => ({ targetId, topic, snapshot, dueAt: now })));
}

/** For what earlier releases stored for Slack. The summary of waiting requests takes the place of their reminders. */
export function isStillNews(topic: Topic, refund: Refund | null): boolean {
  if (topic === "unknown") return refund?.status === "outcome_unknown";
  if (topic === "answer") return refund?.status === "awaiting_approval";
  return topic !== "reminder";
}
