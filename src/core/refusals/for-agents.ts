/** Each reason as the API and the MCP tools give it: the public code, and a sentence that says what to do next. */
import { currencyProblem } from "../money/money.ts";
import { ARCHIVED_WORDS, NON_REFUNDABLE_WORDS } from "../payment/non-refundable.ts";
import type { Refusal } from "../refusal.ts";
import { isoTime } from "../time/calendar.ts";
import type { Blocked, RefusalReason } from "./reasons.ts";
import {
  AMOUNT_PROBLEM,
  BUSY_WORDS,
  blockerRefusal,
  CALLER_PROBLEMS,
  erasureRefusal,
  NOT_CANCELABLE_WORDS,
  PAYMENT_ID_PROBLEM,
  providerProblemWords,
  REVIEW_PROBLEMS,
  withAdvice,
  wrongStatusWords,
} from "./sentences.ts";

const FIELD_ADVICE = new Map([
  [AMOUNT_PROBLEM, "If the amount is unclear, ask the user."],
  [PAYMENT_ID_PROBLEM, "Find it by searching payments, or ask the user for it."],
]);

function blockedForAgent(blocked: Blocked): Refusal {
  const refusal = blockerRefusal(blocked, isoTime);
  const { blocker } = blocked;
  switch (blocker.code) {
    case "not_refundable":
      return withAdvice(refusal, "Tell the user.");
    case "too_little_left": {
      const { remainingMinor } = blocker;
      const advice =
        remainingMinor === 0 ? "Tell the user." : `That is amountMinor ${remainingMinor}. Ask the user how to go on.`;
      return { ...withAdvice(refusal, advice), field: "amountMinor" };
    }
    case "refused_by_rule":
      return withAdvice(refusal, "Tell the user that the merchant must handle this refund.");
    case "no_room":
      return refusal;
  }
}

