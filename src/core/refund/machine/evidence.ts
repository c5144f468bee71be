/** The provider's word: answers to sends, and reads. It is always recorded, and never needs room. */
import { addsUp, isSameRefund, stateFrom, unlistedAmong } from "../../payment/balance.ts";
import { gistOf, type PaymentReading, type PaymentState, type ProviderRefund } from "../../payment/payment.ts";
import type { Cause } from "../causes.ts";
import { type Attention, isInDoubt, type ProviderAnswer, type Refund, takesFromPayment } from "../refund.ts";
import { DEFERRAL_MS, isDue, READ_LIFETIME_MS, RESOLVE_AFTER_MS, SETTLING_MS } from "../schedule.ts";
import { twinsToRead } from "./provider-reads.ts";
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

function recordRefund(situation: Existing, found: ProviderRefund, answer: ProviderAnswer, now: number): Step {
  const { refund } = situation;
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
  return change(situation, changes, { type: "provider_status", answer: evidence }, now);
}

function recordRefusal(situation: Existing, answer: ProviderAnswer, now: number): Step {
  const { refund } = situation;
  const changes: Partial<Refund> = {
    status: "failed",
    failure: { code: "provider_refused", said: wordsOf(answer) },
    attention: attentionAfter(refund, "failed"),
    sending: { ...refund.sending, leaseUntil: null },
  };
  return change(situation, changes, { type: "refused", answer }, now);
}

export function noteSecondRefund(situation: Existing, answer: ProviderAnswer, now: number): Decision {
  const { providerRefundId, sending } = situation.refund;
  const { refundId } = answer;
  const noted = sending.secondRefundIds ?? [];
  if (providerRefundId === null || !refundId || [providerRefundId, ...noted].includes(refundId))
    return unchanged(situation);
  const changes: Partial<Refund> = {
    attention: "second_refund",
    sending: { ...sending, secondRefundIds: [...noted, refundId] },
  };
  return change(situation, changes, { type: "second_refund", answer }, now);
}

export function report(situation: Existing, attempt: number, result: SendResult, now: number): Decision {
  const { refund } = situation;
  const { answer } = result;
  if (result.outcome === "created") {
    if (refund.providerRefundId === null) return recordRefund(situation, result.refund, answer, now);
    // If it is the same refund, a read got here first and is at least as fresh as this answer.
    return noteSecondRefund(situation, { ...answer, refundId: result.refund.id }, now);
  }
  const isStale = attempt !== refund.sending.attempt || refund.providerRefundId !== null;
  if (isStale || refund.sending.doubtfulRefusal) return unchanged(situation);

  const sending = { ...refund.sending, leaseUntil: null };
  const wasInDoubt = isInDoubt(refund.status);
  // A refusal describes its own attempt, so it settles the refund only if no other can have run.
  if (result.outcome === "refused" && (sending.replays === 0 || result.replayed)) {
    if (!result.needsLookup && (wasInDoubt || refund.status === "succeeded"))
      return recordRefusal(situation, answer, now);
    if (wasInDoubt) {
      const doubted = { sending: { ...refund.sending, doubtfulRefusal: answer, replayBarred: true } };
      return change(situation, doubted, { ...unanswered("refusal_unconfirmed"), answer }, now);
    }
  }
  if (result.outcome === "deferred" && sending.deferredUntil === null) {
    const deferred = { ...sending, replayBarred: true, deferredUntil: now + DEFERRAL_MS };
    const status = wasInDoubt ? "pending" : refund.status;
    return change(situation, { status, sending: deferred }, { type: "deferred", answer }, now);
  }
  if (refund.sending.leaseUntil === null) return unchanged(situation);

  if (result.outcome === "notRun" && refund.status === "submitting") {
    const waitingOn: Cause = { code: "not_run", said: wordsOf(answer) };
    const changes: Partial<Refund> = { status: "approved", waitingOn, sending: { ...sending, firstSentAt: null } };
    return change(situation, changes, { type: "not_run", answer }, now);
  }
  return change(situation, { status: "outcome_unknown", sending }, { type: "unanswered", answer }, now);
}

