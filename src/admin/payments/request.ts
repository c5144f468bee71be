/** A staff refund, from what was typed into its form. */
import { z } from "zod";
import { refundPath } from "../../core/paths.ts";
import { type Refusal, type RefusalCode, Refused } from "../../core/refusal.ts";
import { ensurePermitted, invalid, parseInput } from "../../operations/operation.ts";
import { getPayment } from "../../operations/payments.ts";
import { amountOf, typedAmount } from "../../operations/settings/change.ts";
import { requestAsStaff } from "../../operations/staff-refunds.ts";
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
  const detail = FOR_PEOPLE[refusal.code];
  if (detail) return { ...refusal, detail, field: undefined };
  return refusal.code === "amount_exceeds_refundable" ? { ...refusal, field: "amount" } : refusal;
}

function amountMinorOf(typed: Typed, currency: string): number {
  const { amount } = parseInput(z.object({ amount: typedAmount }), typed);
  const amountMinor = amountOf("amount", amount, currency);
  if (amountMinor === 0) throw invalid("amount", "must be above zero.");
  return amountMinor;
}

export async function requestFromForm({ services, actor, params }: Visit, typed: Typed): Promise<string> {
  ensurePermitted(actor, ["approver"]);
  const { id: paymentId, currency } = await getPayment(services, actor, { paymentId: params.paymentId });
  try {
    const { refund } = await requestAsStaff(services, actor, {
      paymentId,
      requestKey: typed.requestKey,
      amountMinor: amountMinorOf(typed, currency),
      reason: typed.reason,
      note: typed.note,
      reference: typed.reference,
    });
    return refundPath(refund.id);
  } catch (error) {
    throw error instanceof Refused ? Refused.from(forPeople(error.refusal)) : error;
  }
}
