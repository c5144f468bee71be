import type Stripe from "stripe";
import type { CreditNote, NewCreditNote, WriteResult } from "../follow-ups.ts";
import { PAGE_SIZE, read, unreadable } from "./calls.ts";
import { idOf, REFUND_ID_KEY } from "./objects.ts";
import { type Access, write } from "./writes.ts";

const MAX_PAGES = 10;

const links = (note: Stripe.CreditNote, providerRefundId: string): boolean =>
  note.status !== "void" && note.refunds.some(({ refund }) => idOf(refund) === providerRefundId);

/** Stripe cannot list by refund. A list that is not read to its end never counts as having none. */
export async function findCreditNote(
  { api, options }: Access,
  invoice: string,
  providerRefundId: string,
): Promise<CreditNote | null> {
  let after: string | undefined;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = await read(
      "list",
      api.creditNotes.list({ invoice, limit: PAGE_SIZE, starting_after: after }, options),
    );
    if (!page.data.every((note) => Array.isArray(note.refunds))) break;
    const found = page.data.find((note) => links(note, providerRefundId));
    if (found) return { id: found.id, number: found.number };
    if (!page.has_more) return null;
    after = page.data.at(-1)?.id;
  }
  throw unreadable();
}

export function issueCreditNote(
  { api, options }: Access,
  { invoiceId, providerRefundId, amountMinor, refundId, emailsCustomer }: NewCreditNote,
): Promise<WriteResult<{ creditNote: CreditNote }>> {
  // `refund_amount` would make a second refund, and `credit_amount` would give credit as well.
  const parameters: Stripe.CreditNoteCreateParams = {
    invoice: invoiceId,
    amount: amountMinor,
    refunds: [{ refund: providerRefundId, amount_refunded: amountMinor }],
    email_type: emailsCustomer ? "credit_note" : "none",
    metadata: { [REFUND_ID_KEY]: refundId },
  };
  return write(
    "credit_note",
    () => api.creditNotes.create(parameters, { ...options, idempotencyKey: `${refundId}:credit_note` }),
    (note) => (links(note, providerRefundId) ? { creditNote: { id: note.id, number: note.number } } : null),
  );
}
