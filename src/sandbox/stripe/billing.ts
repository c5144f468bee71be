import { addSubscription, type NewSubscription } from "./follow-ups.ts";
import type { CustomerRecord, InvoiceRecord, Metadata, PaymentRecord, Scope, SessionRecord } from "./records.ts";
import type { Store } from "./store.ts";

// Customers, invoices and Checkout Sessions. Nothing of theirs is copied to a payment.

export type NewCustomer = Pick<CustomerRecord, "name" | "email" | "card" | "deleted">;
/** Stripe makes a renewal's invoice an hour before it charges. */
export type NewInvoice = { number?: string; secondsBefore?: number };
export type NewSession = {
  mode?: SessionRecord["mode"];
  clientReferenceId?: string;
  metadata?: Metadata;
  secondsBefore?: number;
};
/** `subscription` starts one, or names the one that this payment renews. */
export type Paperwork = { invoice?: NewInvoice; checkout?: NewSession; subscription?: NewSubscription | string };

export function savedCustomer(store: Store, scope: Scope, customer: NewCustomer | string): CustomerRecord {
  if (typeof customer === "string") return store.billing("customers", customer, scope, "customer");
  return store.putBilling("customers", { ...customer, id: store.newId("cus"), scope, created: store.seconds() });
}

export function finalized(store: Store, invoice: InvoiceRecord): InvoiceRecord {
  if (invoice.number) return invoice;
  const earlier = store.timelineNaming(invoice.customerId, "invoices")?.ids() ?? [];
  const count = earlier.filter((id) => store.billing("invoices", id).number).length + 1;
  return { ...invoice, number: `${invoice.customerId.slice(-8).toUpperCase()}-${String(count).padStart(4, "0")}` };
}

/** `finalizedAt` dates the invoice payment, which exists from then on, paid or not. */
export function settleInvoice(
  store: Store,
  open: InvoiceRecord,
  paymentId: string,
  finalizedAt: number,
): InvoiceRecord {
  const invoice = store.putBilling("invoices", { ...finalized(store, open), paymentId });
  const { scope, id: invoiceId } = invoice;
  store.putBilling("invoicePayments", { id: store.newId("inpay"), scope, created: finalizedAt, invoiceId, paymentId });
  return invoice;
}

export function addSession(
  store: Store,
  scope: Scope,
  { mode = "payment", clientReferenceId, metadata = {}, secondsBefore = 300 }: NewSession,
  { at, ...paid }: { at: number; paymentId?: string; invoiceId?: string },
): SessionRecord {
  const id = store.newId(scope.livemode ? "cs_live" : "cs_test");
  const created = at - secondsBefore;
  return store.putBilling("sessions", { id, scope, created, mode, clientReferenceId, metadata, ...paid });
}

export const isInvoiced = ({ invoice, checkout, subscription }: Paperwork): boolean =>
  invoice !== undefined || subscription !== undefined || checkout?.mode === "subscription";

export function addPaperwork(
  store: Store,
  { id: paymentId, scope, created: at, customer }: PaymentRecord,
  paperwork: Paperwork,
): { invoiceId?: string; sessionId?: string; subscriptionId?: string } {
  const { invoice, checkout, subscription = checkout?.mode === "subscription" ? {} : undefined } = paperwork;
  let subscriptionId = typeof subscription === "string" ? subscription : undefined;
  let invoiceId: string | undefined;
  if (customer && isInvoiced(paperwork)) {
    const created = at - (invoice?.secondsBefore ?? (checkout ? 2 : 3600));
    const open = { id: store.newId("in"), scope, created, customerId: customer.id, number: invoice?.number };
    if (typeof subscription === "object") {
      const first = { id: open.id.replace("in_", "sub_"), scope, created: at, customerId: customer.id };
      subscriptionId = addSubscription(store, first, subscription).id;
    }
    invoiceId = settleInvoice(store, { ...open, subscriptionId }, paymentId, created).id;
  }
  return {
    invoiceId,
    subscriptionId,
    sessionId: checkout && addSession(store, scope, checkout, { at, paymentId, invoiceId }).id,
  };
}
