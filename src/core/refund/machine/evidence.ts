/** Records the provider's answers to sends and reads. No limit can refuse them. */
import { addsUp, isSameRefund, stateFrom, unlistedAmong } from "../../payment/balance.ts";
import {
  fingerprintOf,
  lastReadAt,
  type Payment,
  type PaymentSnapshot,
  type PaymentState,
  type ProviderRefund,
} from "../../payment/payment.ts";
import type { Cause } from "../causes.ts";
import { type Attention, isInDoubt, type ProviderAnswer, type Refund, takesFromPayment } from "../refund.ts";
import { isDue, READ_LIFETIME_MS, RESOLVE_AFTER_MS, SETTLING_MS } from "../schedule.ts";
import { relatedIdsToRead } from "./provider-reads.ts";
import { replay, sendFirst } from "./sending.ts";
import { change, lookAgainLater, unanswered, unchanged } from "./step.ts";
import type { Accepted, Decision, Existing, ObserveCommand, SendResult, Step } from "./types.ts";

const wordsOf = (answer: ProviderAnswer): string => answer.message ?? answer.code ?? "";

function attentionAfter(refund: Refund, state: ProviderRefund["state"]): Attention | null {
  const wasPaid = refund.status === "succeeded";
  const wasWrittenOff = !takesFromPayment(refund.status);
  if (wasWrittenOff && state !== "failed") return "contradicted";
  if (wasPaid && state === "failed") return refund.providerRefundId === null ? "contradicted" : "late_failure";
  return state === "failed" && !wasWrittenOff ? (refund.attention ?? "failed") : refund.attention;
}

function recordRefund(context: Existing, found: ProviderRefund, answer: ProviderAnswer, now: number): Step {
  const { refund } = context;
  const failure: Cause = { code: "provider_failed", status: found.status, reason: found.reason };
  const changes: Partial<Refund> = {
    status: found.state,
    providerRefundId: found.id,
    providerStatus: found.status,
    atBank: found.atBank ?? null,
    failure: found.state === "failed" ? failure : null,
    attention: attentionAfter(refund, found.state),
    sending: { ...refund.sending, leaseUntil: null, deferredUntil: null, doubtfulRefusal: undefined },
  };
  const evidence: ProviderAnswer = {
    ...answer,
    refundId: found.id,
    status: found.status,
    code: found.reason ?? undefined,
    balanceTransaction: found.balanceTransaction ?? undefined,
  };
  return change(context, changes, { type: "provider_status", answer: evidence }, now);
}

function recordRefusal(context: Existing, answer: ProviderAnswer, now: number): Step {
  const { refund } = context;
  const changes: Partial<Refund> = {
    status: "failed",
    failure: { code: "provider_refused", said: wordsOf(answer) },
    attention: attentionAfter(refund, "failed"),
    sending: { ...refund.sending, leaseUntil: null },
  };
  return change(context, changes, { type: "refused", answer }, now);
}

export function noteSecondRefund(context: Existing, answer: ProviderAnswer, now: number): Decision {
  const { providerRefundId, sending } = context.refund;
  const { refundId } = answer;
  const noted = sending.secondRefundIds ?? [];
  if (providerRefundId === null || !refundId || [providerRefundId, ...noted].includes(refundId))
    return unchanged(context);
  const changes: Partial<Refund> = {
    attention: "second_refund",
    sending: { ...sending, secondRefundIds: [...noted, refundId] },
  };
  return change(context, changes, { type: "second_refund", answer }, now);
}

export function report(context: Existing, attempt: number, result: SendResult, now: number): Decision {
  const { refund } = context;
  const { answer } = result;
  if (result.outcome === "created") {
    if (refund.providerRefundId === null) return recordRefund(context, result.refund, answer, now);
    // If it is the same refund, a read got here first and is at least as fresh as this answer.
    return noteSecondRefund(context, { ...answer, refundId: result.refund.id }, now);
  }
  const isStale = attempt !== refund.sending.attempt || refund.providerRefundId !== null;
  if (isStale || refund.sending.doubtfulRefusal) return unchanged(context);

  const sending = { ...refund.sending, leaseUntil: null };
  const wasInDoubt = isInDoubt(refund.status);
  // A refusal describes its own attempt, so it settles the refund only if no other can have run.
  if (result.outcome === "refused" && (sending.replays === 0 || result.replayed)) {
    if (!result.needsLookup && (wasInDoubt || refund.status === "succeeded"))
      return recordRefusal(context, answer, now);
    if (wasInDoubt) {
      const doubted = { sending: { ...refund.sending, doubtfulRefusal: answer, replayBarred: true } };
      return change(context, doubted, { ...unanswered("refusal_unconfirmed"), answer }, now);
    }
  }
  if (result.outcome === "deferred" && sending.deferredUntil === null) {
    const deferred = { ...sending, replayBarred: true, deferredUntil: now + context.policy.timings.deferralMs };
    const status = wasInDoubt ? "pending" : refund.status;
    return change(context, { status, sending: deferred }, { type: "deferred", answer }, now);
  }
  if (refund.sending.leaseUntil === null) return unchanged(context);

  if (result.outcome === "notRun" && refund.status === "submitting") {
    const waitingOn: Cause = { code: "not_run", said: wordsOf(answer) };
    const changes: Partial<Refund> = { status: "approved", waitingOn, sending: { ...sending, firstSentAt: null } };
    return change(context, changes, { type: "not_run", answer }, now);
  }
  return change(context, { status: "outcome_unknown", sending }, { type: "unanswered", answer }, now);
}

