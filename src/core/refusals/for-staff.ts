/** Each reason as the console gives it: with local times, and without the advice that is meant for an agent. */
import { orList } from "../english.ts";
import { MAX_MESSAGES, MAX_MESSAGES_PER_AUTHOR } from "../refund/discussion.ts";
import type { Refusal } from "../refusal.ts";
import { localTime } from "../time/local-time.ts";
import { forAgent } from "./for-agents.ts";
import type { Blocked, RefusalReason } from "./reasons.ts";
import { blockerRefusal, NOT_CANCELABLE_WORDS, providerProblemWords, withAdvice } from "./sentences.ts";

function blockedForStaff(blocked: Blocked): Refusal {
  const refusal = blockerRefusal(blocked, localTime);
  const { code } = blocked.blocker;
  if (blocked.step === "request") return code === "too_little_left" ? { ...refusal, field: "amount" } : refusal;
  return code === "no_room" ? refusal : withAdvice(refusal, "It cannot be approved as it stands.");
}

export function forStaff(why: RefusalReason): Refusal {
  const usual = forAgent(why);
  const saying = (detail: string): Refusal => ({ ...usual, detail });
  switch (why.reason) {
    case "invalid_field":
      // A form's requestKey is hidden, so nobody can correct it.
      return why.field === "requestKey"
        ? saying("This form could not be used. Nothing was requested. Send it again.")
        : saying(`${why.field} ${why.problem}`);
    case "dates_reversed":
      return saying("The “To” date is before the “From” date.");
    case "body_too_large":
      return saying(`This form holds more than ${why.kilobytes} KB, so nothing was saved. Shorten it and try again.`);
    case "not_permitted":
      return "role" in why.caller
        ? saying(`Your role, ${why.caller.role}, may not do this. It needs the role of ${orList(why.allowed)}.`)
        : usual;
    case "payment_contended":
      return saying("Too many calls are racing on this payment. Try again.");
    case "internal_error":
      return saying("Something went wrong. Load the page again to see where things stand.");
    case "provider_problem":
      return saying(providerProblemWords(why.problem, "staff"));
    case "too_many_failed_lookups":
      return saying(
        "Too many lookups have found no payment, so the provider was not asked about this id. " +
          "The payment may exist. Each lookup that finds nothing counts for 24 hours. Payments already recorded still work.",
      );
    case "payment_not_found":
      return saying("No payment has that id. Look for it under Payments.");
    case "refund_not_found":
      return saying("No such refund. Look for it under Refunds.");
    case "key_in_use":
    case "key_has_other_terms":
      return {
        ...saying("You already sent this form, with other details. Nothing new was requested."),
        field: undefined,
      };
    case "currency_mismatch":
      return saying(`The payment is in ${why.currency.toUpperCase()}, so a refund of it must be too.`);
    case "amount_not_a_multiple":
      return saying(`amountMinor must be a multiple of ${why.stepMinor} in ${why.currency.toUpperCase()}.`);
    case "remainder_unclear":
      return saying("The provider's records do not show how much of this payment is left. Enter an amount.");
    case "outcome_unknown_on_payment":
      return saying(
        "An earlier refund of this payment may already have been paid. Nothing more can be requested until that is settled.",
      );
    case "duplicate_in_flight":
      return saying("A refund of this amount is already under way on this payment. Nothing new was requested.");
    case "too_many_notes":
      return saying(
        `This was not saved. A refund takes ${MAX_MESSAGES} questions and ${MAX_MESSAGES} comments, and at most ${MAX_MESSAGES_PER_AUTHOR} of each from one person.`,
      );
    case "too_many_requests_on_payment":
      return saying("This payment has had too many requests, and can take no more.");
    case "subscription_not_cancelable":
      return saying(`${NOT_CANCELABLE_WORDS[why.why]} Nothing was changed.`);
    case "blocked":
      return blockedForStaff(why);
    case "send_may_be_running":
      return saying(`The last send may still be running. Try again after ${localTime(why.until, why.timeZone)}.`);
    case "text":
    case "unknown_field":
    case "input_not_an_object":
    case "body_not_json":
    case "batch_too_large":
    case "origin_not_allowed":
    case "setting_missing":
    case "setting_malformed":
    case "passkey_required":
    case "caller":
    case "too_many_calls":
    case "busy":
    case "not_looked_up":
    case "payment_not_at_provider":
    case "connection_not_found":
    case "named_connection_archived":
    case "erasure_stopped":
    case "not_refundable":
    case "currency_not_recordable":
    case "connection_archived":
    case "currency_not_allowed":
    case "transfer_choice_missing":
    case "too_many_open_requests":
    case "too_many_requests_today":
    case "wrong_status":
    case "review":
      return usual;
  }
}
