/** A person's words for a notification that holds one refund's snapshot. */
import { formatMoney } from "../../core/money/money.ts";
import type { Snapshot, Topic } from "../../core/notifications.ts";
import { refundPath } from "../../core/paths.ts";
import type { Words } from "./channels/channel.ts";

const HEADLINES: Record<Topic, (amount: string) => string> = {
  status: (amount) => `The status of a refund of ${amount} changed`,
  question: (amount) => `A reviewer asked about a refund of ${amount}`,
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

export function wordRefund(topic: Topic, snapshot: Snapshot, publicUrl: string): Words {
  const payment = snapshot.orderId ? `Order ${snapshot.orderId}` : `Payment ${snapshot.providerPaymentId}`;
  return {
    subject: `[${snapshot.mode}] ${HEADLINES[topic](formatMoney(snapshot.amountMinor, snapshot.currency))}`,
    lines: [snapshot.byStaff ? `Requested by staff · ${payment}` : payment],
    url: publicUrl + refundPath(snapshot.id),
  };
}
