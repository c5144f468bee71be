import { refundPath } from "../../core/paths.ts";
import { type Refusal, type RefusalCode, Refused } from "../../core/refusal.ts";
import { getPayment } from "../../features/refunds/operations/payment-refunds.ts";
import { requestAsStaff } from "../../features/review/operations/staff-refunds.ts";
import { ensurePermitted } from "../../platform/operations/operation.ts";
import { amountAboveZero } from "../ui/amount-box.ts";
import type { Typed, Visit } from "../visit.ts";

/** The usual words for these advise an agent. */
const FOR_PEOPLE: Partial<Record<RefusalCode, string>> = {
  request_key_conflict: "You already sent this form, with other details. Nothing new was requested.",
  duplicate_in_flight: "A refund of this amount is already under way on this payment. Nothing new was requested.",
  outcome_unknown_on_payment:
    "An earlier refund of this payment may already have been paid. Nothing more can be requested until that is settled.",
  too_many_requests_on_payment: "This payment has had too many requests, and can take no more.",
};

export function forPeople(refusal: Refusal): Refusal {
  if (refusal.field === "requestKey" && refusal.code !== "request_key_conflict")
    return { ...refusal, detail: "This form could not be used. Nothing was requested. Send it again." };
  const detail = FOR_PEOPLE[refusal.code];
  if (detail) return { ...refusal, detail, field: undefined };
  return refusal.code === "amount_exceeds_refundable" ? { ...refusal, field: "amount" } : refusal;
}

/** Rethrows. */
export function rewordForPeople(error: unknown): never {
  throw error instanceof Refused ? Refused.from(forPeople(error.refusal)) : error;
}

export async function requestFromForm({ services, actor, params }: Visit, typed: Typed): Promise<string> {
  ensurePermitted(actor, ["approver"]);
  const { id: paymentId, currency } = await getPayment(services, actor, { paymentId: params.paymentId });
  const { requestKey, reason, note, reference } = typed;
  const input = { paymentId, requestKey, amountMinor: amountAboveZero(typed, currency), reason, note, reference };
  const { refund } = await requestAsStaff(services, actor, input).catch(rewordForPeople);
  return refundPath(refund.id);
}
