import type Stripe from "stripe";
import { methodOf } from "./methods.ts";
import { countedRelease, type EventRecord, type PaymentRecord, type RefundRecord } from "./records.ts";

// The JSON that Stripe sends, checked against the SDK's types.

const API_VERSION: Stripe.LatestApiVersion = "2026-12-16.endive";

export type RefundObject = Pick<Stripe.Refund, "id" | "object"> & Partial<Stripe.Refund> & RefundFacts;
type RefundFacts = Pick<Stripe.Refund, "amount" | "currency" | "created" | "status" | "metadata">;

export function listObject<Item>(url: string, data: Item[], hasMore = false): Stripe.ApiList<Item> {
  return { object: "list", data, has_more: hasMore, url };
}

/** Where a refund goes, for the methods other than cards whose refunds have a reference. */
const DESTINATION_BY_METHOD: Record<string, keyof Stripe.Refund.DestinationDetails> = {
  customer_balance: "us_bank_transfer",
  konbini: "jp_bank_transfer",
  promptpay: "th_bank_transfer",
  sepa_debit: "eu_bank_transfer",
  us_bank_account: "us_bank_transfer",
  blik: "blik",
  multibanco: "multibanco",
  p24: "p24",
};

function destinationOf({ atBank = {} }: RefundRecord, type: string): Stripe.Refund.DestinationDetails {
  const { reference = null, isReversal } = atBank;
  const statusWithout = isReversal ? "unavailable" : "pending";
  const details = { reference, reference_status: reference ? "available" : statusWithout };
  const destination = DESTINATION_BY_METHOD[type];
  if (destination) return { type: destination, [destination]: details };
  if (type !== "card") return { type };
  return {
    type,
    card: {
      ...details,
      reference: reference ?? undefined,
      reference_type: "acquirer_reference_number",
      type: isReversal ? "reversal" : "refund",
    },
  };
}

const SECONDS_TO_ANSWER = 45 * 86_400;

function nextActionOf(refund: RefundRecord, payment: PaymentRecord): Stripe.Refund.NextAction | undefined {
  if (refund.status !== "requires_action") return undefined;
  const askedAt = refund.askedAt ?? refund.created;
  const address = refund.instructionsEmail ?? payment.customer?.email ?? "";
  return {
    type: "display_details",
    display_details: {
      email_sent: { email_sent_at: askedAt, email_sent_to: address },
      expires_at: askedAt + SECONDS_TO_ANSWER,
    },
  };
}

export function refundObject(refund: RefundRecord, payment: PaymentRecord): RefundObject {
  return {
    id: refund.id,
    object: "refund",
    amount: refund.amount,
    currency: payment.currency,
    created: refund.created,
    status: refund.status,
    charge: payment.chargeId,
    payment_intent: payment.id,
    balance_transaction: refund.balanceTransaction,
    metadata: { ...refund.metadata },
    reason: refund.reason ?? null,
    receipt_number: null,
    destination_details: destinationOf(refund, methodOf(payment)),
    instructions_email: refund.instructionsEmail,
    transfer_reversal: refund.transferReversal ?? null,
    source_transfer_reversal: null,
    failure_reason: refund.failure?.reason,
    failure_balance_transaction: refund.failure?.balanceTransaction,
    pending_reason: refund.status === "pending" ? "processing" : undefined,
    next_action: nextActionOf(refund, payment),
  };
}

const NO_ADDRESS: Stripe.Address = {
  city: null,
  country: null,
  line1: null,
  line2: null,
  postal_code: null,
  state: null,
};

function sharedFields(payment: PaymentRecord) {
  return {
    amount: payment.amount,
    currency: payment.currency,
    created: payment.created,
    livemode: payment.scope.livemode,
    customer: payment.customer?.id ?? null,
    description: payment.description ?? null,
    presentment_details: payment.presented && {
      presentment_amount: payment.presented.amount,
      presentment_currency: payment.presented.currency,
    },
    metadata: payment.metadata,
    payment_method: payment.paymentMethod,
    receipt_email: payment.email ?? null,
    shipping: payment.name === undefined ? null : { name: payment.name, address: NO_ADDRESS },
    application_fee_amount: payment.applicationFee ?? null,
  };
}

