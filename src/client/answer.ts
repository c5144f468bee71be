/** Reads one HTTP answer, which may come from something in front of the gateway. */
import type { Problem } from "../platform/operations/wire.ts";
import type { ErrorCode, Failure } from "./error.ts";

export interface Failed {
  failure: Failure;
  /** Whether the gateway may have acted on this try. */
  mayHaveRun: boolean;
  retry: boolean;
  retryAfterMs?: number;
}

export type Answer = { body: object } | Failed;

const REDIRECTED =
  "The server answered with a redirect, which is never followed. Check the url. If Cloudflare Access is in front of " +
  "the gateway, it must cover /admin only, and leave /v1 open to API keys.";

function jsonObject(text: string): object | null {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" ? value : null;
  } catch {
    return null;
  }
}

function failureOf(status: number, body: Partial<Problem> | null): Failure {
  if (typeof body?.code === "string" && typeof body.detail === "string") {
    return { code: body.code as ErrorCode, detail: body.detail, status, field: body.field, refundId: body.refundId };
  }
  if (status === 429) return { code: "rate_limited", detail: "Too many calls. Try again shortly.", status };
  const detail = `The answer (HTTP ${status}) is not Refundgate's. Check the url, and any proxy in between.`;
  return { code: "unexpected_response", detail, status };
}

export async function readAnswer(response: Response): Promise<Answer> {
  const { status } = response;
  // A browser reports a redirect that it did not follow as status 0.
  if (status === 0 || (status >= 300 && status < 400)) {
    await response.body?.cancel();
    return { failure: { code: "redirected", detail: REDIRECTED, status }, mayHaveRun: false, retry: false };
  }
  const body = jsonObject(await response.text());
  if (response.ok && body) return { body };

  const failure = failureOf(status, body);
  const mayHaveRun = response.ok || status >= 500;
  const retryAfterMs = Number(response.headers.get("Retry-After")) * 1000 || undefined;
  return { failure, mayHaveRun, retry: mayHaveRun || failure.code === "rate_limited", retryAfterMs };
}
