/** Stripe's objects in our words. */
import type Stripe from "stripe";
import type { AtBank, ProviderRefund } from "../../core/payment/payment.ts";
import { SECOND_MS } from "../../core/time/calendar.ts";
import { boundedText } from "../text.ts";

/** The metadata key that carries our refund's id: the only lasting link to a refund whose reply was lost. */
export const REFUND_ID_KEY = "refundgate_id";

export function idOf(reference: string | { id: string } | null | undefined): string | null {
  return typeof reference === "string" ? reference : (reference?.id ?? null);
}

export const hasFailed = ({ status }: Stripe.Refund): boolean => status === "failed" || status === "canceled";

function atBankOf({ status, next_action, destination_details: destination }: Stripe.Refund): AtBank | undefined {
  if (status === "requires_action") {
    const expiresAt = next_action?.display_details?.expires_at;
    return { awaitsCustomer: { until: expiresAt ? expiresAt * SECOND_MS : undefined } };
  }
  const details: { reference?: string | null; type?: string } | undefined =
    destination && Reflect.get(destination, destination.type);
  const reference = boundedText(details?.reference);
  const isReversal = details?.type === "reversal" || undefined;
  return reference || isReversal ? { reference, isReversal } : undefined;
}

export function toProviderRefund(refund: Stripe.Refund): ProviderRefund {
  const status = refund.status ?? "unknown";
  const failed = hasFailed(refund);
  const stateUnlessFailed = status === "succeeded" ? "succeeded" : "pending";
  return {
    id: refund.id,
    refundId: refund.metadata?.[REFUND_ID_KEY] ?? null,
    amountMinor: refund.amount,
    state: failed ? "failed" : stateUnlessFailed,
    status,
    reason: (failed ? refund.failure_reason : refund.pending_reason) ?? null,
    balanceTransaction: idOf(failed ? refund.failure_balance_transaction : refund.balance_transaction),
    createdAt: refund.created * SECOND_MS,
    atBank: atBankOf(refund),
  };
}
