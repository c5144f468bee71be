/** The inbox's codes in plain words. */

import { counted } from "../../../core/english.ts";
import type { Verb, WhyNot } from "../../../core/refund/bulk.ts";
import type { Concern } from "../../../core/refund/concerns.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../core/time/calendar.ts";

export const CONCERN_LABELS: Record<Concern["code"], string> = {
  already_refunded: "Another refund",
  turned_down: "Turned down before",
  failed_before: "Failed before",
  twin: "Same order or possible double charge",
  no_second_charge: "No second charge",
  disputed: "Disputed",
  cancels_subscription: "Cancels subscription",
  credit_note: "Already credited",
  customer_credit: "Customer has credit",
  separate_transfer: "Seller was paid",
  fraud_warning: "Fraud warning",
  fraud_review: "Fraud review",
  unread: "Not fully checked",
  window_passed: "Past refund window",
  full_only: "Full refund only",
  cannot_see: "History unclear",
};

export const WHY_NOT: Record<WhyNot, string> = {
  concern: "It needs a closer look, so it must be decided on its own page.",
  open_question: "A question about it is waiting for an answer.",
  not_allowed: "Someone else must decide it: it is this person's own request, or beyond their role or ceiling.",
  already_voted: "This person has already approved it. It needs a second approver.",
  no_longer_waiting: "It was no longer waiting for a decision.",
  facts_changed: "It changed after the list was made, so it must be decided on its own page.",
  no_room: "Too little was left of a limit.",
  not_refundable: "The payment could not be refunded.",
  too_little_left: "Too little was left of the payment.",
  refused_by_rule: "A rule refuses this amount.",
  kept_failing: "Refundgate tried for an hour, and kept failing.",
};

export const VERB_WORDS: Record<Verb, { act: string; noun: string }> = {
  approve: { act: "Approve", noun: "Bulk approval" },
  reject: { act: "Reject", noun: "Bulk rejection" },
};

/** Rounded down: "3 hours". */
export function spanWords(ms: number): string {
  if (ms >= 2 * DAY_MS) return counted(Math.floor(ms / DAY_MS), "day");
  if (ms >= HOUR_MS) return counted(Math.floor(ms / HOUR_MS), "hour");
  return ms >= MINUTE_MS ? counted(Math.floor(ms / MINUTE_MS), "minute") : "under a minute";
}
