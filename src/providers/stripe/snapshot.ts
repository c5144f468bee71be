/** A charge, with all that was read about it, as one payment. */
import type Stripe from "stripe";
import type { NonRefundableReason } from "../../core/payment/non-refundable.ts";
import type { PaymentSnapshot } from "../../core/payment/payment.ts";
import { SECOND_MS } from "../../core/time/calendar.ts";
import { instructionsEmailOf, methodTermsOf, whyMethodIsNotRefundable } from "./methods.ts";
import { idOf, toProviderRefund } from "./objects.ts";
import { payerOf } from "./payer.ts";
import type { Release } from "./release.ts";

export interface ChargeFacts {
  charge: Stripe.Charge;
  refunds: Stripe.Refund[];
  disputes: Stripe.Dispute[];
  release: Release;
}

function unpaidBecause(charge: Stripe.Charge, intent: Stripe.PaymentIntent | null): NonRefundableReason | null {
  if (charge.status === "failed") return "payment_failed";
  const isCanceled = intent?.status === "canceled";
  if (charge.status !== "succeeded") return isCanceled ? "payment_canceled" : "not_completed";
  // Under multicapture, `captured` stays false until the final capture, yet what is captured can be refunded.
  if (charge.captured || charge.amount_captured > 0) return null;
  // A hold without a PaymentIntent is released by refunding it.
  return isCanceled || charge.refunded ? "hold_released" : "not_captured";
}

export function toSnapshot({ charge, refunds, disputes, release }: ChargeFacts, orderIdKey: string): PaymentSnapshot {
  const intent = typeof charge.payment_intent === "object" ? charge.payment_intent : null;
  const unpaid = unpaidBecause(charge, intent);
  const isDisputeMissing = charge.disputed && disputes.length === 0;
  const isLocked = isDisputeMissing || disputes.some((dispute) => !dispute.is_charge_refundable);
  return {
    chargeId: charge.id,
    providerPaymentId: idOf(charge.payment_intent) ?? charge.id,
    orderId: intent?.metadata?.[orderIdKey] || charge.metadata?.[orderIdKey] || null,
    ...payerOf(charge, intent),
    currency: charge.currency,
    capturedMinor: unpaid === null ? charge.amount_captured : 0,
    paidAt: charge.created * SECOND_MS,
    obstacle: unpaid ?? whyMethodIsNotRefundable(charge) ?? (isLocked ? "disputed" : null),
    methodTerms: methodTermsOf(charge),
    disputed: charge.disputed,
    isDestinationCharge: Boolean(charge.transfer_data),
    hasApplicationFee: Boolean(charge.application_fee_amount),
    refundedMinor: Math.max(0, charge.amount_refunded - release.amountMinor),
    refunds: refunds.filter(({ id }) => id !== release.refundId).map(toProviderRefund),
    releaseUnclear: release.isUnclear,
    isIncomplete: isDisputeMissing || undefined,
    instructionsEmail: instructionsEmailOf(charge),
  };
}

/** A PaymentIntent that nobody has tried to pay. */
export function toUnpaidSnapshot(intent: Stripe.PaymentIntent): PaymentSnapshot {
  return {
    chargeId: intent.id,
    providerPaymentId: intent.id,
    orderId: null,
    customerName: null,
    customerEmail: null,
    currency: intent.currency,
    capturedMinor: 0,
    paidAt: intent.created * SECOND_MS,
    obstacle: intent.status === "canceled" ? "payment_canceled" : "never_paid",
    disputed: false,
    isDestinationCharge: false,
    hasApplicationFee: false,
    refundedMinor: 0,
    refunds: [],
    isIncomplete: intent.status === "succeeded" || undefined,
  };
}
