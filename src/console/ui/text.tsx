import type { Payment, PaymentDetails } from "../../core/payment/payment.ts";
import type { Connection } from "../../core/policy/policy.ts";
import type { Status } from "../../core/refund/refund.ts";
import { isoTime } from "../../core/time/calendar.ts";
import { localTime } from "../../core/time/local-time.ts";
import { neutralize } from "../../core/untrusted-text.ts";
import { providerKind } from "../../providers/registry.ts";
import { useVisit } from "../visit.ts";
import { Badge, type Tone } from "./blocks.tsx";

/** Text from a customer or an agent. `bdi` keeps right-to-left text from reordering what stands beside it. */
export function Untrusted({ text }: { text: string }) {
  return <bdi>{neutralize(text)}</bdi>;
}

/** Where it is also the charge's id, it outlasts erasure and is there for payments recorded without details. */
export function receiptNumberOf(payment: Payment, { provider }: Connection): string | undefined {
  const { chargeIdIsReceiptNumber } = providerKind(provider);
  return payment.details?.receiptNumber ?? (chargeIdIsReceiptNumber ? payment.chargeId : undefined);
}

/** A payment that names nobody goes by its receipt number, which the customer has and can read out. */
export function Customer({ payment }: { payment: Payment }) {
  const connection = useVisit().actor.connections.find(({ id }) => id === payment.connectionId);
  const receiptNumber = connection && receiptNumberOf(payment, connection);
  const byNumber = receiptNumber ? `Receipt ${receiptNumber}` : payment.providerPaymentId;
  return <Untrusted text={payment.customerName ?? payment.customerEmail ?? byNumber} />;
}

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
