import type Stripe from "stripe";

export type Reply = { status: number; body: string; headers?: Record<string, string> };

/** The request or its reply never arrived. An HTTP host answers this by destroying the socket. */
export class ConnectionDropped extends Error {
  override name = "ConnectionDropped";
}

type ErrorBody = { message: string; type?: Stripe.RawErrorType; code?: string; param?: string };

export const ok = (body: unknown): Reply => ({ status: 200, body: JSON.stringify(body) });

export function errorReply(status: number, error: ErrorBody, headers?: Record<string, string>): Reply {
  return { status, body: JSON.stringify({ error: { type: "invalid_request_error", ...error } }), headers };
}

/** The endpoint ran and said no, so the answer is saved under the idempotency key. */
export class Refusal extends Error {
  readonly reply: Reply;

  constructor(status: number, error: ErrorBody) {
    super(error.message);
    this.reply = errorReply(status, error);
  }
}

/** Turned away before the endpoint ran, so nothing is saved. */
export class BadParameter extends Refusal {
  constructor(param: string, message: string, code?: string) {
    super(400, { message, param, code });
  }
}

export function noSuch(kind: string, id: string, param = "id"): Refusal {
  return new Refusal(param === "id" ? 404 : 400, {
    message: `No such ${kind}: '${id}'`,
    code: "resource_missing",
    param,
  });
}

export const SERVER_ERROR = errorReply(500, { type: "api_error", message: "Something went wrong on our side." });
export const UNAUTHORIZED = errorReply(401, { message: "The API key is missing or not valid." });
export const KEY_IN_USE = errorReply(409, {
  code: "idempotency_key_in_use",
  message: "A request with this idempotency key is still running.",
});
export const RATE_LIMITED = errorReply(
  429,
  { code: "rate_limit", message: "Too many requests." },
  { "Stripe-Rate-Limited-Reason": "endpoint-rate" },
);

/** The reply that a thrown refusal carries. Any other error is thrown again. */
export function replyTo(error: unknown): Reply {
  if (error instanceof Refusal) return error.reply;
  throw error;
}
