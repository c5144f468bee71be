/** The provider's word: answers to sends, and reads. It is always recorded, and never needs room. */
import { isSameRefund, stateFrom } from "../balance.ts";
import type { ProviderRefund } from "../payment.ts";
import { type Attention, isInDoubt, type ProviderAnswer, type Refund, takesFromPayment } from "../refund.ts";
import { DEFERRAL_MS, isDue, READ_LIFETIME_MS, RESOLVE_AFTER_MS } from "../schedule.ts";
import { replay, sendFirst } from "./sending.ts";
import { change, lookAgainLater, unchanged } from "./step.ts";
import type { Decision, Existing, ObserveCommand, SendResult, Step } from "./types.ts";

function attentionAfter(refund: Refund, state: ProviderRefund["state"]): Attention | null {
  const wasPaid = refund.status === "succeeded";
  const wasWrittenOff = !takesFromPayment(refund.status);
  if (wasWrittenOff && state !== "failed") return "contradicted";
  if (wasPaid && state === "failed") return refund.providerRefundId === null ? "contradicted" : "late_failure";
  return refund.attention;
}

function recordRefund(situation: Existing, found: ProviderRefund, answer: ProviderAnswer, now: number): Step {
  const { refund } = situation;
  const failureReason = `The provider reports the refund as ${found.status}${found.reason ? `: ${found.reason}` : ""}.`;
  const changes: Partial<Refund> = {
    status: found.state,
    providerRefundId: found.id,
    providerStatus: found.status,
    failureReason: found.state === "failed" ? failureReason : null,
    attention: attentionAfter(refund, found.state),
    sending: { ...refund.sending, leaseUntil: null, deferredUntil: null },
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

export function noteSecondRefund(situation: Existing, answer: ProviderAnswer, now: number): Decision {
  const { providerRefundId } = situation.refund;
  if (providerRefundId === null || providerRefundId === answer.refundId) return unchanged(situation);
  return change(situation, { attention: "second_refund" }, { type: "second_refund", answer }, now);
}

export function report(situation: Existing, attempt: number, result: SendResult, now: number): Decision {
  const { refund } = situation;
  const { answer } = result;
  if (result.outcome === "created") {
    if (refund.providerRefundId === null) return recordRefund(situation, result.refund, answer, now);
    // If it is the same refund, a read got here first and is at least as fresh as this answer.
    return noteSecondRefund(situation, { ...answer, refundId: result.refund.id }, now);
  }
  if (attempt !== refund.sending.attempt || refund.providerRefundId !== null) return unchanged(situation);

  const sending = { ...refund.sending, leaseUntil: null };
  const wasInDoubt = isInDoubt(refund.status);
  const wasSaidToBePaid = refund.status === "succeeded";
  // A refusal describes its own attempt, so it settles the refund only if no other can have run.
  if (result.outcome === "refused" && (sending.replays === 0 || result.replayed) && (wasInDoubt || wasSaidToBePaid)) {
    const failureReason = `The provider refused the refund: ${answer.message ?? answer.code}`;
    const attention = attentionAfter(refund, "failed");
    return change(situation, { status: "failed", failureReason, attention, sending }, { type: "refused", answer }, now);
  }
  if (result.outcome === "deferred" && sending.deferredUntil === null) {
    const deferred = { ...sending, replayBarred: true, deferredUntil: now + DEFERRAL_MS };
    const status = wasInDoubt ? "pending" : refund.status;
    return change(situation, { status, sending: deferred }, { type: "deferred", answer }, now);
  }
  if (refund.sending.leaseUntil === null) return unchanged(situation);

  if (result.outcome === "notRun" && refund.status === "submitting") {
    const waitingOn = `The provider did not run the refund: ${answer.message ?? answer.code}`;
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
  return change(situation, changes, { type: "unanswered", detail: "The provider no longer shows this refund." }, now);
}

export function observe(situation: Existing, command: ObserveCommand, now: number): Decision {
  const { refund, payment, siblings } = situation;
  const { observation, readAt } = command;
  if (command.version !== refund.version || now - readAt > READ_LIFETIME_MS) {
    return { ...unchanged(situation), task: "wake_again" };
  }
  if (observation.kind === "problem") return lookAgainLater(situation, observation.cause, now);

  const noNews = isDue(refund, now) || refund.waitingOn ? lookAgainLater(situation, null, now) : unchanged(situation);
  if (observation.kind === "refund") {
    if (observation.refund === null) return afterEmptyLookup(situation, now) ?? noNews;
    const isNews = observation.refund.status !== refund.providerStatus;
    return isNews ? recordRefund(situation, observation.refund, {}, now) : noNews;
  }

  const paymentState = stateFrom(observation.reading, readAt, payment, [...siblings, refund]);
  const fresh = { ...situation, payment: readAt >= payment.readAt ? { ...payment, ...paymentState } : payment };
  const found = observation.reading.refunds?.find((listed) => isSameRefund(refund, listed));
  if (found) return { ...recordRefund(fresh, found, {}, now), paymentState };
  if (refund.status === "approved") return { ...sendFirst(fresh, now), paymentState };
  if (refund.status === "outcome_unknown") return { ...replay(fresh, now), paymentState };
  return { ...noNews, paymentState };
}
