/** One attempt to post to a channel. No error quotes the URL or the answer, since either could hold a secret. */
import type { Channel } from "../../../core/notifications.ts";
import { SECOND_MS } from "../../../core/time/calendar.ts";
import type { Services } from "../../../platform/services.ts";
import type { Attempt, ChannelKind, Message } from "./channel.ts";
import { reasonOf, tokensIn } from "./reason.ts";

const POST_TIMEOUT_MS = 10 * SECOND_MS;
/** The prefix keeps a channel from naming any other secret of the Worker. */
export const CHANNEL_SECRET_NAME = /^NOTICE_[A-Z0-9_]{1,60}$/;

/** A public name over HTTPS: no IP address, no port, no private suffix and no password. */
export function isPublicHttps(address: string): boolean {
  const url = URL.parse(address);
  if (url?.protocol !== "https:" || url.port || url.username || url.password) return false;
  return /\.[a-z][a-z0-9-]+$/.test(url.hostname) && !/\.(localhost|local|internal|lan|arpa)$/.test(url.hostname);
}

export function secretOf(services: Services, { secretName }: Channel): string | null {
  return CHANNEL_SECRET_NAME.test(secretName) ? services.settings.optional(secretName) : null;
}

export function problemWithSecret(kind: ChannelKind, { secretName }: Channel, secret: string | null): string | null {
  if (secret === null) return `The Worker secret ${secretName} is not set.`;
  const problem = kind.checkSecret(secret);
  return problem && `${secretName} ${problem}`;
}

export async function post(
  services: Services,
  kind: ChannelKind,
  channel: Channel,
  { event }: Message,
  body: string,
  sign?: (secret: string) => Record<string, string>,
): Promise<Attempt> {
  const secret = secretOf(services, channel);
  const problem = problemWithSecret(kind, channel, secret);
  if (secret === null || problem !== null) return { problem, reason: null };

  // The answer to a real notification could quote a customer's details, beyond erasure's reach.
  const wantsReason = event?.topic === "test";
  const address = channel.url ?? secret;
  const headers = { "Content-Type": "application/json", "User-Agent": "Refundgate", ...sign?.(secret) };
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
