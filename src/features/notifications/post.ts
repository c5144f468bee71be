/** One attempt to post to a channel. No error quotes the URL or the answer, since either could hold a secret. */
import { Webhook } from "standardwebhooks";
import type { Channel, TestResult } from "../../core/notifications.ts";
import { SECOND_MS } from "../../core/time/calendar.ts";
import type { Services } from "../../platform/services.ts";
import { reasonOf, tokensIn } from "./reason.ts";

const POST_TIMEOUT_MS = 10 * SECOND_MS;
/** The prefix keeps a channel from naming any other secret of the Worker. */
export const NOTICE_SECRET_NAME = /^NOTICE_[A-Z0-9_]{1,60}$/;

/** A public name over HTTPS: no IP address, no port, no private suffix and no password. */
export function isPublicHttps(address: string): boolean {
  const url = URL.parse(address);
  if (url?.protocol !== "https:" || url.port || url.username || url.password) return false;
  return /\.[a-z][a-z0-9-]+$/.test(url.hostname) && !/\.(localhost|local|internal|lan|arpa)$/.test(url.hostname);
}

function secretOf(services: Services, { secretName }: Channel): string | null {
  return NOTICE_SECRET_NAME.test(secretName) ? services.settings.optional(secretName) : null;
}

/** Whether the two would post the same messages to the same place, whatever their secrets are called. */
export function isSameDestination(services: Services, one: Channel, other: Channel): boolean {
  const [mine, theirs] = [one, other].map((target) => {
    const secret = secretOf(services, target);
    const address = URL.parse(target.url ?? secret ?? "");
    if (secret === null || address === null) return null;
    return target.kind === "slack" ? address.host + address.pathname.replace(/\/+$/, "") : `${address} ${secret}`;
  });
  return mine !== null && mine === theirs;
}

export function secretProblem(services: Services, target: Channel): string | null {
  const secret = secretOf(services, target);
  if (secret === null) return `The Worker secret ${target.secretName} is not set.`;
  if (target.kind === "slack")
    return isPublicHttps(secret)
      ? null
      : `${target.secretName} must be the https:// address of a Slack incoming webhook.`;
  const isKey = /^(whsec_)?([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/.test(secret);
  return isKey ? null : `${target.secretName} must be whsec_ followed by at least 24 random bytes in base64.`;
}

/**
 * Only a test may want the reason: the answer to a real notification could quote a customer's details, beyond erasure's
 * reach.
 */
export async function post(
  services: Services,
  target: Channel,
  id: string,
  message: object,
  { wantsReason = false } = {},
): Promise<Omit<TestResult, "at">> {
  const secret = secretOf(services, target);
  const problem = secretProblem(services, target);
  if (secret === null || problem !== null) return { problem, reason: null };

  const address = target.url ?? secret;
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
    const response = await services.fetch(address, {
      method: "POST",
      headers,
      body,
      redirect: "manual",
      signal,
    });
    const secrets = [secret, secret.replace(/^whsec_/, ""), ...tokensIn(address)];
    const reason = wantsReason && response.status >= 400 ? await reasonOf(response, secrets) : null;
    if (!response.bodyUsed) await response.body?.cancel();
    return { problem: problemWith(response), reason };
  } catch {
    const problem = `It could not be reached, or did not answer in ${POST_TIMEOUT_MS / SECOND_MS} seconds.`;
    return { problem, reason: null };
  }
}

function problemWith({ ok, status }: Response): string | null {
  if (ok) return null;
  return status < 400 ? `It answered with a redirect (${status}), which is not followed.` : `It answered ${status}.`;
}
