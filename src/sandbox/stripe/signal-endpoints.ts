import type Stripe from "stripe";
import { listOf, retrieve } from "./billing-endpoints.ts";
import { type Endpoint, PAGING, visiblePayment } from "./endpoints.ts";
import { moneyCameBack } from "./records.ts";
import { noSuch } from "./replies.ts";
import { creditNotesOf } from "./signals.ts";
import type { Store } from "./store.ts";

// Credit notes, transfers, early fraud warnings and reviews, checked against the SDK's types.

export function creditNoteView(store: Store, id: string): Partial<Stripe.CreditNote> {
  const {
    amount,
    currency,
    created,
    invoiceId,
    credit,
    outOfBand,
    refund,
    metadata = {},
  } = store.billing("creditNotes", id);
  const place = creditNotesOf(store, invoiceId).findIndex((note) => note.id === id) + 1;
  const isVoid =
    refund && store.unconfirmed.failedRefundVoidsCreditNote && moneyCameBack(store.refund(refund.id).status);
  return {
    id,
    object: "credit_note",
    amount,
    currency,
    created,
    invoice: invoiceId,
    number: `${store.billing("invoices", invoiceId).number}-CN-${String(place).padStart(2, "0")}`,
    metadata,
    status: isVoid ? "void" : "issued",
    type: "post_payment",
    pre_payment_amount: 0,
    post_payment_amount: amount,
    out_of_band_amount: outOfBand || null,
    customer_balance_transaction: credit > 0 ? id.replace("cn_", "cbtxn_") : null,
    refunds: refund
      ? [{ refund: refund.id, amount_refunded: refund.amount, type: "refund", payment_record_refund: null }]
      : [],
  };
}

function transferView(store: Store, id: string): Partial<Stripe.Transfer> {
  const { amount, reversed, currency, created, group = null, sourceCharge = null } = store.billing("transfers", id);
  return {
    id,
    object: "transfer",
    amount,
    amount_reversed: reversed,
    reversed: reversed === amount,
    currency,
    created,
    source_transaction: sourceCharge,
    transfer_group: group,
  };
}

function fraudWarningView(store: Store, id: string): Partial<Stripe.Radar.EarlyFraudWarning> {
  const { created, paymentId } = store.billing("fraudWarnings", id);
  const payment = store.payment(paymentId);
  return {
    id,
    object: "radar.early_fraud_warning",
    created,
    actionable: !payment.dispute && store.amountRefunded(payment) < payment.captured,
    charge: payment.chargeId,
    payment_intent: paymentId,
    fraud_type: "made_with_stolen_card",
  };
}

function reviewView(store: Store, id: string): Partial<Stripe.Review> {
  const { created, paymentId, open } = store.billing("reviews", id);
  const charge = store.payment(paymentId).chargeId;
  const closedReason = open ? null : "approved";
  return { id, object: "review", created, open, closed_reason: closedReason, charge, payment_intent: paymentId };
}

export const SIGNAL_ENDPOINTS: Record<string, Endpoint> = {
  "GET /v1/credit_notes": {
    params: [...PAGING, "invoice"],
    run: (call) => listOf(call, "creditNotes", creditNoteView, call.params.text("invoice")),
  },
  "GET /v1/transfers": {
    params: [...PAGING, "transfer_group"],
    run: (call) =>
      listOf(call, "transfers", transferView, undefined, { transfer_group: call.params.text("transfer_group") }),
  },
  "GET /v1/radar/early_fraud_warnings": {
    params: [...PAGING, "charge"],
    run(call) {
      const charge = call.params.text("charge");
      const payment = charge === undefined ? undefined : visiblePayment(call, charge);
      if (charge !== undefined && !payment) throw noSuch("charge", charge, "charge");
      return listOf(call, "fraudWarnings", fraudWarningView, payment?.id);
    },
  },
  // The list has only the open ones, and cannot be asked for one charge's.
  "GET /v1/reviews": { params: PAGING, run: (call) => listOf(call, "reviews", reviewView, undefined, { open: true }) },
  "GET /v1/reviews/:id": retrieve("reviews", reviewView),
};
