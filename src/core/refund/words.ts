/** Stored codes in words, chosen once for each audience. What an agent gets must be fit to repeat to a customer. */

import { connectionProblemWords } from "../connection-problem.ts";
import { formatMoney } from "../money/money.ts";
import { NON_REFUNDABLE_WORDS } from "../payment/non-refundable.ts";
import type { Cause, Ruling, Sentence } from "./causes.ts";
import type { Refund, RefundEvent } from "./refund.ts";

/** "customer" is an agent's call that is made for one customer. It gets an agent's words, less what the rules are. */
export type Audience = "staff" | "agent" | "customer";
type Words = Record<"staff" | "agent", string>;

const WHY_A_PERSON: Record<NonNullable<Ruling["because"]>, string> = {
  concern: "this request needs a closer look",
  age: "the payment is older than the rule covers",
  history: "the customer has had other refunds recently",
  history_unread: "the customer's earlier refunds could not all be checked",
  off: "automatic approval is off for this currency",
  staff: "a request from staff is never approved automatically",
  agent: "automatic approval does not cover this agent",
  reason: "automatic approval does not cover this reason",
  no_limit: "no limit covers this agent and currency",
  limit_full: "a limit has too little left",
  returned: "the approval went stale",
};

export function rulingWords(ruling: Ruling | Sentence, currency: string, audience: Audience = "staff"): string {
  if (audience === "customer") return "The merchant's own approval rules";
  if ("text" in ruling) return ruling.text;
  const { tier, thresholdMinor, isPerOrder, because } = ruling;
  // The usual case needs no words in each answer to an agent.
  if (because === "off" && audience === "agent") return "One approver";
  if (because) return `One approver, because ${WHY_A_PERSON[because]}`;
  if (thresholdMinor === undefined) return "One approver";
  const opening = {
    by_rule: audience === "staff" ? "Approved automatically up to" : "Approved by rule up to",
    one_approver: "One approver above",
    two_approvers: "Two approvers above",
    refused: "Refused above",
  }[tier];
  return `${opening} ${formatMoney(thresholdMinor, currency)} per ${isPerOrder ? "order" : "payment"}`;
}

/** The provider's reasons that are about the customer's own card. The others can be about the merchant's balance. */
const CARD_REASONS = new Map([
  ["expired_or_canceled_card", "The card has expired or was canceled."],
  ["lost_or_stolen_card", "The card can no longer take refunds."],
  ["declined", "The customer's bank declined the refund."],
]);

export function isAboutTheCard(reason: string): boolean {
  return CARD_REASONS.has(reason);
}

const FAILURE_REASONS = new Map([
  ...CARD_REASONS,
  ["lost_or_stolen_card", "The card was reported lost or stolen."],
  ["insufficient_funds", "Your balance at the provider was too low."],
  ["charge_for_pending_refund_disputed", "The customer disputed the payment while the refund was pending."],
  ["merchant_request", "It was stopped at your business's request."],
  ["unknown", "It gave no reason."],
]);

/** For staff only. */
export function failureWords(reason: string): string {
  return FAILURE_REASONS.get(reason) ?? `Its reason is “${reason.replaceAll("_", " ")}”.`;
}

const NOT_MADE = "The payment provider could not make this refund. The merchant can look into it.";
const PROVIDER_IS_DOWN = "The payment provider cannot be used just now.";
const MERCHANT_CHECKS = "The merchant must check it with the payment provider.";
const NEEDS_NEW_APPROVAL = "It needs a new approval.";

const forAll = (words: string): Words => ({ staff: words, agent: words });

