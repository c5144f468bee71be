/** A follow-up in words. What an agent gets must be fit to repeat to a customer, and names no setting. */
import {
  type CancelTime,
  creditNoteStandsAlone,
  type FollowUp,
  type FollowUpReason,
  followUpOf,
} from "./follow-ups.ts";
import { isUnsent, type Refund, takesFromPayment } from "./refund.ts";

interface Subject extends Pick<Refund, "status"> {
  submitted: Pick<Refund["submitted"], "cancelSubscription">;
}

export type CancellationFacts = Subject & Pick<Refund, "followUps" | "replacedBy">;

export const CANCEL_TIME_WORDS: Record<CancelTime, string> = {
  now: "now",
  at_period_end: "at the end of its period",
};

const REASON_WORDS: Record<FollowUpReason, string> = {
  not_refunded: "The refund was not made.",
  turned_off: "An owner turned this off for the connection.",
  managed_by_schedule: "A schedule manages the subscription.",
  not_permitted: "The connection's key does not work, or lacks the permission.",
  not_found: "The provider could not find it.",
  not_accepted: "The provider refused it.",
  invoice_unknown: "Refundgate cannot read whether the payment has an invoice.",
  restored: "The database was restored, and it may have been tried before.",
  gave_up: "It was tried for two hours, without success.",
  unconfirmed: "The provider gave no certain answer.",
};

function canceledWords(when: CancelTime | undefined): string {
  return when === "now"
    ? "The subscription was canceled."
    : "The subscription was canceled: it will not renew, and ends no later than its current period.";
}

function cancellationForStaff({ submitted }: Subject, { status, reason }: FollowUp): string {
  const when = submitted.cancelSubscription;
  if (status === "done") return canceledWords(when);
  if (!reason) return `The subscription is to be canceled ${CANCEL_TIME_WORDS[when ?? "now"]}. That is not done yet.`;
  const what = reason === "unconfirmed" ? "may not have been" : "was not";
  const advice = status === "failed" ? " Check it at the provider, and cancel it there." : "";
  return `The subscription ${what} canceled. ${REASON_WORDS[reason]}${advice}`;
}

function creditNoteForStaff(refund: Subject, followUp: FollowUp): string {
  const { status, reason, creditNote, invoiceId } = followUp;
  if (creditNoteStandsAlone(refund, followUp)) {
    return `Credit note ${creditNote?.number} still stands, though its refund failed. Repay the customer another way, or correct your books.`;
  }
  if (status === "done") return `Credit note ${creditNote?.number} corrects the invoice.`;
  if (!reason) return `A credit note is still to be issued${invoiceId ? "" : ", if the payment has an invoice"}.`;
  const what = reason === "unconfirmed" ? "A credit note may not have been issued." : "No credit note was issued.";
  const advice = status === "failed" ? " Check the invoice at the provider, and correct it there." : "";
  return `${what} ${REASON_WORDS[reason]}${advice}`;
}

export function followUpForStaff(refund: Subject, followUp: FollowUp): string {
  return followUp.type === "credit_note"
    ? creditNoteForStaff(refund, followUp)
    : cancellationForStaff(refund, followUp);
}

/** Whether the subscription was canceled, however the refund stands. Undefined if that was never asked for. */
export function cancellationForAgent(refund: CancellationFacts): string | undefined {
  const cancellation = followUpOf(refund, "cancel_subscription");
  if (!cancellation) return undefined;
  const { status, reason, tries } = cancellation;
  if (status === "done") return canceledWords(refund.submitted.cancelSubscription);
  if (refund.replacedBy) return "This request did not cancel the subscription. Check whether the smaller refund does.";
  if (reason === "unconfirmed")
    return "It is not known whether the subscription was canceled. Tell the user that the merchant's staff must check.";
  if (status === "failed")
    return "The subscription was not canceled. Tell the user that the merchant's staff must cancel it.";
  // An expiry shows before any step has recorded it.
  if (status === "skipped" || (tries === 0 && !takesFromPayment(refund.status)))
    return "The subscription was not canceled. Tell the user.";
  return isUnsent(refund.status) || cancellation.dueAt === null
    ? "The subscription is not canceled yet. That follows once the provider has accepted the refund."
    : "The subscription's cancellation is not confirmed yet. Check again shortly.";
}
