/** Sentences that more than one audience reads. */
import { type ConnectionProblem, NEEDS_PERSON } from "../connection-problem.ts";
import { formatMoney } from "../money/money.ts";
import { NON_REFUNDABLE_WORDS } from "../payment/non-refundable.ts";
import { describeLimit, resetsAt, roomMinor } from "../policy/limits.ts";
import { causeWords, rulingWords } from "../refund/words.ts";
import type { Refusal, RefusalCode } from "../refusal.ts";
import type { Blocked, ErasureStopped, WrongStatus } from "./reasons.ts";

const saying = (code: RefusalCode, detail: string): Refusal => ({ code, detail });

/** What is wrong with who is calling. A customer may read each of these. */
export const CALLER_PROBLEMS = {
  key_missing: saying("unauthorized", 'Send an API key as "Authorization: Bearer rg_...".'),
  key_unknown: saying("unauthorized", "This key is not known here. Check the key and the address."),
  key_revoked: saying("unauthorized", "This key was revoked. Ask an administrator for a new one."),
  key_expired: saying("unauthorized", "This key has expired. Ask an administrator for a new one."),
  key_just_ended: saying("unauthorized", "This key no longer works. Ask an administrator."),
  grant_ended: saying(
    "unauthorized",
    "Whoever connected this app is no longer an admin. An admin must connect it again.",
  ),
  oauth_token_unknown: saying(
    "unauthorized",
    "This token is not known here, or has expired. Refresh it, or sign in again.",
  ),
  customer_token_unknown: saying(
    "unauthorized",
    "This customer token has expired or is not known here. Make a new one.",
  ),
  workspace_archived: saying("unauthorized", "This workspace is archived. Ask its owner."),
  agent_disabled: saying("unauthorized", "This agent is disabled. Ask an administrator."),
  role_just_changed: saying("forbidden", "Your role has just been changed. Nothing was done."),
  not_the_requester: saying(
    "forbidden",
    "Someone else made this request. Only they or an administrator can cancel it.",
  ),
  customer_cannot_make_token: saying(
    "forbidden",
    "A call made for one customer cannot make a token. Use the key alone.",
  ),
  recorder_names_customer: saying("forbidden", "Refundgate-Customer is for agent keys. Leave it out."),
  recorder_calls_tools: saying("forbidden", "A recorder key may only record payments. Use an agent key."),
  token_for_other_customer: saying("forbidden", "This token is for another customer than Refundgate-Customer names."),
  customer_not_named: saying(
    "customer_required",
    "This agent is customer-facing, so each call must name a customer. Send the Refundgate-Customer header, or use a customer token.",
  ),
};
export type CallerProblem = keyof typeof CALLER_PROBLEMS;

/** A customer may read each of these. */
export const BUSY_WORDS = {
  replaying: "The database was restored, and is being brought up to date. Try again in a moment.",
  unknown_head: "The database is not one that the journal knows, so it is closed until an owner reconciles it.",
  schema_behind: "The database is closed until its migrations have been applied.",
  database_changed: "The database changed under this call. Try again.",
  payment_kept_changing: "This payment kept changing while it was being recorded. Try again.",
};
export type BusyCause = keyof typeof BUSY_WORDS;

/** Why a reviewer's decision is not taken. */
export const REVIEW_PROBLEMS = {
  own_request: saying("forbidden", "You asked for this refund, so another approver must decide it."),
  above_ceiling: saying(
    "forbidden",
    "Your role or ceiling does not cover this refund, so another approver must decide it.",
  ),
  not_an_approver: saying("forbidden", "Only an approver can reject a refund."),
  facts_changed: saying(
    "stale_review",
    "The facts changed after you opened this page. Read them again before you decide.",
  ),
  new_message: saying(
    "stale_review",
    "A note, question or comment was added after you opened this page. Read it before you decide.",
  ),
  question_in_bulk: saying("stale_review", "It has an open question, so it needs its own review."),
  asked_before: saying(
    "wrong_status",
    "You have asked this before, so it was not sent again. To ask again, use other words.",
  ),
  no_agent_to_ask: saying(
    "wrong_status",
    "A member of staff made this request, so there is no agent to ask. Add a comment.",
  ),
  concern_in_bulk: saying("stale_review", "It has a concern, so it needs its own review."),
  already_decided: saying("wrong_status", "This request has already been decided. No smaller refund was made."),
  no_matching_refund: {
    ...saying("invalid_request", "The payment has no other refund with that id and this amount."),
    field: "providerRefundId",
  },
};
export type ReviewProblem = keyof typeof REVIEW_PROBLEMS;

