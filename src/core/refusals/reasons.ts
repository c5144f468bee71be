/** Why a call is refused, with the facts. The files beside this one word each reason for agents, staff and customers. */
import type { ConnectionProblem } from "../connection-problem.ts";
import type { NonRefundableReason } from "../payment/non-refundable.ts";
import type { Ruling } from "../refund/causes.ts";
import type { Blocker } from "../refund/judgement.ts";
import type { Refund } from "../refund/refund.ts";
import type { RefusalCode } from "../refusal.ts";
import type { BusyCause, CallerProblem, ReviewProblem } from "./sentences.ts";

/** The payment, a rule or a limit stands in the way of an amount. */
export interface Blocked {
  reason: "blocked";
  step: "request" | "approval";
  blocker: Blocker;
  ruling: Ruling;
  currency: string;
  timeZone: string;
  now: number;
}

export interface WrongStatus extends Pick<Refund, "status" | "canceledBecause" | "currency"> {
  reason: "wrong_status";
  verb: string;
}

export interface ErasureStopped {
  reason: "erasure_stopped";
  cause: { code: "indexing" | "access_changed" | "kept_changing" } | { code: "open_refund"; refundId: string };
  /** Some of the customer's details are gone already. */
  hasBegun?: boolean;
}

export type RefusalReason =
  /** A sentence with a single audience, such as the validation of a settings form. A customer is never shown it. */
  | { reason: "text"; code: RefusalCode; text: string; field?: string; refundId?: string }
  /** `problem` continues a sentence that begins with the field's name. */
  | { reason: "invalid_field"; field: string; problem: string }
  | { reason: "unknown_field"; field: string; known: string[] }
  | { reason: "dates_reversed" }
  | { reason: "input_not_an_object" }
  | { reason: "body_too_large"; kilobytes: number }
  | { reason: "body_not_json" }
  | { reason: "batch_too_large"; most: number }
  | { reason: "origin_not_allowed" }
  /** `expected` describes a good value of the Worker's variable or secret. */
  | { reason: "setting_missing" | "setting_malformed"; name: string; expected: string }
  | { reason: "passkey_required" }
  | { reason: "caller"; problem: CallerProblem }
  | { reason: "not_permitted"; caller: { role: string } | { keyKind: string }; allowed: readonly string[] }
  | { reason: "too_many_calls"; per: "key" | "customer" }
  | { reason: "busy"; because: BusyCause }
  | { reason: "payment_contended" }
  | { reason: "internal_error" }
  | { reason: "provider_problem"; problem: ConnectionProblem }
  | { reason: "not_looked_up" }
  | { reason: "too_many_failed_lookups" }
  | { reason: "payment_not_found" }
  | { reason: "refund_not_found" }
  | { reason: "payment_not_at_provider" }
  | { reason: "connection_not_found" }
  /** The call names the connection itself. `connection_archived` is for a refund of one of its payments. */
  | { reason: "named_connection_archived" }
  | { reason: "not_refundable"; why: NonRefundableReason }
  | { reason: "currency_not_recordable"; currency: string }
  /** The key names a refund that the caller may not see. */
  | { reason: "key_in_use" }
  | { reason: "key_has_other_terms"; refundId: string; fields: string[] }
  | { reason: "connection_archived" }
  | { reason: "currency_mismatch"; currency: string }
  | { reason: "currency_not_allowed"; currency: string }
  | { reason: "amount_not_a_multiple"; stepMinor: number; currency: string }
  | { reason: "remainder_unclear" }
  | { reason: "transfer_choice_missing" }
  | { reason: "subscription_not_cancelable"; why: "turned_off" | "none" | "unread" }
  | { reason: "outcome_unknown_on_payment"; refundId: string }
  | { reason: "duplicate_in_flight"; refundId: string }
  | { reason: "too_many_requests_on_payment" }
  | { reason: "too_many_notes" }
  | { reason: "too_many_open_requests"; per: "agent" | "customer"; most: number }
  | { reason: "too_many_requests_today"; per: "agent" | "customer"; most: number }
  | Blocked
  | WrongStatus
  | ErasureStopped
  | { reason: "review"; problem: ReviewProblem }
  | { reason: "send_may_be_running"; until: number; timeZone: string };
