/** A signed webhook, for the merchant's systems. It follows Standard Webhooks. */
import { Webhook } from "standardwebhooks";
import { formatMoney } from "../../../core/money/money.ts";
import type { Snapshot, Topic } from "../../../core/notifications.ts";
import { cancellationForAgent } from "../../../core/refund/follow-up-words.ts";
import { nextStep } from "../../../core/refund/next-step.ts";
import { endingWords } from "../../../core/refund/words.ts";
import { isoTime, SECOND_MS } from "../../../core/time/calendar.ts";
import type { ChannelKind, Message } from "./channel.ts";
import { post } from "./post.ts";

const SIGNING_KEY = /^(whsec_)?([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/;

function webhookType(topic: Topic, { status, replacedBy }: Snapshot): string {
  if (topic === "question") return "refund.question_asked";
  return replacedBy ? "refund.replaced" : `refund.${status}`;
}

/** A merchant's systems often pass these on to the customer, so they get an agent's words. */
function refundEvent(topic: Topic, snapshot: Snapshot, at: number, reviewUrl: string): object {
  const { failure: _failure, canceledBecause: _canceled, decisionNote: _message, ...rest } = snapshot;
  const { atBank: _atBank, refundedDirectly: _direct, cancellation, ...facts } = rest;
  const known = Object.entries(facts).filter(([, value]) => value !== null);
  return {
    type: webhookType(topic, snapshot),
    timestamp: isoTime(at),
    data: {
      ...Object.fromEntries(known),
      ...endingWords(snapshot, "agent"),
      amountDisplay: formatMoney(snapshot.amountMinor, snapshot.currency),
      nextStep: [nextStep(snapshot, "agent"), cancellation && cancellationForAgent({ ...snapshot, ...cancellation })]
        .filter(Boolean)
        .join(" "),
      approvalUrl: reviewUrl,
    },
  };
}

function eventOf({ event, at, words }: Message): object {
  if (event && event.topic !== "test") return refundEvent(event.topic, event.snapshot, at, words.url);
  return { type: "test", timestamp: isoTime(at), data: { mode: event?.mode } };
}

export const webhook: ChannelKind = {
  isFor: "systems",
  hasUrl: true,
  checkSecret: (secret) =>
    SIGNING_KEY.test(secret) ? null : "must be whsec_ followed by at least 24 random bytes in base64.",
  destination: (url, secret) => `${url} ${secret}`,
  send(services, channel, message) {
    const body = JSON.stringify(eventOf(message));
    const now = services.now();
    return post(services, webhook, channel, message, body, (secret) => ({
      "webhook-id": message.id,
      "webhook-timestamp": String(Math.floor(now / SECOND_MS)),
      "webhook-signature": new Webhook(secret).sign(message.id, new Date(now), body),
    }));
  },
  form: {
    label: "Signed webhook",
    add: "Tell your systems by signed webhook",
    submit: "Add webhook",
    name: "System",
    example: "Order system",
    secret: "Name of the signing secret",
    holds: "It holds whsec_ and 32 random bytes in base64.",
    usualSecret: "NOTICE_WEBHOOK",
  },
};
