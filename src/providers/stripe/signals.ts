/**
 * Credit, transfers and signs of fraud around a charge. Only fraud warnings and a Customer's invoice are asked for
 * every time; the rest is read when the charge or the invoice points to it. A key need not have these permissions, so
 * lacking one is reported only where something points to what it hides.
 */
import type Stripe from "stripe";
import { sumMinor } from "../../core/money/money.ts";
import type { Signal, SignalSource } from "../../core/payment/signals.ts";
import { ProviderProblem, RateLimited } from "../provider.ts";
import { PAGE_SIZE, read, unreadable } from "./calls.ts";
import { mayHaveFraudWarning } from "./methods.ts";
import { idOf } from "./objects.ts";
import type { OptionalReads } from "./optional-reads.ts";

export interface SignalReads {
  api: Stripe["v1"];
  options: Stripe.RequestOptions;
  optional: OptionalReads;
}

type Reader = (reads: SignalReads, charge: Stripe.Charge) => Promise<Signal[]>;

const notAllowed = (source: SignalSource): Signal => ({ code: "unread", source, because: "no_permission" });

function ifCutShort(page: Stripe.ApiList<unknown>, source: SignalSource): Signal[] {
  return page.has_more ? [{ code: "unread", source, because: "too_many" }] : [];
}

/** A missing figure must not pass for zero. */
function whole(amount: number): number {
  if (!Number.isSafeInteger(amount)) throw unreadable();
  return amount;
}

/** The part that was paid in cash is among the charge's refunds already. */
function notRefundedOf(note: Stripe.CreditNote): { amountMinor: number } {
  const cashMinor = note.refunds.reduce((sum, refund) => sum + refund.amount_refunded, 0);
  return { amountMinor: note.status === "void" ? 0 : whole(note.post_payment_amount - cashMinor) };
}

async function creditNotesOf({ api, options, optional }: SignalReads, invoice: Stripe.Invoice): Promise<Signal[]> {
  if (whole(invoice.post_payment_credit_notes_amount) === 0) return [];
  const notes = await optional.attempt("Credit Notes", () =>
    read("list", api.creditNotes.list({ invoice: invoice.id, limit: PAGE_SIZE }, options)),
  );
  if (!notes) return [notAllowed("credit_notes")];
  // The invoice's total may be ahead of the list.
  if (notes.data.length === 0) throw unreadable();
  const amountMinor = sumMinor(notes.data.map(notRefundedOf));
  const credited: Signal[] = amountMinor > 0 ? [{ code: "credit_note", amountMinor, currency: invoice.currency }] : [];
  return [...credited, ...ifCutShort(notes, "credit_notes")];
}

const creditNotes: Reader = async (reads, charge) => {
  const intent = typeof charge.payment_intent === "object" ? charge.payment_intent : null;
  // A guest has no invoice.
  if (!intent || !(charge.customer || intent.customer_account)) return [];
  const filter: Stripe.InvoicePaymentListParams = {
    payment: { type: "payment_intent", payment_intent: intent.id },
    limit: PAGE_SIZE,
    expand: ["data.invoice"],
  };
  const paid = await reads.optional.attempt("Invoices", () =>
    read("list", reads.api.invoicePayments.list(filter, reads.options)),
  );
  if (!paid) return [];
  const signals = ifCutShort(paid, "credit_notes");
  for (const { invoice } of paid.data) {
    if (typeof invoice === "string") throw unreadable();
    if (!invoice.deleted) signals.push(...(await creditNotesOf(reads, invoice)));
  }
  return signals;
};

/** Stripe's `balance` is negative for credit, and covers only the Customer's default currency. */
const customerCredit: Reader = async ({ api, options }, { customer, currency }) => {
  if (!customer || typeof customer === "string" || customer.deleted) return [];
  const credits = new Map([[customer.currency ?? currency, -whole(customer.balance)]]);
  if (!credits.has(currency)) {
    const expand = ["invoice_credit_balance"];
    const full = await read("customer", api.customers.retrieve(customer.id, { expand }, options));
    credits.set(currency, full.deleted ? 0 : (full.invoice_credit_balance?.[currency] ?? 0));
  }
  return [...credits]
    .filter(([, amountMinor]) => amountMinor > 0)
    .map(([held, amountMinor]) => ({ code: "customer_credit", amountMinor, currency: held }));
};

const transfers: Reader = async ({ api, options, optional }, charge) => {
  const group = charge.transfer_group;
  if (!group) return [];
  const page = await optional.attempt("Transfers", () =>
    read("list", api.transfers.list({ transfer_group: group, limit: PAGE_SIZE }, options)),
  );
  // Stripe gives a destination charge a group for its own transfer, so that group points to nothing more.
  const isOwnGroup = Boolean(charge.transfer_data) && group === `group_${idOf(charge.payment_intent) ?? charge.id}`;
  if (!page) return isOwnGroup ? [] : [notAllowed("transfers")];

  const standing = new Map<string, number>();
  for (const { id, source_transaction: source, amount, amount_reversed: reversed, currency } of page.data) {
    const isSeparate = id !== idOf(charge.transfer) && (idOf(source) ?? charge.id) === charge.id;
    if (isSeparate && whole(amount - reversed) > 0)
      standing.set(currency, (standing.get(currency) ?? 0) + amount - reversed);
  }
  const found = [...standing].map(
    ([currency, amountMinor]): Signal => ({ code: "separate_transfer", amountMinor, currency }),
  );
  return [...found, ...ifCutShort(page, "transfers")];
};

const fraudWarnings: Reader = async ({ api, options, optional }, charge) => {
  if (!mayHaveFraudWarning(charge)) return [];
  const page = await optional.attempt("Early Fraud Warnings", () =>
    read("list", api.radar.earlyFraudWarnings.list({ charge: charge.id, limit: 1 }, options)),
  );
  return page?.data.length ? [{ code: "fraud_warning" }] : [];
};

const fraudReview: Reader = async ({ api, options, optional }, charge) => {
  const id = idOf(charge.review);
  if (!id) return [];
  const review = await optional.attempt("Reviews", () => read("review", api.reviews.retrieve(id, {}, options)));
  if (!review) return [notAllowed("fraud_review")];
  return review.open === false ? [] : [{ code: "fraud_review" }];
};

const READERS: [SignalSource, Reader][] = [
  ["fraud_warnings", fraudWarnings],
  ["fraud_review", fraudReview],
  ["credit_notes", creditNotes],
  ["customer_credit", customerCredit],
  ["transfers", transfers],
];

/** The charge must come with its PaymentIntent and, if the key may read it, its Customer. */
export async function readSignals(reads: SignalReads, charge: Stripe.Charge): Promise<Signal[]> {
  const signals: Signal[] = [];
  // One at a time, since a Worker's six connections are shared by all the refunds in a batch.
  for (const [source, reader] of READERS) {
    try {
      signals.push(...(await reader(reads, charge)));
    } catch (problem) {
      if (!(problem instanceof ProviderProblem) || problem instanceof RateLimited) throw problem;
      signals.push({ code: "unread", source, because: "failed" });
    }
  }
  return signals;
}
