import type { ApiCall, Endpoint } from "./endpoints.ts";
import { recordMoneyMoved } from "./follow-ups.ts";
import { missing } from "./params.ts";
import { type CreditNoteRecord, moneyCameBack, type PaymentRecord } from "./records.ts";
import { noSuch, ok, Refusal, type Reply } from "./replies.ts";
import { creditNoteView } from "./signal-endpoints.ts";
import { creditNotesOf, Signals } from "./signals.ts";

const refusal = (message: string): Refusal => new Refusal(400, { message });

function linkedRefund(
  { store, params }: ApiCall,
  payment: PaymentRecord,
  earlier: CreditNoteRecord[],
): CreditNoteRecord["refund"] {
  const id = params.text("refunds[0][refund]");
  if (id === undefined) return undefined;
  const refund = store.refunds.get(id);
  if (refund?.paymentId !== payment.id) throw noSuch("refund", id, "refunds");
  const amount = params.amount("refunds[0][amount_refunded]") ?? refund.amount;
  if (amount > refund.amount) throw refusal("That is more than the refund's amount.");
  if (moneyCameBack(refund.status) || (refund.status !== "succeeded" && !store.unconfirmed.linksPendingRefund))
    throw refusal(`A refund that is ${refund.status} cannot be linked.`);
  if (earlier.some((note) => note.refund?.id === id) && !store.unconfirmed.linksRefundTwice)
    throw refusal("The refund is already linked to a credit note.");
  return { id, amount };
}

function createCreditNote(call: ApiCall): Reply {
  const { store, scope, params, bank } = call;
  const invoice = store.billing("invoices", params.text("invoice") ?? missing("invoice"), scope, "invoice");
  const amount = params.amount("amount") ?? missing("amount");
  const isEmailed = params.oneOf("email_type", ["credit_note", "none"]) !== "none";
  const metadata = params.metadata();
  if (!invoice.paymentId) throw refusal("The stand-in credits only paid invoices.");
  const payment = store.payment(invoice.paymentId);
  const earlier = creditNotesOf(store, invoice.id);
  const linked = linkedRefund(call, payment, earlier);
  const newRefund = params.integer("refund_amount") ?? 0;
  const credit = params.integer("credit_amount") ?? 0;
  const outOfBand = params.integer("out_of_band_amount") ?? 0;
  if ((linked?.amount ?? 0) + newRefund + credit + outOfBand !== amount)
    throw refusal("The refunds, credit and out of band amount must add up to the credit note's amount.");

  // Refunds lower what can be credited, whether or not a note links them.
  const credited = earlier.reduce((sum, note) => sum + note.amount, 0);
  const linkedEarlier = earlier.reduce((sum, note) => sum + (note.refund?.amount ?? 0), 0);
  const exempt = store.unconfirmed.linkedRefundIsCreditable ? (linked?.amount ?? 0) : 0;
  const unlinked = Math.max(0, store.amountRefunded(payment) - linkedEarlier - exempt);
  if (amount > payment.captured - credited - unlinked) throw refusal("That is more than can be credited.");

  const made = newRefund > 0 ? bank.refund({ paymentId: payment.id, amount: newRefund, metadata: {} }) : undefined;
  const note = store.putBilling("creditNotes", {
    id: store.newId("cn"),
    scope,
    created: store.seconds(),
    invoiceId: invoice.id,
    amount,
    currency: payment.currency,
    credit,
    outOfBand,
    refund: linked ?? (made && { id: made.id, amount: made.amount }),
    isEmailed,
    metadata,
  });
  if (credit > 0) new Signals(store).creditCustomer(invoice.customerId, credit, payment.currency);
  if (made) recordMoneyMoved(store, note, "refund");
  if (credit > 0) recordMoneyMoved(store, note, "credit");
  if (outOfBand > 0) recordMoneyMoved(store, note, "out_of_band");
  return ok(creditNoteView(store, note.id));
}

export const CREDIT_NOTE_ENDPOINTS: Record<string, Endpoint> = {
  "POST /v1/credit_notes": {
    params: [
      ...["invoice", "amount", "refunds", "email_type", "metadata"],
      ...["refund_amount", "credit_amount", "out_of_band_amount"],
    ],
    run: createCreditNote,
  },
};
