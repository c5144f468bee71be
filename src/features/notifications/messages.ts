/** What is posted. A message can link to the review page, but nothing in it can approve. */

import { formatMoney } from "../../core/money/money.ts";
import type { Snapshot, Topic } from "../../core/notifications.ts";
import { cancellationForAgent } from "../../core/refund/follow-up-words.ts";
import { nextStep } from "../../core/refund/next-step.ts";
import { endingWords } from "../../core/refund/words.ts";
import { isoTime } from "../../core/time/calendar.ts";
import { neutralize } from "../../core/untrusted-text.ts";

const HEADLINES: Record<Exclude<Topic, "status" | "question">, (amount: string) => string> = {
  request: (amount) => `A refund of ${amount} needs approval`,
  reminder: (amount) => `A refund of ${amount} will expire soon unless someone decides`,
  answer: (amount) => `A question about a refund of ${amount} has an answer`,
  unknown: (amount) => `The outcome of a refund of ${amount} is unknown`,
  failed: (amount) => `A refund of ${amount} was approved, but failed`,
  late_failure: (amount) => `A refund of ${amount} failed after it had succeeded`,
  contradicted: (amount) => `The provider contradicts our record of a refund of ${amount}`,
  second_refund: (amount) => `The provider reports a second refund of ${amount} for one request`,
  follow_up_failed: (amount) => `The cancellation or credit note that was to follow a refund of ${amount} failed`,
  credit_note_stands: (amount) => `A refund of ${amount} failed, but its credit note still stands`,
  disputed: (amount) => `A payment is disputed after a refund of ${amount}, and could be paid back twice`,
};

/** Slack reads `<...>` as a link or a mention, even in some plain text. */
function forSlack(text: string): string {
  return neutralize(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

export function slackMessage(
  topic: Exclude<Topic, "status" | "question">,
  snapshot: Snapshot,
  reviewUrl: string,
): object {
  const headline = `[${snapshot.mode}] ${HEADLINES[topic](formatMoney(snapshot.amountMinor, snapshot.currency))}`;
  const payment = snapshot.orderId ? `Order ${snapshot.orderId}` : `Payment ${snapshot.providerPaymentId}`;
  const about = snapshot.byStaff ? `Requested by staff · ${payment}` : payment;
  return {
    text: headline,
    unfurl_links: false,
    blocks: [
      { type: "section", text: { type: "mrkdwn", text: `*${headline}*\n<${reviewUrl}|Open it in Refundgate>` } },
      { type: "context", elements: [{ type: "plain_text", text: forSlack(about), emoji: false }] },
    ],
  };
}

function webhookType(topic: Topic, { status, replacedBy }: Snapshot): string {
  if (topic === "question") return "refund.question_asked";
  return replacedBy ? "refund.replaced" : `refund.${status}`;
}

/** A merchant's systems often pass these on to the customer, so they get an agent's words. */
export function webhookMessage(topic: Topic, snapshot: Snapshot, at: number, reviewUrl: string): object {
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