/** Made at the capture. Where the release counts as a refund, the whole hold is booked and the release set against it. */
export function captureTransaction(payment: PaymentRecord): Partial<Stripe.BalanceTransaction> | null {
  if (payment.captured === 0) return null;
  return {
    id: payment.chargeId.replace(/^\w\w_/, "txn_"),
    object: "balance_transaction",
    amount: payment.captured + countedRelease(payment),
    currency: payment.currency,
    created: payment.capturedAt ?? payment.created,
  };
}

export function chargeObject(payment: PaymentRecord, amountRefunded: number): Partial<Stripe.Charge> {
  const { destination, billing, card } = payment;
  const shownAsRefunded = amountRefunded + countedRelease(payment);
  return {
    id: payment.chargeId,
    object: "charge",
    ...sharedFields(payment),
    amount_captured: payment.captured,
    amount_refunded: shownAsRefunded,
    balance_transaction: captureTransaction(payment)?.id ?? null,
    billing_details: {
      address: NO_ADDRESS,
      email: billing?.email ?? null,
      name: billing?.name ?? null,
      phone: null,
      tax_id: null,
    },
    captured: payment.captured > 0 && !payment.awaitsFinalCapture,
    disputed: payment.dispute !== undefined,
    failure_code: payment.failed ? "card_declined" : null,
    paid: !payment.failed,
    payment_intent: payment.id,
    payment_method_details: {
      type: methodOf(payment),
      card: card as Stripe.Charge.PaymentMethodDetails.Card | undefined,
      ...(payment.methodDetails && { [methodOf(payment)]: payment.methodDetails }),
    },
    receipt_number: payment.receiptNumber ?? null,
    refunded: shownAsRefunded > 0 && amountRefunded >= payment.captured,
    review: payment.reviewId ?? null,
    transfer_group: payment.transferGroup ?? null,
    source_transfer: payment.sourceTransfer ?? null,
    status: payment.failed ? "failed" : "succeeded",
    transfer: destination && payment.captured > 0 ? payment.chargeId.replace(/^\w\w_/, "tr_") : undefined,
    transfer_data: destination ? { amount: null, destination } : null,
  };
}

export function paymentIntentObject(payment: PaymentRecord): Partial<Stripe.PaymentIntent> {
  const heldStatus = payment.canceled ? "canceled" : "requires_capture";
  const authorisedStatus = payment.captured > 0 && !payment.awaitsFinalCapture ? "succeeded" : heldStatus;
  const status = payment.failed ? "requires_payment_method" : authorisedStatus;
  return {
    id: payment.id,
    object: "payment_intent",
    ...sharedFields(payment),
    amount_capturable: status === "requires_capture" ? payment.amount - payment.captured : 0,
    amount_received: payment.captured,
    cancellation_reason: payment.canceled === "expired" ? "automatic" : null,
    capture_method: payment.manualCapture ? "manual" : "automatic",
    latest_charge: payment.chargeId,
    status,
    transfer_data: payment.destination ? { destination: payment.destination } : null,
  };
}

export function disputeObjects({ dispute, ...payment }: PaymentRecord): Partial<Stripe.Dispute>[] {
  if (!dispute) return [];
  return [
    {
      id: dispute.id,
      object: "dispute",
      amount: payment.captured,
      currency: payment.currency,
      created: dispute.created,
      livemode: payment.scope.livemode,
      charge: payment.chargeId,
      payment_intent: payment.id,
      is_charge_refundable: dispute.refundable,
      reason: "fraudulent",
      status: dispute.refundable ? "warning_needs_response" : "needs_response",
    },
  ];
}

function subjectOf({ type, refund, payment, amountRefunded }: EventRecord): unknown {
  if (refund) return refundObject(refund, payment);
  return type === "charge.dispute.created" ? disputeObjects(payment)[0] : chargeObject(payment, amountRefunded);
}

type EventObject = Omit<Stripe.Event, "data"> & { data: { object: unknown } };

export function eventObject(event: EventRecord): EventObject {
  return {
    id: event.id,
    object: "event",
    type: event.type,
    api_version: API_VERSION,
    created: event.created,
    livemode: event.payment.scope.livemode,
    pending_webhooks: 0,
    request: { id: null, idempotency_key: event.idempotencyKey ?? null },
    data: { object: subjectOf(event) },
  };
}