/** A pending refund that can no longer be read would wait for ever, so it goes to a person. */
function afterEmptyLookup(situation: Existing, now: number): Decision | null {
  const { refund } = situation;
  if (refund.status === "outcome_unknown") return replay(situation, now);
  if (refund.status !== "pending" || now < refund.statusSince + RESOLVE_AFTER_MS) return null;
  const changes: Partial<Refund> = {
    status: "outcome_unknown",
    providerStatus: null,
    sending: { ...refund.sending, replayBarred: true },
  };
  return change(situation, changes, unanswered("no_longer_shown"), now);
}

/**
 * Where refunds cannot be listed, only the total can contradict "not refunded". It does not say who refunded, so the
 * question goes back to a person, once.
 */
function reopenIfTotalShowsIt(situation: Existing, state: PaymentState, now: number): Accepted | null {
  const { refund } = situation;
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
  return { ...change(situation, changes, unanswered("total_shows_it"), now), paymentState };
}

/** What follows for a refund that is still to be sent or settled, when the provider does not show it. */
function afterAbsence(situation: Existing, reading: PaymentReading, now: number): Accepted | null {
  const { status, sending } = situation.refund;
  if (status === "approved") return sendFirst(situation, reading, now);
  if (sending.doubtfulRefusal && isInDoubt(status)) return recordRefusal(situation, sending.doubtfulRefusal, now);
  return status === "outcome_unknown" ? replay(situation, now) : null;
}

function noNews(situation: Existing, now: number): Accepted {
  const { refund } = situation;
  return isDue(refund, now) || refund.waitingOn ? lookAgainLater(situation, null, now) : unchanged(situation);
}

function observePayment(
  situation: Existing,
  reading: PaymentReading,
  { readAt, onlyLooks }: ObserveCommand,
  now: number,
): Accepted {
  const { refund, payment, siblings } = situation;
  const paymentState = stateFrom(reading, readAt, payment, [...siblings, refund]);
  // A read that was overtaken may still be the only one that looked for signals.
  const news = readAt >= payment.readAt ? paymentState : { signals: paymentState.signals };
  const fresh = { ...situation, payment: { ...payment, ...news } };
  const found = reading.refunds?.find((listed) => isSameRefund(refund, listed));
  if (found) return { ...recordRefund(fresh, found, {}, now), paymentState };

  const decision = onlyLooks ? null : afterAbsence(fresh, reading, now);
  if (decision && !addsUp(reading, siblings)) {
    const since = refund.waitingOn?.code === "reading_unsettled" ? refund.waitingOn.since : now;
    const mustReadAgain = now < since + SETTLING_MS || decision.refund.status === "failed";
    if (mustReadAgain) return lookAgainLater(situation, { code: "reading_unsettled", since }, now);
  }
  const reopened = reading.refunds === null ? reopenIfTotalShowsIt(fresh, paymentState, now) : null;
  const otherwise = onlyLooks ? unchanged(situation) : noNews(situation, now);
  return reopened ?? { ...(decision ?? otherwise), paymentState };
}

export function observe(situation: Existing, command: ObserveCommand, now: number): Decision {
  const { refund } = situation;
  const { observation, readAt } = command;
  if (command.version !== refund.version || now - readAt > READ_LIFETIME_MS) {
    return { ...unchanged(situation), task: "wake_again" };
  }
  switch (observation.kind) {
    case "problem":
      return lookAgainLater(situation, { code: "provider_problem", said: observation.cause }, now);
    case "payment": {
      // A payment may have become related since the read was planned.
      const isAllRead = twinsToRead(situation).every((id) => observation.relatedIds?.includes(id));
      if (!isAllRead) return { ...unchanged(situation), task: "wake_again" };
      return observePayment(situation, observation.reading, command, now);
    }
    case "refund": {
      if (observation.refund === null && command.onlyLooks) return unchanged(situation);
      if (observation.refund === null) return afterEmptyLookup(situation, now) ?? noNews(situation, now);
      const isNews =
        gistOf(observation.refund.status, observation.refund.atBank) !== gistOf(refund.providerStatus, refund.atBank);
      return isNews ? recordRefund(situation, observation.refund, {}, now) : noNews(situation, now);
    }
  }
}
