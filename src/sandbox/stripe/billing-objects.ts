import type Stripe from "stripe";
import type {
  CustomerRecord,
  InvoiceItemRecord,
  InvoicePaymentRecord,
  InvoiceRecord,
  SessionRecord,
} from "./records.ts";
import { creditNotesOf } from "./signals.ts";
import type { Store } from "./store.ts";

// The JSON of Customers, invoices and Checkout Sessions, checked against the SDK's types.

export function customerObject(customer: CustomerRecord): Partial<Stripe.Customer> | Stripe.DeletedCustomer {
  const { id, created, scope, name = null, email = null } = customer;
  if (customer.deleted) return { id, object: "customer", deleted: true };
  const [currency = null, credit = 0] = Object.entries(customer.credit ?? {})[0] ?? [];
  const balance = 0 - credit;
  return { id, object: "customer", created, livemode: scope.livemode, name, email, metadata: {}, currency, balance };
}

export function invoiceItemObject(item: InvoiceItemRecord): Partial<Stripe.InvoiceItem> {
  const { id, amount, currency, customerId: customer, invoiceId: invoice = null } = item;
  return { id, object: "invoiceitem", amount, currency, customer, invoice, livemode: item.scope.livemode };
}

export function invoiceObject(store: Store, invoice: InvoiceRecord): Partial<Stripe.Invoice> {
  const { id, created, scope, customerId: customer, number = null } = invoice;
  const unpaidStatus = number ? "open" : "draft";
  const status = invoice.paymentId ? "paid" : unpaidStatus;
  const { subscriptionId } = invoice;
  const subscriptionReason =
    subscriptionId === id.replace("in_", "sub_") ? "subscription_create" : "subscription_cycle";
  return {
    id,
    object: "invoice",
    created,
    livemode: scope.livemode,
    customer,
    number,
    status,
    currency: invoice.paymentId && store.payment(invoice.paymentId).currency,
    post_payment_credit_notes_amount: creditNotesOf(store, id).reduce((sum, note) => sum + note.amount, 0),
    metadata: {},
    auto_advance: invoice.autoAdvance ?? status === "open",
    billing_reason: subscriptionId ? subscriptionReason : "manual",
    parent: subscriptionId
      ? ({
          type: "subscription_details",
          quote_details: null,
          subscription_details: { subscription: subscriptionId, metadata: {} },
        } as Stripe.Invoice.Parent)
      : null,
  };
}

export function invoicePaymentObject(store: Store, record: InvoicePaymentRecord): Partial<Stripe.InvoicePayment> {
  const { amount, captured, currency, created } = store.payment(record.paymentId);
  return {
    id: record.id,
    object: "invoice_payment",
    created: record.created,
    livemode: record.scope.livemode,
    amount_requested: amount,
    amount_paid: captured || null,
    currency,
    invoice: record.invoiceId,
    is_default: true,
    payment: { type: "payment_intent", payment_intent: record.paymentId },
    status: captured > 0 ? "paid" : "open",
    status_transitions: { canceled_at: null, paid_at: captured > 0 ? created : null },
  };
}

export function sessionObject(session: SessionRecord): Partial<Stripe.Checkout.Session> {
  return {
    id: session.id,
    object: "checkout.session",
    created: session.created,
    livemode: session.scope.livemode,
    mode: session.mode,
    client_reference_id: session.clientReferenceId ?? null,
    metadata: session.metadata,
    invoice: session.invoiceId ?? null,
    payment_intent: (session.mode === "payment" && session.paymentId) || null,
    payment_status: session.paymentId ? "paid" : "unpaid",
    status: session.paymentId ? "complete" : "expired",
    subscription: (session.mode === "subscription" && session.invoiceId?.replace("in_", "sub_")) || null,
  };
}