function wordsOf(cause: Cause, currency: string): Words {
  switch (cause.code) {
    case "paused": {
      const where = cause.scope === "workspace" ? "in this workspace" : "for the whole deployment (SENDS_PAUSED)";
      return { staff: `Sending is paused ${where}.`, agent: "Sending is paused." };
    }
    case "sibling_in_doubt":
      return forAll(`Refund ${cause.refundId} of the same payment must be settled first.`);
    case "provider_problem":
      return {
        staff: "problem" in cause ? connectionProblemWords(cause.problem) : cause.said,
        agent: PROVIDER_IS_DOWN,
      };
    case "not_run":
      return { staff: `The provider did not run the refund: ${cause.said}`, agent: PROVIDER_IS_DOWN };
    case "reading_unsettled":
      return forAll("The provider's figures for this payment do not add up yet, so they are being read again.");
    case "needs_resolution":
      return { staff: "An admin must check with the provider and resolve it.", agent: MERCHANT_CHECKS };
    case "replay_could_pay_twice":
      return {
        staff: "The payment also has a refund made directly at the provider. An admin must check there and resolve it.",
        agent: MERCHANT_CHECKS,
      };
    case "keeps_failing":
      return {
        staff:
          "Refundgate keeps failing on this refund, and tries again every few minutes. An owner should read the Worker's logs.",
        agent: "It is delayed by a fault, and is tried again every few minutes.",
      };

    case "approval_expired": {
      const why = cause.heldUpBy ? ` ${wordsOf(cause.heldUpBy, currency).staff}` : "";
      return { staff: `The approval went unsent for 24 hours.${why}`, agent: NEEDS_NEW_APPROVAL };
    }
    case "refunded_outside_since":
      return forAll("This payment has a refund made outside Refundgate, which was not known at the approval.");
    case "new_concern":
      return { staff: "The check before the send found a new concern.", agent: NEEDS_NEW_APPROVAL };
    case "rule_no_longer_holds":
      return {
        staff: `By the time of the send, the rules said otherwise: ${rulingWords(cause.ruling, currency)}.`,
        agent: NEEDS_NEW_APPROVAL,
      };
    case "sent_back":
      return { staff: "All unsent approvals were sent back for review.", agent: NEEDS_NEW_APPROVAL };

    case "sent_before":
      return forAll("It was sent before, though this database has no record of that. It is not sent again.");
    case "never_reported":
      return forAll("The send was never reported back.");
    case "refusal_unconfirmed":
      return forAll("The provider seems to have refused it. A lookup will confirm that.");
    case "deferral_lapsed":
      return forAll("The provider deferred this refund, and it has not appeared in 14 days.");
    case "no_longer_shown":
      return forAll("The provider no longer shows this refund.");
    case "total_shows_it":
      return forAll("It was found not to be refunded, but the provider's refunded total has risen by its amount.");

    case "not_refundable":
      return forAll(NON_REFUNDABLE_WORDS[cause.obstacle]);
    case "too_little_left": {
      const left = cause.remainingMinor === 0 ? "Nothing" : `Only ${formatMoney(cause.remainingMinor, currency)}`;
      return forAll(`${left} is left to refund on this payment.`);
    }
    case "provider_refused":
      return { staff: `The provider refused the refund: ${cause.said}`, agent: NOT_MADE };
    case "provider_failed":
      return {
        staff: `The provider reports the refund as ${cause.status}.${cause.reason ? ` ${failureWords(cause.reason)}` : ""}`,
        agent: CARD_REASONS.get(cause.reason ?? "") ?? NOT_MADE,
      };
    case "found_not_refunded":
      return forAll("A person checked with the provider and found no refund.");

    case "canceled_by_staff":
      return forAll("The merchant's staff canceled it.");
    case "agent_disabled":
      return forAll("Its agent was disabled.");
    case "connection_withdrawn":
      return forAll("Its agent may no longer use this connection.");
    case "currency_withdrawn":
      return forAll("The connection no longer allows this currency.");

    case "set_aside":
      return {
        staff: "Its latest steps did not fit the restored database, and were set aside.",
        agent: "Its record was affected by a restore of the merchant's database.",
      };
    case "sentence":
      return { staff: cause.text, agent: "The merchant can see why." };
  }
}

export function causeWords(cause: Cause, currency: string, audience: Audience): string {
  return wordsOf(cause, currency)[audience === "staff" ? "staff" : "agent"];
}

/** Why a refund ended without paying, under the names that the API and the webhooks use. */
export function endingWords(
  {
    status,
    currency,
    failure,
    canceledBecause,
    decisionNote,
  }: Pick<Refund, "status" | "currency" | "failure" | "canceledBecause" | "decisionNote">,
  audience: Audience,
): { failureReason?: string; decisionNote?: string } {
  if (failure) return { failureReason: causeWords(failure, currency, audience) };
  if (canceledBecause) return { decisionNote: causeWords(canceledBecause, currency, audience) };
  return status === "rejected" && decisionNote !== null ? { decisionNote } : {};
}

/** Never the staff's note. */
export function eventWords({ facts }: RefundEvent, currency: string, audience: Audience): string | undefined {
  if (facts?.cause) return causeWords(facts.cause, currency, audience);
  if (facts?.ruling) return rulingWords(facts.ruling, currency, audience);
  return facts?.attempt ? `Attempt ${facts.attempt}` : facts?.message;
}