/** Problems of input fields to which an agent's wording adds advice. */
export const AMOUNT_PROBLEM = "must be a positive whole number of minor units: 2500 for $25.00, 500 for ¥500.";
export const PAYMENT_ID_PROBLEM = "must be the id of a payment.";

export function withAdvice(refusal: Refusal, advice: string): Refusal {
  return { ...refusal, detail: `${refusal.detail} ${advice}` };
}

type TimeWords = (at: number, timeZone: string) => string;

/** What stands in the way, without advice. */
export function blockerRefusal({ blocker, ruling, currency, timeZone, now }: Blocked, timeWords: TimeWords): Refusal {
  switch (blocker.code) {
    case "not_refundable":
      return saying("payment_not_refundable", NON_REFUNDABLE_WORDS[blocker.obstacle]);
    case "too_little_left": {
      const left = blocker.remainingMinor === 0 ? "Nothing" : `Only ${formatMoney(blocker.remainingMinor, currency)}`;
      return saying("amount_exceeds_refundable", `${left} is left to refund on this payment.`);
    }
    case "refused_by_rule":
      return saying("refused_by_rule", `${rulingWords(ruling, currency)}.`);
    case "no_room": {
      const { limit } = blocker;
      if (blocker.isAboveWholeLimit) {
        const detail = `The amount is above the whole limit of ${describeLimit(limit)}. Only an administrator can raise it.`;
        return saying("limit_exceeded", detail);
      }
      const reset = resetsAt(limit, timeZone, now);
      const left = formatMoney(roomMinor(limit), limit.currency);
      const wait = reset === null ? "It does not reset." : `It resets at ${timeWords(reset, timeZone)}.`;
      const detail = `The limit of ${describeLimit(limit)} has ${left} left. ${wait} Only an administrator can raise it.`;
      return saying("limit_exceeded", detail);
    }
  }
}

export function wrongStatusWords({ status, canceledBecause, currency, verb }: WrongStatus): string {
  if (status !== "canceled" && status !== "expired")
    return `This refund cannot be ${verb}: its status is "${status.replaceAll("_", " ")}". Nothing was changed.`;
  const ending = status === "canceled" ? "was canceled" : "has expired";
  const why = canceledBecause ? ` ${causeWords(canceledBecause, currency, "agent")}` : "";
  return `This request ${ending}, so it cannot be ${verb}.${why} Nothing was paid.`;
}

export function providerProblemWords(problem: ConnectionProblem, audience: "staff" | "agent"): string {
  const advice = NEEDS_PERSON[problem.code] ? "The connection's owner must fix this." : "Try again shortly.";
  return `${causeWords({ code: "provider_problem", problem }, "", audience)} ${advice}`;
}

export function erasureRefusal({ cause, hasBegun }: ErasureStopped): Refusal {
  const outcome = hasBegun ? "The erasure is not complete." : "Nothing was erased.";
  switch (cause.code) {
    case "indexing":
      return saying(
        "busy",
        "Payments are still being indexed after an upgrade, so the erasure is not complete. Try again in a few minutes.",
      );
    case "access_changed":
      return saying("forbidden", `Your access has just been changed. ${outcome}`);
    case "kept_changing":
      return saying("busy", "This customer's payments kept changing, so the erasure is not complete. Try again.");
    case "open_refund": {
      const detail = `Refund ${cause.refundId} of this customer is still open. ${outcome} Try again once it has ended.`;
      return { code: "wrong_status", detail, refundId: cause.refundId };
    }
  }
}

export const NOT_CANCELABLE_WORDS = {
  turned_off: "An owner has not turned on canceling subscriptions for this connection.",
  none: "This payment has no subscription.",
  unread: "Refundgate cannot read whether this payment has a subscription.",
};