export function forAgent(why: RefusalReason): Refusal {
  switch (why.reason) {
    case "text": {
      const { reason: _reason, text, ...facts } = why;
      return { ...facts, detail: text };
    }
    case "invalid_field": {
      const refusal: Refusal = { code: "invalid_request", detail: `${why.field} ${why.problem}`, field: why.field };
      const advice = FIELD_ADVICE.get(why.problem);
      return advice ? withAdvice(refusal, advice) : refusal;
    }
    case "unknown_field": {
      const detail = `Unknown field "${why.field}". The fields are: ${why.known.join(", ") || "none"}.`;
      return { code: "invalid_request", detail, field: why.field };
    }
    case "dates_reversed":
      return { code: "invalid_request", detail: "to is before from.", field: "to" };
    case "input_not_an_object":
      return { code: "invalid_request", detail: "The input must be a JSON object." };
    case "body_too_large": {
      const detail = `The body is over ${why.kilobytes} KB. Nothing was stored. Send less.`;
      return { code: "body_too_large", detail, field: "body" };
    }
    case "body_not_json":
      return { code: "invalid_request", detail: "The body is not valid JSON. Nothing was stored.", field: "body" };
    case "batch_too_large": {
      const detail = `A batch may hold at most ${why.most} messages. None of these ran. Send fewer at a time.`;
      return { code: "invalid_request", detail, field: "body" };
    }
    case "origin_not_allowed":
      return {
        code: "forbidden",
        detail: "This Origin may not call this server. Its operator can add it to MCP_ALLOWED_ORIGINS.",
      };
    case "setting_missing":
      return { code: "not_configured", detail: `This gateway is not set up yet. Set ${why.name} to ${why.expected}.` };
    case "setting_malformed":
      return { code: "not_configured", detail: `${why.name} must be ${why.expected}.` };
    case "passkey_required":
      return { code: "forbidden", detail: "This needs a passkey. Nothing was changed.", needsPasskey: true };
    case "caller":
      return CALLER_PROBLEMS[why.problem];
    case "not_permitted": {
      const who = "role" in why.caller ? `Your role, ${why.caller.role},` : `This ${why.caller.keyKind} key`;
      return { code: "forbidden", detail: `${who} may not do this. It takes: ${why.allowed.join(" or ")}.` };
    }
    case "too_many_calls": {
      const whose = why.per === "key" ? "with this key" : "for this customer";
      const detail = `Too many calls ${whose}. Wait a minute, then retry with the same requestKey.`;
      return { code: "rate_limited", detail };
    }
    case "busy":
      return { code: "busy", detail: BUSY_WORDS[why.because] };
    case "payment_contended":
      return { code: "busy", detail: "Too many calls are racing on this payment. Try again with the same requestKey." };
    case "internal_error":
      return {
        code: "internal_error",
        detail:
          "Refundgate could not finish this call, which may or may not have taken effect. Repeat it unchanged, with the same requestKey.",
      };
    case "provider_problem":
      return { code: "provider_unavailable", detail: providerProblemWords(why.problem, "agent") };
    case "not_looked_up":
      return {
        code: "provider_unavailable",
        detail: "The provider could not be asked about this id, so the payment may exist. Try again shortly.",
      };
    case "too_many_failed_lookups":
      return {
        code: "rate_limited",
        detail:
          "Too many lookups have found no payment, so the provider was not asked about this id. Do not guess ids. " +
          "The payment may exist. Each lookup that finds nothing counts for 24 hours. Payments already recorded still work.",
      };
    case "payment_not_found":
      return {
        code: "payment_not_found",
        detail:
          "No payment has that id. Ask the user for the correct payment id or order number. Do not guess another.",
        field: "paymentId",
      };
    case "refund_not_found":
      return {
        code: "refund_not_found",
        detail: "No such refund. Search by order number or customer, or ask the user which refund they mean.",
      };
    case "payment_not_at_provider":
      return {
        code: "payment_not_found",
        detail: "The provider has no payment with that providerPaymentId. Check the id, the account and the mode.",
        field: "providerPaymentId",
      };
    case "named_connection_archived":
      return {
        code: "wrong_status",
        detail: "This connection is archived. An owner can restore it.",
        field: "connectionId",
      };
    case "connection_not_found":
      return { code: "not_found", detail: "No such connection.", field: "connectionId" };
    case "not_refundable":
      return { code: "payment_not_refundable", detail: NON_REFUNDABLE_WORDS[why.why] };
    case "currency_not_recordable": {
      const notAllowed = `The payment is in ${why.currency.toUpperCase()}, which this connection does not allow. Ask its owner.`;
      return { code: "currency_not_allowed", detail: currencyProblem(why.currency) ?? notAllowed };
    }
    case "key_in_use":
      return {
        code: "request_key_conflict",
        detail: "This requestKey is already in use in the workspace. Choose another.",
        field: "requestKey",
      };
    case "key_has_other_terms": {
      const { refundId, fields } = why;
      const detail =
        `This requestKey belongs to refund ${refundId}, which has a different ${fields.join(" and ")}. Nothing new was ` +
        "requested. Check that refund first, and use a new key only if the user wants a second, separate refund.";
      return { code: "request_key_conflict", detail, field: fields[0], refundId };
    }
    case "connection_archived":
      return { code: "payment_not_refundable", detail: ARCHIVED_WORDS };
    case "currency_mismatch": {
      const detail = `The payment is in ${why.currency.toUpperCase()}, so currency must be "${why.currency}". Confirm the amount with the user; do not convert it.`;
      return { code: "currency_mismatch", detail, field: "currency" };
    }
    case "currency_not_allowed": {
      const detail = `Refunds in ${why.currency.toUpperCase()} are not allowed on this connection. Ask its owner.`;
      return { code: "currency_not_allowed", detail };
    }
    case "amount_not_a_multiple": {
      const detail = `amountMinor must be a multiple of ${why.stepMinor} in ${why.currency.toUpperCase()}. Ask the user for such an amount; do not round.`;
      return { code: "invalid_request", detail, field: "amountMinor" };
    }
    case "remainder_unclear": {
      const detail =
        "full cannot be used: the provider's records do not show how much of this payment is left. Ask the user for the " +
        "amount and give amountMinor. A person will decide.";
      return { code: "invalid_request", detail, field: "full" };
    }
    case "subscription_not_cancelable": {
      const detail = `${NOT_CANCELABLE_WORDS[why.why]} Nothing was requested. Ask again without cancelSubscription, and tell the user that no subscription is being canceled.`;
      return { code: "subscription_not_cancelable", detail, field: "cancelSubscription" };
    }
    case "transfer_choice_missing": {
      const detail =
        "This payment was passed on to a seller, and the owner has not chosen who bears its refund. " +
        "Ask them to choose on the connection's page.";
      return { code: "transfer_choice_missing", detail };
    }
    case "outcome_unknown_on_payment": {
      const detail = `Refund ${why.refundId} of this payment may already have been paid. Request nothing more until it is settled.`;
      return { code: "outcome_unknown_on_payment", detail, refundId: why.refundId };
    }
    case "duplicate_in_flight": {
      const detail = `Refund ${why.refundId} already asks for this amount of this payment. Check its status instead of asking again.`;
      return { code: "duplicate_in_flight", detail, refundId: why.refundId };
    }
    case "too_many_notes":
      return { code: why.reason, detail: "This request can take no more notes from you. This one was not added." };
    case "too_many_requests_on_payment":
      return { code: why.reason, detail: "This payment has had too many requests. The merchant must handle it." };
    case "too_many_open_requests": {
      const advice = why.per === "agent" ? " Wait for some to be decided." : "";
      return {
        code: why.reason,
        detail: `This ${why.per} already has ${why.most} requests awaiting approval.${advice}`,
      };
    }
    case "too_many_requests_today": {
      const when = why.per === "agent" ? "today, and can make no more until tomorrow" : "in 24 hours";
      return { code: why.reason, detail: `This ${why.per} has made ${why.most} requests ${when}.` };
    }
    case "blocked":
      return blockedForAgent(why);
    case "wrong_status":
      return { code: "wrong_status", detail: wrongStatusWords(why) };
    case "erasure_stopped":
      return erasureRefusal(why);
    case "review":
      return REVIEW_PROBLEMS[why.problem];
    case "send_may_be_running":
      return {
        code: "wrong_status",
        detail: `The last send may still be running. Try again after ${isoTime(why.until)}.`,
      };
  }
}
