/** What is done at the provider after a refund: canceling its subscription, or issuing its credit note. */
import type { Payment } from "../payment/payment.ts";
import { subscriptionFor } from "../payment/purchase.ts";
import type { Refund } from "./refund.ts";

export const FOLLOW_UP_TYPES = ["cancel_subscription", "credit_note"] as const;
export type FollowUpType = (typeof FOLLOW_UP_TYPES)[number];

export const FOLLOW_UP_STATUSES = ["waiting", "done", "failed", "skipped"] as const;

export const CANCEL_TIMES = ["now", "at_period_end"] as const;
export type CancelTime = (typeof CANCEL_TIMES)[number];

/** Why one failed or was skipped. These are codes, so there is nothing in them to erase. */
export type FollowUpReason =
  | "not_refunded"
  | "turned_off"
  | "managed_by_schedule"
  | "not_permitted"
  | "not_found"
  | "not_accepted"
  | "invoice_unknown"
  | "restored"
  | "gave_up"
  /** It may have taken effect. */
  | "unconfirmed";

export interface FollowUp {
  type: FollowUpType;
  status: (typeof FOLLOW_UP_STATUSES)[number];
  reason?: FollowUpReason;
  tries: number;
  /** When to try it next, which also ends the last try's lease. Null until its refund allows it, and once it has ended. */
  dueAt: number | null;
  /** A restore may have lost a try, so the provider is only read. */
  isWriteBarred?: boolean;
  /** A person has marked its warning as seen. */
  isSeen?: boolean;
  /** A credit note's. Absent while it is not known whether the payment has an invoice. */
  invoiceId?: string;
  creditNote?: { id: string; number: string };
}

export function followUpOf({ followUps }: Pick<Refund, "followUps">, type: FollowUpType): FollowUp | undefined {
  return followUps?.find((followUp) => followUp.type === type);
}

/** A credit note cannot be voided, so one whose refund has failed leaves the books wrong. */
export function creditNoteStandsAlone(refund: Pick<Refund, "status">, { type, status }: FollowUp): boolean {
  return type === "credit_note" && status === "done" && refund.status === "failed";
}

export function needsPerson(refund: Pick<Refund, "status">, followUp: FollowUp): boolean {
  return followUp.status === "failed" || creditNoteStandsAlone(refund, followUp);
}

/** A call for one customer learns nothing of a subscription that is not that customer's own. */
export function followUpsShownTo(
  customerKeys: readonly string[] | null,
  refund: Pick<Refund, "followUps" | "submitted">,
  payment: Pick<Payment, "purchase">,
): FollowUp[] {
  const seesSubscription = customerKeys === null || subscriptionFor(payment, customerKeys) !== null;
  return (refund.followUps ?? []).filter(({ type, invoiceId }) =>
    type === "credit_note" ? invoiceId !== undefined : seesSubscription,
  );
}

export function isFollowUpUnderWay({ followUpDueAt }: Pick<Refund, "followUpDueAt">): boolean {
  return followUpDueAt !== null;
}
