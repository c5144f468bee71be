/**
 * Trying a follow-up. Each try is claimed by a step, so that a pause or a restore stops it as it would a send. A try
 * that proves nothing reports nothing, and the follow-up is due again when its lease ends.
 */
import type { Connection } from "../../policy/policy.ts";
import { HOUR_MS } from "../../time/calendar.ts";
import { type FollowUp, type FollowUpReason, type FollowUpType, followUpOf } from "../follow-ups.ts";
import type { Happening } from "../refund.ts";
import { LEASE_MS } from "../schedule.ts";
import { refundAllows } from "./follow-up-plan.ts";
import { pauseCause } from "./sending.ts";
import { step, unchanged } from "./step.ts";
import type { Accepted, Existing, FollowUpReport, Step } from "./types.ts";

/** The waits double from a minute, so the last try comes after two hours. It only reads. */
export const MAX_FOLLOW_UP_TRIES = 8;

function isTurnedOn(connection: Connection, type: FollowUpType): boolean {
  return Boolean(type === "credit_note" ? connection.creditNotes : connection.cancelsSubscriptions);
}

/**
 * A customer may have resumed after a try whose reply was lost, and then only the idempotency key stops a second
 * cancellation. No try came before the refund's first send, so the key's age is counted from that.
 */
function mayCancelTwice({ refund, policy }: Existing, { type, tries }: FollowUp, now: number): boolean {
  const canBeResumed = type === "cancel_subscription" && refund.submitted.cancelSubscription === "at_period_end";
  return canBeResumed && tries > 0 && now >= (refund.sending.firstSentAt ?? 0) + policy.timings.keyLifetimeMs;
}

function whyNotWrite(context: Existing, followUp: FollowUp, now: number): FollowUpReason | null {
  const { refund, policy } = context;
  if (!refundAllows(refund, followUp)) return "not_refunded";
  if (!isTurnedOn(policy.connection, followUp.type)) return "turned_off";
  if (followUp.isWriteBarred) return "restored";
  if (mayCancelTwice(context, followUp, now)) return "unconfirmed";
  return followUp.tries + 1 >= MAX_FOLLOW_UP_TRIES ? "gave_up" : null;
}

/** Null removes the follow-up. The refund's own work keeps its time. */
function record(
  context: Existing,
  type: FollowUpType,
  next: FollowUp | null,
  event: Happening["type"],
  now: number,
): Step {
  const { refund } = context;
  const followUps = (refund.followUps ?? []).flatMap((other) => (other.type === type ? (next ?? []) : other));
  const recorded = step(context, { ...refund, followUps }, { type: event, facts: { followUp: type } }, now);
  return { ...recorded, refund: { ...recorded.refund, dueAt: refund.dueAt } };
}

function endUndone(context: Existing, followUp: FollowUp, reason: FollowUpReason, now: number): Step {
  // A customer was promised the cancellation, so a person must hear of it even if an owner turned that off.
  const isNotWanted = reason === "not_refunded" || (reason === "turned_off" && followUp.type === "credit_note");
  const status = isNotWanted ? "skipped" : "failed";
  return record(context, followUp.type, { ...followUp, status, reason, dueAt: null }, `follow_up_${status}`, now);
}

export function claimFollowUp(context: Existing, now: number): Accepted {
  const { refund, policy } = context;
  const followUp = refund.followUps?.find(({ dueAt }) => dueAt !== null && dueAt <= now);
  if (!followUp || pauseCause(policy)) return unchanged(context);
  if (followUp.tries >= MAX_FOLLOW_UP_TRIES) return endUndone(context, followUp, "unconfirmed", now);

  const waitMs = Math.min(LEASE_MS * 2 ** followUp.tries, HOUR_MS);
  const claimed = { ...followUp, tries: followUp.tries + 1, dueAt: now + waitMs };
  return {
    ...record(context, followUp.type, claimed, "follow_up_tried", now),
    followUpTry: {
      followUp: claimed,
      connection: policy.connection,
      leaseUntil: now + LEASE_MS,
      whyNotWrite: whyNotWrite(context, followUp, now),
    },
  };
}

export function reportFollowUp(context: Existing, report: FollowUpReport, now: number): Accepted {
  const { followUpType: type, result } = report;
  const stored = followUpOf(context.refund, type);
  if (!stored || stored.status === "done") return unchanged(context);
  const followUp = { ...stored, invoiceId: stored.invoiceId ?? report.invoiceId };
  // What the provider shows to be done is done, however late the word comes.
  if (result.outcome === "done") {
    const { reason: _reason, isSeen: _isSeen, ...rest } = followUp;
    const done: FollowUp = { ...rest, status: "done", dueAt: null, creditNote: result.creditNote };
    return record(context, type, done, "follow_up_done", now);
  }
  if (followUp.status !== "waiting" || followUp.tries !== report.tries) return unchanged(context);
  if (result.outcome === "no_invoice") return record(context, type, null, "follow_up_skipped", now);
  return endUndone(context, followUp, result.reason, now);
}
