/** Records as Clip's three APIs show them. */

import { isDeclined, type Payment, type Refund, refundedMinor, type Store } from "./store.ts";

const STATUS_MESSAGES = { approved: "Refunded", declined: "Declined", pending: "Pending" };
const DETAIL_CODES: Record<string, string> = { approved: "AP-PAI01", authorized: "AU-CAP01", refunded: "RE-REF01" };

type AmountForm = "number" | "string";

const pesos = (minor: number, form: AmountForm = "number") =>
  form === "string" ? (minor / 100).toFixed(2) : minor / 100;

function timestamp(store: Store, at: number): string {
  const iso = new Date(at).toISOString();
  return store.switches.timestampDigits === 9 ? `${iso.slice(0, -1)}000000Z` : `${iso.slice(0, -5)}Z`;
}

/** The moment that the payment lookups have caught up to. */
export const lookupTime = (store: Store): number => store.now() - store.switches.lookupLagMs;

export function refundObject(store: Store, payment: Payment, refund: Refund): object {
  const now = store.now();
  const unsettled = now < (refund.pendingUntil ?? -Infinity) ? "pending" : "approved";
  const status = isDeclined(refund, now) ? "declined" : unsettled;
  return {
    id: refund.id,
    transaction_id: store.switches.refundShape === "with_transaction_id" ? refund.transactionId : undefined,
    status,
    status_message: STATUS_MESSAGES[status],
    amount: pesos(refund.amountMinor, store.switches.refundAmount),
    receipt_no: refund.receiptNo,
    created_at: timestamp(store, refund.created),
    currency: payment.currency,
    reference: refund.reference,
    reason: refund.reason,
  };
}

export function checkoutObject(store: Store, payment: Payment): object {
  const refunded = refundedMinor(payment, lookupTime(store));
  const status = refunded >= store.refundableMinor(payment) ? "refunded" : payment.status;
  const wasPaid = payment.status === "approved";
  const paid = pesos(wasPaid ? payment.amountMinor + payment.tipMinor : 0);
  return {
    id: payment.id,
    amount: pesos(payment.amountMinor),
    tip_amount: pesos(payment.tipMinor),
    amount_refunded: pesos(refunded),
    paid_amount: paid,
    captured_amount: paid,
    installments: payment.installments,
    currency: payment.currency,
    receipt_no: payment.receiptNo,
    external_reference: payment.reference ?? "",
    customer: payment.customer,
    status,
    status_detail: { code: status === "approved" && refunded > 0 ? "AP-REF01" : DETAIL_CODES[status] },
    created_at: timestamp(store, payment.created),
    approved_at: wasPaid ? timestamp(store, payment.created) : null,
    refunds: [],
  };
}

export function isCancelled(store: Store, payment: Payment): boolean {
  const shown = store.switches.refundInTransactions;
  const refunded = refundedMinor(payment, lookupTime(store));
  if (payment.status === "cancelled") return true;
  if (shown === "cancelled_when_any") return refunded > 0;
  return shown === "cancelled_when_full" && refunded >= store.refundableMinor(payment);
}

export function transactionObject(store: Store, payment: Payment, form: AmountForm): object {
  const { cancelledStatus, termsMarkInstallments } = store.switches;
  return {
    receipt_no: payment.receiptNo,
    created_at: timestamp(store, payment.created),
    status: isCancelled(store, payment) ? cancelledStatus : "Paid",
    amount: pesos(payment.amountMinor, form),
    tip: pesos(payment.tipMinor, form),
    total: pesos(payment.amountMinor + payment.tipMinor, form),
    currency: payment.currency,
    terms: termsMarkInstallments && payment.installments > 1 ? payment.installments : null,
    payment_method: "CREDIT",
    sub_type: payment.kind === "terminal" ? "EMV_SIGNATURE" : "ECOMMERCE",
    card: { brand: "VISA", issuer: "Sample bank", last4: CARD_LAST4 },
    merchant_invoice: payment.reference ?? "",
    // The member of staff who took the payment, not the customer.
    user_email: "cashier@sample.example",
    location: { latitude: 19.43, longitude: -99.13 },
  };
}

export const CARD_LAST4 = "4242";
