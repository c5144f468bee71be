/** What every step means for a refund's follow-ups: which it has, when each is due, and whether a person must look. */
import { creditNoteStandsAlone, type FollowUp, followUpOf, needsPerson } from "../follow-ups.ts";
import { type Attention, type Happening, isUnsent, type Refund, takesFromPayment } from "../refund.ts";
import type { DecisionContext } from "./types.ts";

/** A cancellation follows once the provider has accepted the refund. A credit note is permanent, so it waits for success. */
export function refundAllows({ status, providerRefundId }: Refund, { type }: FollowUp): boolean {
  return (
    status === "succeeded" || (type === "cancel_subscription" && status === "pending" && providerRefundId !== null)
  );
}

function newCreditNote({ refund: before, payment, policy }: DecisionContext, next: Refund): FollowUp[] {
  const hasJustSucceeded = next.status === "succeeded" && before?.status !== "succeeded";
  if (!hasJustSucceeded || !policy.connection.creditNotes || followUpOf(next, "credit_note")) return [];
  const { purchase } = payment;
  if (purchase && !purchase.invoice) return [];
  return [{ type: "credit_note", status: "waiting", tries: 0, dueAt: null, invoiceId: purchase?.invoice?.id }];
}

function planned(refund: Refund, followUp: FollowUp, now: number): FollowUp {
  // One that has been tried may have taken effect, so only a look at the provider can end it.
  if (followUp.status !== "waiting" || followUp.tries > 0) return followUp;
  if (refundAllows(refund, followUp)) return { ...followUp, dueAt: followUp.dueAt ?? now };
  if (takesFromPayment(refund.status)) return { ...followUp, dueAt: null };
  return { ...followUp, status: "skipped", reason: "not_refunded", dueAt: null };
}

const isAboutFollowUp = (attention: Attention | null | undefined): boolean =>
  attention === "follow_up_failed" || attention === "credit_note_stands";

/** A warning about money comes first. That of a follow-up shows once the other is marked as seen. */
function attentionFor(before: Refund | null, next: Refund, followUps: FollowUp[]): Attention | null {
  if (next.attention !== null && !isAboutFollowUp(next.attention)) return next.attention;
  if (next.attention !== null && next.status === "failed" && before?.status !== "failed") return "failed";
  const unseen = followUps.find((followUp) => needsPerson(next, followUp) && !followUp.isSeen);
  if (!unseen) return null;
  return creditNoteStandsAlone(next, unseen) ? "credit_note_stands" : "follow_up_failed";
}

export function withFollowUps(context: DecisionContext, next: Refund, happening: Happening, now: number): Refund {
  const before = context.refund;
  const all = [...(next.followUps ?? []), ...newCreditNote(context, next)];
  if (all.length === 0) return { ...next, followUps: null, followUpDueAt: null };

  const cause = happening.facts?.cause?.code;
  const isFoundUnsent = happening.type === "provider_status" && before !== null && isUnsent(before.status);
  const wasSendForgotten = isFoundUnsent || cause === "set_aside" || cause === "sent_before";
  const mayHaveLostTries = wasSendForgotten && !isUnsent(next.status);
  const isAcknowledged = happening.type === "acknowledged" && isAboutFollowUp(before?.attention);
  const followUps = all.map((followUp) => ({
    ...planned(next, followUp, now),
    // A second credit note is found by its refund. A subscription that was resumed looks as if it was never canceled.
    ...(mayHaveLostTries && followUp.type === "cancel_subscription" && { isWriteBarred: true }),
    ...(isAcknowledged && needsPerson(next, followUp) && { isSeen: true }),
  }));
  const dueTimes = followUps.flatMap(({ dueAt }) => dueAt ?? []);
  return {
    ...next,
    followUps,
    followUpDueAt: dueTimes.length > 0 ? Math.min(...dueTimes) : null,
    attention: attentionFor(before, next, followUps),
  };
}
