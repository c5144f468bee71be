/**
 * Each reason as a call made for one customer gets it. Only the reasons listed as safe keep the agent's sentence:
 * the others could give away a limit, a threshold or a setting. The code is the same for every audience.
 */
import type { Refusal } from "../refusal.ts";
import { forAgent } from "./for-agents.ts";
import type { RefusalReason } from "./reasons.ts";

const MERCHANT_MUST_HANDLE =
  "This refund cannot be requested here. Tell the customer that the merchant's staff must handle it.";
const TRY_AGAIN = "This cannot be done just now. Try again with the same requestKey.";
const CANNOT_BE_DONE = "This cannot be done here. Tell the customer that the merchant's staff must handle it.";

export function forCustomer(why: RefusalReason): Refusal {
  const usual = forAgent(why);
  const saying = (detail: string): Refusal => ({ ...usual, detail });
  switch (why.reason) {
    case "invalid_field":
    case "unknown_field":
    case "dates_reversed":
    case "input_not_an_object":
    case "body_too_large":
    case "body_not_json":
    case "batch_too_large":
    case "passkey_required":
    case "caller":
    case "not_permitted":
    case "too_many_calls":
    case "busy":
    case "payment_contended":
    case "internal_error":
    case "provider_problem":
    case "not_looked_up":
    case "too_many_failed_lookups":
    case "payment_not_found":
    case "refund_not_found":
    case "connection_not_found":
    case "not_refundable":
    case "key_in_use":
    case "key_has_other_terms":
    case "connection_archived":
    case "currency_mismatch":
    case "amount_not_a_multiple":
    case "remainder_unclear":
    case "outcome_unknown_on_payment":
    case "duplicate_in_flight":
    case "too_many_notes":
    case "too_many_requests_on_payment":
    case "wrong_status":
      return usual;
    case "origin_not_allowed":
      return saying("This Origin may not call this server. Its operator can allow it.");
    case "subscription_not_cancelable":
      return saying(
        "No subscription can be canceled here, and nothing was requested. Ask again without cancelSubscription, and tell the customer that the merchant's staff must handle any cancellation.",
      );
    case "blocked": {
      const isAboutTheirPayment = why.blocker.code === "not_refundable" || why.blocker.code === "too_little_left";
      return isAboutTheirPayment ? usual : saying(MERCHANT_MUST_HANDLE);
    }
    case "currency_not_recordable":
    case "currency_not_allowed":
    case "transfer_choice_missing":
    case "too_many_open_requests":
    case "too_many_requests_today":
      return saying(MERCHANT_MUST_HANDLE);
    case "text":
    case "setting_missing":
    case "setting_malformed":
    case "payment_not_at_provider":
    case "named_connection_archived":
    case "erasure_stopped":
    case "review":
    case "send_may_be_running":
      return saying(usual.code === "busy" ? TRY_AGAIN : CANNOT_BE_DONE);
  }
}
