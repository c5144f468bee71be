/** What the HTTP transports share. */
import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { REFUSAL_STATUS, type Refusal, Refused } from "../core/refusal.ts";
import type { Env } from "./env.ts";
import type { Problem } from "./operations/wire.ts";
import type { Services } from "./services.ts";

export interface TransportEnv {
  Bindings: Env;
  Variables: { services: Services };
}

export function limitBody(kilobytes: number) {
  return bodyLimit({
    maxSize: kilobytes * 1024,
    onError: () => {
      throw Refused.from({ reason: "body_too_large", kilobytes });
    },
  });
}

export async function jsonBody(context: Context): Promise<unknown> {
  const body = await context.req.text();
  try {
    return body.trim() === "" ? {} : JSON.parse(body);
  } catch {
    throw Refused.from({ reason: "body_not_json" });
  }
}

/** RFC 9457. */
export function problemResponse(refusal: Refusal, headers: Record<string, string> = {}): Response {
  const status = REFUSAL_STATUS[refusal.code];
  const problem: Problem = {
    type: `urn:refundgate:${refusal.code}`,
    title: refusal.code.replaceAll("_", " "),
    status,
    ...refusal,
  };
  return Response.json(problem, {
    status,
    headers: {
      "Content-Type": "application/problem+json",
      ...(status === 401 && { "WWW-Authenticate": "Bearer" }),
      ...(refusal.code === "rate_limited" && { "Retry-After": "60" }),
      ...headers,
    },
  });
}
