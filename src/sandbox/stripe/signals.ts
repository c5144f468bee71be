import type { CreditNoteRecord, TransferRecord } from "./records.ts";
import { Refusal } from "./replies.ts";
import type { Store } from "./store.ts";

// What staff, banks and Radar do around a payment. None of it changes the charge's amounts.

/** How a credit note gives the money back: as credit, by a refund that it links, or outside Stripe. */
export type NewCreditNote = { credit?: number; refundId?: string; outOfBand?: number };
export type NewTransfer = { amount: number; reversed?: number; currency?: string };

export function creditNotesOf(store: Store, invoiceId: string): CreditNoteRecord[] {
  return (store.timelineNaming(invoiceId, "creditNotes")?.ids() ?? []).map((id) => store.billing("creditNotes", id));
}

export class Signals {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** A negative amount uses credit up. The first currency becomes the Customer's default. */
  creditCustomer(customerId: string, amount: number, currency: string): void {
    const customer = this.#store.billing("customers", customerId);
    const credit = { ...customer.credit, [currency]: (customer.credit?.[currency] ?? 0) + amount };
    this.#store.putBilling("customers", { ...customer, credit });
  }

  issueCreditNote(invoiceId: string, { credit = 0, refundId, outOfBand = 0 }: NewCreditNote): void {
    const store = this.#store;
    const { scope, customerId, paymentId } = store.billing("invoices", invoiceId);
    if (!paymentId) throw new Refusal(400, { message: "The stand-in credits only paid invoices." });
    const { currency, captured } = store.payment(paymentId);
    const refund = refundId ? { id: refundId, amount: store.refund(refundId).amount } : undefined;
    const amount = credit + outOfBand + (refund?.amount ?? 0);
    const earlier = creditNotesOf(store, invoiceId).reduce((sum, note) => sum + note.amount, 0);
    if (earlier + amount > captured) throw new Refusal(400, { message: "That is more than can be credited." });
    const stored = { id: store.newId("cn"), scope, created: store.seconds() };
    store.putBilling("creditNotes", { ...stored, invoiceId, amount, currency, credit, outOfBand, refund });
    if (credit > 0) this.creditCustomer(customerId, credit, currency);
  }

  transfer(paymentId: string, { amount, reversed = 0, currency }: NewTransfer): TransferRecord {
    const store = this.#store;
    const payment = store.payment(paymentId);
    const group = payment.transferGroup ?? `group_${payment.id}`;
    if (group !== payment.transferGroup)
      store.commit({ kind: "payment", payment: { ...payment, transferGroup: group } });
    return store.putBilling("transfers", {
      id: store.newId("tr"),
      scope: payment.scope,
      created: store.seconds(),
      amount,
      reversed,
      currency: currency ?? payment.currency,
      group,
      sourceCharge: payment.chargeId,
    });
  }

  warnOfFraud(anyPaymentId: string): void {
    const store = this.#store;
    const { id: paymentId, scope } = store.payment(anyPaymentId);
    store.putBilling("fraudWarnings", { id: store.newId("issfr"), scope, created: store.seconds(), paymentId });
  }

  openReview(anyPaymentId: string): void {
    const store = this.#store;
    const payment = store.payment(anyPaymentId);
    const review = { id: store.newId("prv"), scope: payment.scope, created: store.seconds(), paymentId: payment.id };
    store.putBilling("reviews", { ...review, open: true });
    store.commit({ kind: "payment", payment: { ...payment, reviewId: review.id } });
  }

  closeReview(paymentId: string): void {
    const store = this.#store;
    const payment = store.payment(paymentId);
    store.putBilling("reviews", { ...store.billing("reviews", payment.reviewId ?? ""), open: false });
    if (!store.unconfirmed.closedReviewStaysOnCharge)
      store.commit({ kind: "payment", payment: { ...payment, reviewId: undefined } });
  }
}
