import type { Audience } from "./refund/words.ts";
import { forAgent } from "./refusals/for-agents.ts";
import { forCustomer } from "./refusals/for-customers.ts";
import { forStaff } from "./refusals/for-staff.ts";
import type { RefusalReason } from "./refusals/reasons.ts";

/** Every code of a refusal, with its HTTP status. The codes are public and stable. */
export const REFUSAL_STATUS = {
  invalid_request: 400,
  unauthorized: 401,
  forbidden: 403,
  customer_required: 403,
  not_found: 404,
  payment_not_found: 404,
  refund_not_found: 404,
  request_key_conflict: 409,
  duplicate_in_flight: 409,
  outcome_unknown_on_payment: 409,
  wrong_status: 409,
  stale_review: 409,
  body_too_large: 413,
  amount_exceeds_refundable: 422,
  currency_mismatch: 422,
  currency_not_allowed: 422,
  limit_exceeded: 422,
  payment_not_refundable: 422,
  refused_by_rule: 422,
  subscription_not_cancelable: 422,
  transfer_choice_missing: 422,
  too_many_notes: 422,
  too_many_requests_on_payment: 422,
  too_many_requests_today: 422,
  too_many_open_requests: 429,
  rate_limited: 429,
  internal_error: 500,
  provider_unavailable: 502,
  not_configured: 503,
  busy: 503,
} as const;

export type RefusalCode = keyof typeof REFUSAL_STATUS;

/** A reason, worded for one audience. */
export interface Refusal {
  code: RefusalCode;
  /** The cause and what to do next. Safe to show to the caller. */
  detail: string;
  /** The input field at fault. */
  field?: string;
  /** The existing refund that stands in the way. */
  refundId?: string;
  /** The same form would be taken if it were signed. */
  needsPasskey?: true;
}

type RefusalFacts = Pick<Refusal, "field" | "refundId">;

const WORDING = { agent: forAgent, staff: forStaff, customer: forCustomer };

export function wordRefusal(reason: RefusalReason, audience: Audience): Refusal {
  return WORDING[audience](reason);
}

/**
 * The core and the refund's object return a reason as a value. Above them, this carries it up to the transport.
 * Any other exception is a bug or an outage.
 */
export class Refused extends Error {
  reason: RefusalReason;
  refusal: Refusal;

  /** Only for a sentence with a single audience, such as a settings form's validation. Otherwise use `from`. */
  constructor(code: RefusalCode, text: string, facts: RefusalFacts = {}) {
    super(text);
    this.reason = { reason: "text", code, text, ...facts };
    this.refusal = forAgent(this.reason);
  }

  static from(reason: RefusalReason, audience: Audience = "agent"): Refused {
    const refusal = wordRefusal(reason, audience);
    return Object.assign(new Refused(refusal.code, refusal.detail), { reason, refusal });
  }
}

export const PAYMENT_NOT_FOUND: RefusalReason = { reason: "payment_not_found" };
export const REFUND_NOT_FOUND: RefusalReason = { reason: "refund_not_found" };
export const KEY_IN_USE: RefusalReason = { reason: "key_in_use" };
