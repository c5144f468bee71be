/** Why a refund waits, came back or ended, as the ledger stores it. `words.ts` says each one for each audience. */
import type { ConnectionProblem } from "../connection-problem.ts";
import type { NonRefundableReason } from "../payment/non-refundable.ts";

/** Which tier of the rules applies, and the amount at which it begins or ends. */
export interface Ruling {
  tier: "by_rule" | "one_approver" | "two_approvers" | "refused";
  thresholdMinor?: number;
  /** Refunds of the order's other payments counted towards the threshold. */
  isPerOrder?: boolean;
  /** Why a person decides an amount that a rule would cover. */
  because?:
    | "off"
    | "staff"
    | "agent"
    | "reason"
    | "concern"
    | "age"
    | "history"
    | "history_unread"
    | "no_limit"
    | "limit_full"
    | "returned";
}

/** The first release stored sentences. */
export interface Sentence {
  code: "sentence";
  text: string;
}

/** `said` is the provider's own text. Only staff may read it, or a connection's `problem`. */
export type Cause =
  // Why it waits.
  | { code: "paused"; scope: "deployment" | "workspace" }
  | { code: "sibling_in_doubt"; refundId: string }
  | { code: "provider_problem"; problem: ConnectionProblem }
  /** Format 2 stored the problem in words. */
  | { code: "provider_problem"; said: string }
  | { code: "not_run"; said: string }
  | { code: "reading_unsettled"; since: number }
  | { code: "needs_resolution" }
  | { code: "replay_could_pay_twice" }
  | { code: "keeps_failing" }
  // Why it came back to a person.
  | { code: "approval_expired"; heldUpBy: Cause | null }
  | { code: "refunded_outside_since" }
  | { code: "new_concern" }
  | { code: "rule_no_longer_holds"; ruling: Ruling }
  | { code: "sent_back" }
  // Why its outcome is unknown.
  | { code: "never_reported" }
  | { code: "sent_before" }
  | { code: "refusal_unconfirmed" }
  | { code: "deferral_lapsed" }
  | { code: "no_longer_shown" }
  | { code: "total_shows_it" }
  // Why it failed, or would.
  | { code: "not_refundable"; obstacle: NonRefundableReason }
  | { code: "too_little_left"; remainingMinor: number }
  | { code: "provider_refused"; said: string }
  | { code: "provider_failed"; status: string; reason: string | null }
  | { code: "found_not_refunded" }
  // Why it was canceled, if not by its agent.
  | { code: "canceled_by_staff" }
  | { code: "agent_disabled" }
  | { code: "connection_withdrawn" }
  | { code: "currency_withdrawn" }
  // Any of those.
  | { code: "set_aside" }
  | Sentence;
