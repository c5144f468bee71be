/** Settles a refund whose latest steps could not be written back after a restore. */
import type { Cause } from "../causes.ts";
import { isInDoubt, isUnsent, type Refund, type SetAsideSteps } from "../refund.ts";
import { returnToPerson } from "./people.ts";
import { change } from "./step.ts";
import type { Existing, Step } from "./types.ts";

const cause: Cause = { code: "set_aside" };

/** It is never sent again. The provider is asked what became of it. */
function lookUpSend(context: Existing, missed: SetAsideSteps, now: number): Step {
  const { refund } = context;
  // Where the row had been lost, its key may have been used again for another payment.
  const isSamePayment = missed.paymentId === refund.paymentId;
  const changes: Partial<Refund> = {
    status: "outcome_unknown",
    failure: null,
    canceledBecause: null,
    providerRefundId: isSamePayment ? missed.providerRefundId : null,
    sending: {
      ...refund.sending,
      attempt: Math.max(missed.attempt, refund.sending.attempt),
      claimedAt: now,
      leaseUntil: null,
      replayBarred: true,
      doubtfulRefusal: missed.wasRefused ? { message: "Its reason was set aside after a restore." } : undefined,
    },
  };
  return change(context, changes, { type: "unanswered", facts: { cause } }, now);
}

export function settleSetAside(subject: Existing, missed: SetAsideSteps, now: number): Step {
  const version = Math.max(subject.refund.version, missed.version);
  const refund = { ...subject.refund, version, sending: { ...subject.refund.sending, setAside: undefined } };
  const context = { ...subject, refund };

  const isAnswerMissing = isInDoubt(refund.status) || refund.status === "pending";
  const missedSend = missed.attempt > refund.sending.attempt || (missed.attempt > 0 && isAnswerMissing);
  if (missedSend && refund.providerRefundId === null) return lookUpSend(context, missed, now);
  if (isUnsent(refund.status)) {
    if (isUnsent(missed.status)) return returnToPerson(context, cause, now);
    return change(context, { status: "canceled", canceledBecause: cause }, { type: "canceled", facts: { cause } }, now);
  }
  const noted = change(context, {}, { type: "restored", facts: { cause } }, now);
  // The steps that it missed may have held the provider's later news.
  return refund.providerRefundId === null ? noted : { ...noted, refund: { ...noted.refund, dueAt: now } };
}
