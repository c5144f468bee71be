/** One attempt to post to a target. No result ever quotes an address or an answer: either could hold a secret. */
import { Webhook } from "standardwebhooks";
import { SECOND_MS } from "../core/calendar.ts";
import type { NoticeTarget } from "../core/notices.ts";
import type { Services } from "../services.ts";

const POST_TIMEOUT_MS = 10 * SECOND_MS;
/** The prefix keeps a target from naming any other secret of the Worker. */
export const NOTICE_SECRET_NAME = /^NOTICE_[A-Z0-9_]{1,60}$/;

/** A public name over HTTPS: no IP address, no port, no private suffix and no password. */
export function isPublicHttps(address: string): boolean {
  const url = URL.parse(address);
  if (url?.protocol !== "https:" || url.port || url.username || url.password) return false;
  return /\.[a-z][a-z0-9-]+$/.test(url.hostname) && !/\.(localhost|local|internal|lan|arpa)$/.test(url.hostname);
}

function secretOf(services: Services, { secretName }: NoticeTarget): string | null {
  return NOTICE_SECRET_NAME.test(secretName) ? services.settings.optional(secretName) : null;
}

export function secretProblem(services: Services, target: NoticeTarget): string | null {
  const secret = secretOf(services, target);
  if (secret === null) return `The Worker secret ${target.secretName} is not set.`;
  if (target.kind === "slack")
    return isPublicHttps(secret)
      ? null
      : `${target.secretName} must be the https:// address of a Slack incoming webhook.`;
  const isKey = /^(whsec_)?([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/.test(secret);
  return isKey ? null : `${target.secretName} must be whsec_ followed by at least 24 random bytes in base64.`;
}

/** Null if it was delivered, or else why not. */
export async function post(
  services: Services,
  target: NoticeTarget,
  id: string,
  message: object,
): Promise<string | null> {
  const secret = secretOf(services, target);
  const problem = secretProblem(services, target);
  if (secret === null || problem !== null) return problem;

  const body = JSON.stringify(message);
  const headers: Record<string, string> = { "Content-Type": "application/json", "User-Agent": "Refundgate" };
  if (target.kind === "webhook") {
    const now = services.now();
    headers["webhook-id"] = id;
    headers["webhook-timestamp"] = String(Math.floor(now / SECOND_MS));
    headers["webhook-signature"] = new Webhook(secret).sign(id, new Date(now), body);
  }
  try {
    const signal = AbortSignal.timeout(POST_TIMEOUT_MS);
    const response = await services.fetch(target.url ?? secret, {
      method: "POST",
      headers,
      body,
      redirect: "manual",
      signal,
    });
    await response.body?.cancel();
    if (response.ok) return null;
    return response.status < 400
      ? `It answered with a redirect (${response.status}), which is not followed.`
      : `It answered ${response.status}.`;
  } catch {
    return `It could not be reached, or did not answer in ${POST_TIMEOUT_MS / SECOND_MS} seconds.`;
  }
}
