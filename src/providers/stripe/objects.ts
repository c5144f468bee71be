/** Stripe's objects in our words. */
import type Stripe from "stripe";
import { SECOND_MS } from "../../core/calendar.ts";
import type { Obstacle } from "../../core/obstacles.ts";
import type { PaymentReading, ProviderRefund } from "../../core/payment.ts";

/** The metadata key that carries our refund's id: the only lasting link to a refund whose reply was lost. */
export const REFUND_ID_KEY = "refundgate_id";

export function idOf(reference: string | { id: string } | null | undefined): string | null {
  return typeof reference === "string" ? reference : (reference?.id ?? null);
}

export function toProviderRefund(refund: Stripe.Refund): ProviderRefund {
  const status = refund.status ?? "unknown";
  const hasFailed = status === "failed" || status === "canceled";
  const stateUnlessFailed = status === "succeeded" ? "succeeded" : "pending";
  return {
    id: refund.id,
    refundId: refund.metadata?.[REFUND_ID_KEY] ?? null,
    amountMinor: refund.amount,
    state: hasFailed ? "failed" : stateUnlessFailed,
    status,
    reason: (hasFailed ? refund.failure_reason : refund.pending_reason) ?? null,
    balanceTransaction: idOf(hasFailed ? refund.failure_balance_transaction : refund.balance_transaction),
  };
}

function unpaidBecause(charge: Stripe.Charge): Obstacle | null {
  if (charge.status === "failed") return "payment_failed";
  if (charge.status !== "succeeded") return "not_completed";
  return charge.captured ? null : "not_captured";
}

export function toReading(
  charge: Stripe.Charge,
  refunds: Stripe.Refund[],
  disputes: Stripe.Dispute[],
  orderIdKey: string,
): PaymentReading {
  const intent = typeof charge.payment_intent === "object" ? charge.payment_intent : null;
  const unpaid = unpaidBecause(charge);
  const isLocked =
    charge.disputed && (disputes.length === 0 || disputes.some((dispute) => !dispute.is_charge_refundable));
  return {
    chargeId: charge.id,
    providerPaymentId: idOf(charge.payment_intent) ?? charge.id,
    orderId: intent?.metadata?.[orderIdKey] || charge.metadata?.[orderIdKey] || null,
    customerName: charge.billing_details?.name || charge.shipping?.name || null,
    customerEmail: charge.receipt_email || charge.billing_details?.email || null,
    currency: charge.currency,
    capturedMinor: unpaid === null ? charge.amount_captured : 0,
    paidAt: charge.created * SECOND_MS,
    obstacle: unpaid ?? (isLocked ? "disputed" : null),
    disputed: charge.disputed,
    isDestinationCharge: Boolean(charge.transfer_data),
    hasApplicationFee: Boolean(charge.application_fee_amount),
    refundedMinor: charge.amount_refunded,
    refunds: refunds.map(toProviderRefund),
  };
}

/** A PaymentIntent that nobody has tried to pay. */
export function toUnpaidReading(intent: Stripe.PaymentIntent): PaymentReading {
  return {
    chargeId: intent.id,
    providerPaymentId: intent.id,
    orderId: null,
    customerName: null,
    customerEmail: null,
    currency: intent.currency,
    capturedMinor: 0,
    paidAt: intent.created * SECOND_MS,
    obstacle: "never_paid",
    disputed: false,
    isDestinationCharge: false,
    hasApplicationFee: false,
    refundedMinor: 0,
    refunds: [],
  };
}
