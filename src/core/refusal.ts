/** Every reason to say no, with its HTTP status. The codes are public and stable. */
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
  transfer_choice_missing: 422,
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

export interface Refusal {
  code: RefusalCode;
  /** The cause and what to do next. Safe to show to the caller. */
  detail: string;
  /** The input field at fault. */
  field?: string;
  /** The existing refund that stands in the way. */
  refundId?: string;
}

export type RefusalFacts = Pick<Refusal, "field" | "refundId">;

/** Carries a refusal from an operation up to the door that renders it. Any other exception is a bug or an outage. */
export class Refused extends Error {
  readonly refusal: Refusal;

  constructor(code: RefusalCode, detail: string, facts: RefusalFacts = {}) {
    super(detail);
    this.refusal = { ...facts, code, detail };
  }

  static from(refusal: Refusal): Refused {
    return new Refused(refusal.code, refusal.detail, refusal);
  }
}

export const PAYMENT_NOT_FOUND: Refusal = {
  code: "payment_not_found",
  detail: "No payment has that id. Ask the user for the correct payment id or order number. Do not guess another.",
  field: "paymentId",
};

export const REFUND_NOT_FOUND: Refusal = {
  code: "refund_not_found",
  detail: "No such refund. Search by order number or customer, or ask the user which refund they mean.",
};

/** The key names a refund that the caller may not see. */
export const KEY_IN_USE: Refusal = {
  code: "request_key_conflict",
  detail: "This requestKey is already in use in the workspace. Choose another.",
  field: "requestKey",
};