/** A pending refund that can no longer be read would wait for ever, so it goes to a person. */
function afterEmptyLookup(context: Existing, now: number): Decision | null {
  const { refund } = context;
  if (refund.status === "outcome_unknown") return replay(context, now);
  if (refund.status !== "pending" || now < refund.statusSince + RESOLVE_AFTER_MS) return null;
  const changes: Partial<Refund> = {
    status: "outcome_unknown",
    providerStatus: null,
    sending: { ...refund.sending, replayBarred: true },
  };
  return change(context, changes, unanswered("no_longer_shown"), now);
}

/**
 * Where refunds cannot be listed, only the total can contradict "not refunded". It does not say who refunded, so the
 * question goes back to a person, once.
 */
function reopenIfTotalShowsIt(context: Existing, state: PaymentState, now: number): Accepted | null {
  const { refund } = context;
  const wasFoundNotRefunded =
    refund.status === "failed" && refund.resolvedBy !== null && refund.providerRefundId === null;
  if (!wasFoundNotRefunded || refund.sending.wasReopened) return null;
  const risenMinor = state.unlistedMinor - unlistedAmong(refund.review.approval?.outsideKeys ?? []);
  if (risenMinor < refund.amountMinor) return null;
  const changes: Partial<Refund> = {
    status: "outcome_unknown",
    failure: null,
    attention: "contradicted",
    sending: { ...refund.sending, replayBarred: true, wasReopened: true },
  };
  // It holds its amount again, which must not be counted as an outside refund too.
  const paymentState = { ...state, unlistedMinor: Math.max(0, state.unlistedMinor - refund.amountMinor) };
  return { ...change(context, changes, unanswered("total_shows_it"), now), paymentState };
}

/** What follows for a refund that is still to be sent or settled, when the provider does not show it. */
function afterAbsence(context: Existing, snapshot: PaymentSnapshot, now: number): Accepted | null {
  const { status, sending } = context.refund;
  if (status === "approved") return sendFirst(context, snapshot, now);
  if (sending.doubtfulRefusal && isInDoubt(status)) return recordRefusal(context, sending.doubtfulRefusal, now);
  return status === "outcome_unknown" ? replay(context, now) : null;
}

function noNews(context: Existing, now: number): Accepted {
  const { refund } = context;
  return isDue(refund, now) || refund.waitingOn ? lookAgainLater(context, null, now) : unchanged(context);
}

/**
 * A later read that found nothing new leaves `readAt` as it was, so the ledger would let this one replace what it
 * confirmed. Either could have reached the provider last, so only another read can say which is right.
 */
function contradictsLaterCheck(payment: Payment, { readAt, signals: _signals, ...facts }: PaymentState): boolean {
  if (readAt < payment.readAt || readAt >= lastReadAt(payment)) return false;
  const names = Object.keys(facts) as (keyof typeof facts)[];
  return names.some((name) => JSON.stringify(facts[name]) !== JSON.stringify(payment[name]));
}

function observePayment(
  context: Existing,
  snapshot: PaymentSnapshot,
  { readAt, onlyLooks }: ObserveCommand,
  now: number,
): Accepted {
  const { refund, payment, siblings } = context;
  const paymentState = stateFrom(snapshot, readAt, payment, [...siblings, refund]);
  if (contradictsLaterCheck(payment, paymentState)) return { ...unchanged(context), task: "wake_again" };
  // A read that was overtaken may still be the only one that looked for signals.
  const news = readAt >= payment.readAt ? paymentState : { signals: paymentState.signals };
  const fresh = { ...context, payment: { ...payment, ...news } };
  const found = snapshot.refunds?.find((listed) => isSameRefund(refund, listed));
  if (found) return { ...recordRefund(fresh, found, {}, now), paymentState };

  const decision = onlyLooks ? null : afterAbsence(fresh, snapshot, now);
  if (decision && !addsUp(snapshot, siblings)) {
    const since = refund.waitingOn?.code === "reading_unsettled" ? refund.waitingOn.since : now;
    const mustReadAgain = now < since + SETTLING_MS || decision.refund.status === "failed";
    if (mustReadAgain) return lookAgainLater(context, { code: "reading_unsettled", since }, now);
  }
  const reopened = snapshot.refunds === null ? reopenIfTotalShowsIt(fresh, paymentState, now) : null;
  const otherwise = onlyLooks ? unchanged(context) : noNews(context, now);
  return reopened ?? { ...(decision ?? otherwise), paymentState };
}

export function observe(context: Existing, command: ObserveCommand, now: number): Decision {
  const { refund } = context;
  const { observation, readAt } = command;
  if (command.version !== refund.version || now - readAt > READ_LIFETIME_MS) {
    return { ...unchanged(context), task: "wake_again" };
  }
  switch (observation.kind) {
    case "problem":
      return lookAgainLater(context, { code: "provider_problem", problem: observation.problem }, now);
    case "payment": {
      // A payment may have become related since the read was planned.
      const isAllRead = relatedIdsToRead(context).every((id) => observation.relatedIds?.includes(id));
      if (!isAllRead) return { ...unchanged(context), task: "wake_again" };
      return observePayment(context, observation.snapshot, command, now);
    }
    case "refund": {
      if (observation.refund === null && command.onlyLooks) return unchanged(context);
      if (observation.refund === null) return afterEmptyLookup(context, now) ?? noNews(context, now);
      const isNews =
        fingerprintOf(observation.refund.status, observation.refund.atBank) !==
        fingerprintOf(refund.providerStatus, refund.atBank);
      return isNews ? recordRefund(context, observation.refund, {}, now) : noNews(context, now);
    }
  }
}
