/** E-mail through Cloudflare's `send_email` binding. Each person gets their own, since one bad address fails a message. */
import { digestOf } from "../../../core/ids.ts";
import { HOUR_MS, SECOND_MS } from "../../../core/time/calendar.ts";
import { neutralize } from "../../../core/untrusted-text.ts";
import type { Services } from "../../../platform/services.ts";
import type { Attempt, Sender, Words } from "./channel.ts";

const SEND_TIMEOUT_MS = 30 * SECOND_MS;
/** Cloudflare refuses more than 998 characters. */
const LONGEST_SUBJECT = 200;
const FOOTER = "You cannot approve by replying. To choose whether you get e-mail, open Settings, then Notifications.";

export interface Mailbox {
  kind: "email";
  address: string;
}

/** Stands where a channel's id does, so that no queue message or log holds the address. */
export function mailboxIdOf(address: string): string {
  return `eml_${digestOf(address)}`;
}

const NO_RETRY = { mostTries: 1 };
/** Cloudflare has no idempotency key, so another try may send a copy. A few copies are better than silence. */
const MAY_HAVE_GONE = { mostTries: 3 };

/** By the error's code. Any other failure is retried as usual. */
const FAILURES: [code: RegExp, problem: string, retry?: Attempt["retry"]][] = [
  [/^E_SENDER_/, "Cloudflare does not accept EMAIL_FROM as a sender. Onboard its domain in Email Service.", NO_RETRY],
  [
    /^E_RECIPIENT_/,
    "Cloudflare will not send to this address. Check that it is not suppressed and, on the Free plan, that it is verified.",
    NO_RETRY,
  ],
  [
    /^E_(HEADER|VALIDATION_ERROR|FIELD_MISSING|TOO_MANY_RECIPIENTS|CONTENT_TOO_LARGE)/,
    "Cloudflare refused the message. Check EMAIL_FROM and the recipient's address.",
    NO_RETRY,
  ],
  [/^E_DELIVERY_FAILED$/, "Cloudflare could not confirm the delivery.", MAY_HAVE_GONE],
  [/^E_DAILY_LIMIT_EXCEEDED$/, "The account's daily quota of e-mail is used up.", { leastWaitMs: 6 * HOUR_MS }],
  [/^E_EMAIL_SENDING_NOT_READY$/, "The sender's domain has not finished onboarding in Email Service."],
];

/** The error's message may quote an address, so only its code is kept. */
function attemptAfter(error: unknown): Attempt {
  const code = /^E_[A-Z_]{1,60}$/.exec(String(Object(error).code))?.[0];
  const [, problem = "Cloudflare did not send it.", retry] = FAILURES.find(([known]) => known.test(code ?? "")) ?? [];
  return { problem: code ? `${problem} (${code})` : problem, reason: null, retry };
}

/** Null if e-mail can be sent. */
export function whyNoEmail({ settings, email: binding }: Services): string | null {
  if (settings.emailFrom === null) return "This gateway sends no e-mail, because EMAIL_FROM is not set.";
  return binding ? null : "EMAIL_FROM is set, but the Worker has no EMAIL binding. Run npm run deploy again.";
}

const oneLine = (text: string): string => neutralize(text.replace(/\s+/g, " "));

/** Plain text only, so that nobody's words can become markup. */
function mailOf({ subject, lines, url }: Words): { subject: string; text: string } {
  const paragraphs = [oneLine(subject), lines.map(oneLine).join("\n"), `Open it in Refundgate: ${url}`, FOOTER];
  return {
    subject: oneLine(subject).slice(0, LONGEST_SUBJECT).toWellFormed(),
    text: paragraphs.filter(Boolean).join("\n\n"),
  };
}

export const email: Sender<Mailbox> = {
  async send(services, { address }, { words }) {
    const sender = services.settings.emailFrom;
    if (sender === null || !services.email) return { problem: whyNoEmail(services), reason: null };
    const problem = `Cloudflare did not answer in ${SEND_TIMEOUT_MS / SECOND_MS} seconds.`;
    try {
      const mail = { from: { name: "Refundgate", email: sender }, to: address, ...mailOf(words) };
      return await Promise.race([
        services.email.send(mail).then(() => ({ problem: null, reason: null })),
        services.timer(SEND_TIMEOUT_MS).then(() => ({ problem, reason: null, retry: MAY_HAVE_GONE })),
      ]);
    } catch (error) {
      return attemptAfter(error);
    }
  },
};
