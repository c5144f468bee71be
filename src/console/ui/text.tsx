import type { Payment, PaymentDetails } from "../../core/payment/payment.ts";
import type { Status } from "../../core/refund/refund.ts";
import { isoTime } from "../../core/time/calendar.ts";
import { localTime } from "../../core/time/local-time.ts";
import { neutralize } from "../../core/untrusted-text.ts";
import { useVisit } from "../visit.ts";
import { Badge, type Tone } from "./blocks.tsx";

/** Text from a customer or an agent. `bdi` keeps right-to-left text from reordering what stands beside it. */
export function Untrusted({ text }: { text: string }) {
  return <bdi>{neutralize(text)}</bdi>;
}

export function Customer({ payment }: { payment: Payment }) {
  return <Untrusted text={payment.customerName ?? payment.customerEmail ?? payment.providerPaymentId} />;
}

export { localTime };

export function Time({ at }: { at: number }) {
  return <time datetime={isoTime(at)}>{localTime(at, useVisit().actor.workspace.timeZone)}</time>;
}

export const STATUS_LOOKS: Record<Status, { label: string; tone: Tone }> = {
  awaiting_approval: { label: "Awaiting approval", tone: "warn" },
  approved: { label: "Approved", tone: "info" },
  submitting: { label: "Sending", tone: "info" },
  pending: { label: "Pending", tone: "info" },
  outcome_unknown: { label: "Outcome unknown", tone: "bad" },
  succeeded: { label: "Succeeded", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
  rejected: { label: "Rejected", tone: "plain" },
  expired: { label: "Expired", tone: "plain" },
  canceled: { label: "Canceled", tone: "plain" },
};

export function StatusBadge({ status }: { status: Status }) {
  return <Badge tone={STATUS_LOOKS[status].tone}>{STATUS_LOOKS[status].label}</Badge>;
}

/** "twoApproversAbove" is "Two approvers above". */
export function asWords(name: string): string {
  const words = name
    .replace(/Ids$/, "s")
    .replace(/[A-Z]/g, " $&")
    .replace(".", " in ")
    .replaceAll("_", " ")
    .toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** "Visa ending in 4242". */
export function methodWords({ type, brand, last4 }: NonNullable<PaymentDetails["method"]>): string {
  return asWords((brand ?? type).toLowerCase()) + (last4 ? ` ending in ${last4}` : "");
}
