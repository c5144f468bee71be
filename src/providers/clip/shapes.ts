/** Clip's answers in our words. Its documentation gives several shapes for most things, and all are accepted. */
import * as z from "zod";
import { fromDecimal } from "../../core/money/money.ts";
import type { NonRefundableReason } from "../../core/payment/non-refundable.ts";
import type { PaymentDetails, PaymentSnapshot, ProviderRefund } from "../../core/payment/payment.ts";
import { boundedList, boundedText } from "../text.ts";

/** The same for every way of paying. */
const METHOD_TERMS = { windowDays: 180 };

/** Pesos, as a number or as text, become centavos through their digits: 80.1 * 100 is not 8010. */
const centavos = z
  .union([z.number(), z.string()])
  .transform((pesos) => fromDecimal(String(pesos), "mxn"))
  .pipe(z.number());
const instant = z.string().transform(Date.parse).pipe(z.number());
const words = z.string().nullish().catch(null);

export const refundShape = z.object({
  id: z.string().min(1),
  status: z.string(),
  status_message: words,
  amount: centavos,
  reason: words,
});

export const errorShape = z.object({
  error_code: words,
  code_message: words,
  message: words,
  detail: z
    .union([z.string(), z.array(z.string())])
    .nullish()
    .catch(null),
});

export const checkoutShape = z.object({
  id: z.string(),
  receipt_no: words,
  status: z.string(),
  amount: centavos,
  captured_amount: centavos.nullish(),
  amount_refunded: centavos.nullish(),
  currency: z.string(),
  installments: z.coerce.number().nullish(),
  external_reference: words,
  approved_at: instant.nullish().catch(null),
  created_at: instant.nullish().catch(null),
  customer: z.object({ first_name: words, last_name: words, email: words }).nullish().catch(null),
});

export const checkoutListShape = z.object({
  pages: z.object({ number: z.number(), total: z.number() }),
  results: z.array(checkoutShape),
});

const transactionShape = z.object({
  receipt_no: z.string(),
  created_at: instant,
  status: z.string(),
  amount: centavos,
  currency: z.string(),
  merchant_invoice: words,
  card: z.object({ brand: words, last4: words }).nullish().catch(null),
});

export const receiptShape = z.object({
  query: z.unknown().refine((query) => query !== undefined),
  item: transactionShape.nullish(),
});
export const transactionListShape = z.object({
  items: z.array(transactionShape),
  meta: z.object({ pagination_token: words }).nullish(),
});

export function toProviderRefund(refund: z.output<typeof refundShape>): ProviderRefund {
  const states: Record<string, ProviderRefund["state"]> = { approved: "succeeded", declined: "failed" };
  const state = states[refund.status] ?? "pending";
  const reason = state === "succeeded" ? null : (refund.status_message?.slice(0, 200) ?? null);
  return {
    id: refund.id,
    refundId: null,
    amountMinor: refund.amount,
    state,
    status: refund.status,
    reason,
    balanceTransaction: null,
  };
}

const NOT_REPORTED = { disputed: false, refunds: null } as const;

const UNPAID: Record<string, NonRefundableReason> = {
  rejected: "payment_failed",
  authorized: "not_captured",
  cancelled: "never_paid",
};

function detailsOf(receipt: string | null | undefined, address?: string | null): PaymentDetails {
  return { addresses: boundedList([address]), otherAddresses: [], otherNames: [], receiptNumber: boundedText(receipt) };
}

/** Tips are left out of what can be refunded, since Clip does not say that they can be. */
export function fromCheckout(payment: z.output<typeof checkoutShape>, now: number): PaymentSnapshot {
  const { status, customer } = payment;
  const wasPaid =
    status === "approved" || status === "refunded" || (status === "cancelled" && Boolean(payment.approved_at));
  const paidAt = payment.approved_at ?? payment.created_at ?? now;
  const reasons: (NonRefundableReason | false | null)[] = [
    !wasPaid && (UNPAID[status] ?? "not_completed"),
    status === "cancelled" && "canceled",
    (payment.installments ?? 1) > 1 && "instalments",
  ];
  return {
    ...NOT_REPORTED,
    // The receipt number is the one name that both of Clip's APIs have.
    chargeId: payment.receipt_no || payment.id,
    providerPaymentId: payment.id,
    orderId: payment.external_reference || null,
    customerName: [customer?.first_name, customer?.last_name].filter(Boolean).join(" ") || null,
    customerEmail: customer?.email || null,
    details: detailsOf(payment.receipt_no, customer?.email),
    currency: payment.currency.toLowerCase(),
    capturedMinor: wasPaid ? Math.min(payment.amount, payment.captured_amount || payment.amount) : 0,
    paidAt,
    methodTerms: METHOD_TERMS,
    obstacle: reasons.find(Boolean) || null,
    refundedMinor: payment.amount_refunded ?? null,
  };
}

/** Its `user_email` is not known to be the customer's, so it is not used. */
export function fromTransaction(item: z.output<typeof transactionShape>): PaymentSnapshot {
  const { brand, last4 } = item.card ?? {};
  const method = last4
    ? { type: "card", brand: boundedText(brand)?.toLowerCase(), last4: boundedText(last4) }
    : undefined;
  return {
    ...NOT_REPORTED,
    chargeId: item.receipt_no,
    providerPaymentId: item.receipt_no,
    orderId: item.merchant_invoice || null,
    customerName: null,
    customerEmail: null,
    details: { ...detailsOf(item.receipt_no), method },
    currency: item.currency.toLowerCase(),
    capturedMinor: item.amount,
    paidAt: item.created_at,
    obstacle: item.status.toLowerCase() === "paid" ? null : "canceled",
    methodTerms: METHOD_TERMS,
    refundedMinor: null,
  };
}
