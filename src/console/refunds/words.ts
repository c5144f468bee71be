/** A refund's records in plain words. */

import { orList } from "../../core/english.ts";
import { hasRole, type Role } from "../../core/policy/policy.ts";
import type { Cause } from "../../core/refund/causes.ts";
import type { Attention, RefundEvent } from "../../core/refund/refund.ts";
import { isAboutTheCard } from "../../core/refund/words.ts";
import type { Review } from "../../features/review/operations/review.ts";

const MAX_NAMES = 4;

/** "a, b, or c". */
export function anyOf(emails: string[]): string {
  const others = emails.length - (MAX_NAMES - 1);
  const named = emails.length > MAX_NAMES ? [...emails.slice(0, MAX_NAMES - 1), `one of ${others} others`] : emails;
  return orList(named);
}

export function membersWith({ policy }: Review, least: Role): string[] {
  return policy.members.filter(({ role }) => hasRole(role, least)).map(({ email }) => email);
}

export const ATTENTION_WORDS: Record<Attention, string> = {
  failed: "It was approved, but failed. This refund paid nothing.",
  late_failure: "It failed after it had succeeded. The customer has not been refunded.",
  contradicted:
    "The provider now reports a different outcome from the one recorded earlier. The status is the provider's.",
  second_refund: "The provider reported a second refund for this request. Check the payment with the provider.",
  follow_up_failed:
    "A cancellation or credit note that was to follow this refund failed. That does not change the refund.",
  credit_note_stands:
    "The refund failed, but its credit note cannot be voided. The invoice shows money that was not paid back.",
  disputed:
    "The payment is disputed as well as refunded, so the money could be taken twice. Answer the dispute at the provider, with proof of this refund.",
};

/** What staff should do about a refund that the provider refused or failed. Nothing is tried again by itself. */
export function nextStepAfter(failure: Cause): string | undefined {
  if (failure.code !== "provider_failed" && failure.code !== "provider_refused") return undefined;
  const reason = (failure.code === "provider_failed" && failure.reason) || "";
  if (reason === "charge_for_pending_refund_disputed")
    return "Answer the dispute at the provider. Do not repay the customer as well, or you may pay twice.";
  if (reason === "insufficient_funds") return "Add funds at the provider, then request a new refund.";
  if (isAboutTheCard(reason)) return "Contact the customer, and arrange another way to pay them back.";
  return "If the customer is still owed the money, request a new refund or pay them back another way.";
}

export function describeEvent(event: RefundEvent, who: string, provider: string): string {
  const followUp = event.facts?.followUp === "credit_note" ? "credit note" : "subscription's cancellation";
  switch (event.type) {
    case "requested":
      return event.status === "approved"
        ? `${who} requested it, and it was approved automatically`
        : `${who} requested it`;
    case "voted":
      return `${who} gave the first of two approvals`;
    case "approved":
      return `${who} approved it`;
    case "rejected":
      return `${who} rejected it`;
    case "canceled":
      return `${who} canceled it`;
    case "expired":
      return "It expired without a decision";
    case "returned":
      return "It came back for a new approval";
    case "not_refundable":
      return "It was not sent, because the payment cannot be refunded";
    case "sent":
      return `Sent to ${provider}`;
    case "replayed":
      return `Asked ${provider} again under the same key, which cannot make a second refund`;
    case "not_run":
      return `${provider} did not run it, so it will be tried again`;
    case "refused":
      return `${provider} refused it`;
    case "deferred":
      return `${provider} holds it for an approval of its own, and may run it within 14 days`;
    case "unanswered":
      return `No certain answer from ${provider}`;
    case "provider_status":
      return `${provider} reports: ${event.answer?.status?.replaceAll("_", " ")}`;
    case "second_refund":
      return `${provider} reported a second refund`;
    case "disputed":
      return `${provider} reports a dispute of the payment`;
    case "resolved":
      return `${who} found that it was ${event.status === "succeeded" ? "refunded" : "not refunded"}`;
    case "question_asked":
      return `${who} asked a question`;
    case "note_added":
      return `${who} added a note`;
    case "commented":
      return `${who} commented for staff`;
    case "follow_up_tried":
      return `Asked ${provider} for the ${followUp}`;
    case "follow_up_done":
      return `${provider} confirmed the ${followUp}`;
    case "follow_up_failed":
      return `The ${followUp} failed`;
    case "follow_up_skipped":
      return `The ${followUp} was skipped`;
    case "restored":
      return "The database was restored";
    case "acknowledged":
      return `${who} marked the warning as seen`;
  }
}
