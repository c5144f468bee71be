/** What each of Stripe's errors proves. Anything not named here proves nothing. */
import Stripe from "stripe";
import { type ConnectionProblem, connectionProblemWords } from "../../core/connection-problem.ts";
import type { SendResult } from "../../core/refund/machine/types.ts";
import type { ProviderAnswer } from "../../core/refund/refund.ts";
import { ProviderProblem, RateLimited } from "../provider.ts";
import { permissionsAskedFor } from "./forbidden.ts";

const REFUSAL_CODES = new Set([
  "amount_too_large",
  "amount_too_small",
  "balance_insufficient",
  "charge_already_refunded",
  "charge_disputed",
  "charge_not_refundable",
  "livemode_mismatch",
  "payment_intent_unexpected_state",
  "refund_disputed_payment",
  "resource_missing",
]);

function forbidden(error: unknown): ConnectionProblem {
  const asksFor = permissionsAskedFor(error instanceof Error ? String(error.message) : "");
  return { code: "forbidden", provider: "Stripe", asksFor };
}

function answerOf(error: unknown): ProviderAnswer {
  if (!(error instanceof Stripe.errors.StripeError) || error.statusCode === undefined) {
    return { message: "No readable answer came from Stripe." };
  }
  if (error.statusCode === 403 && error.code !== "approval_required") {
    const message = connectionProblemWords(forbidden(error));
    return { httpStatus: 403, code: error.code, message, requestId: error.requestId };
  }
  // Stripe quotes part of a key that it does not accept.
  const message = String(error.message)
    .replace(/^\[req_\w+\]\s*/, "")
    .replace(/\b(sk|rk|rkcs)_[\w*.…]+/g, "(the key)")
    .slice(0, 500);
  return { httpStatus: error.statusCode, code: error.code, message, requestId: error.requestId };
}

export function resultOfError(error: unknown): SendResult {
  const answer = answerOf(error);
  if (!(error instanceof Stripe.errors.StripeError)) return { outcome: "unknown", answer };
  const { statusCode, code, rawType } = error;

  if (code === "approval_required") return { outcome: "deferred", answer };
  if (statusCode === 401 || statusCode === 403 || statusCode === 429) return { outcome: "notRun", answer };
  if (statusCode === 400 && code === "rate_limit") return { outcome: "notRun", answer };

  const name = code ?? "";
  if (typeof name !== "string" || rawType === "idempotency_error" || name.startsWith("idempotency_")) {
    return { outcome: "unknown", answer };
  }
  const replayed = error.headers?.["idempotent-replayed"] === "true";
  const isListed = REFUSAL_CODES.has(name) || name.startsWith("parameter_");
  if ((statusCode === 400 || statusCode === 404) && isListed) return { outcome: "refused", replayed, answer };
  // Many real refusals have only a message, so no list of codes is complete.
  if (statusCode === 400 && rawType === "invalid_request_error") {
    return { outcome: "refused", replayed, needsLookup: true, answer };
  }
  return { outcome: "unknown", answer };
}

/** Stripe accepted the key and objected to something else. */
export function isAboutTheRequest(error: unknown): boolean {
  const { httpStatus, code } = answerOf(error);
  return (httpStatus === 400 || httpStatus === 404) && code !== "rate_limit";
}

export class NotFound extends ProviderProblem {}
export class Forbidden extends ProviderProblem {}

/** The SDK's error is not kept as the cause, since it may quote the key. */
export function problemOf(error: unknown): ProviderProblem {
  if (error instanceof ProviderProblem) return error;
  const { httpStatus, code, message } = answerOf(error);
  const provider = "Stripe";
  if (!httpStatus) return new ProviderProblem({ code: "unreachable_or_unreadable", provider });
  if (httpStatus === 401) return new ProviderProblem({ code: "key_rejected", provider });
  if (httpStatus === 403) return new Forbidden(forbidden(error));
  const answer = { code: "error_answer", provider, httpStatus, said: message } as const;
  if ((httpStatus === 400 || httpStatus === 404) && code === "resource_missing") return new NotFound(answer);
  return httpStatus === 429 ? new RateLimited(answer) : new ProviderProblem(answer);
}
