import type Stripe from "stripe";
import { listObject } from "./objects.ts";
import type { Params } from "./params.ts";
import type { InvoiceRecord, SessionRecord } from "./records.ts";
import { noSuch, ok, type Reply } from "./replies.ts";
import type { Store } from "./store.ts";

// What a payment bought. Its Checkout Session and its invoice show that, and its PaymentIntent only if it has neither.

export type OrderLine = {
  description?: string;
  unitAmount: number;
  quantity?: number;
  discount?: number;
  /** Added to the price. */
  tax?: number;
  /** Part of the price. */
  includedTax?: number;
  /** A subscription's time of service, in milliseconds. */
  period?: { from: number; to: number };
};
/** Only a PaymentIntent has a `tax` or a `discount` for the whole order. */
export type Order = { lines: OrderLine[]; shipping?: number; tax?: number; discount?: number };

const EMBEDDED_LINES = 10;

type Line = { id?: string };

export const embedded = (url: string, lines: Line[]): object =>
  listObject(url, lines.slice(0, EMBEDDED_LINES), lines.length > EMBEDDED_LINES);

export function linesReply({ params, path }: { params: Params; path: string }, lines: Line[]): Reply {
  const after = params.text("starting_after");
  const start = lines.findIndex(({ id }) => id === after) + 1;
  if (after !== undefined && start === 0) throw noSuch("object", after, "starting_after");
  const end = start + (params.integer("limit", 1, 100) ?? 10);
  return ok(listObject(path, lines.slice(start, end), lines.length > end));
}

/** A payment that was given no order bought one thing without a name. */
function orderOf(store: Store, paymentId: string | undefined): Order {
  if (!paymentId) return { lines: [] };
  const { order, amount } = store.payment(paymentId);
  return order ?? { lines: [{ unitAmount: amount }] };
}

export function shippingOf(store: Store, paymentId: string | undefined) {
  const { shipping = 0 } = orderOf(store, paymentId);
  const cost = { amount_subtotal: shipping, amount_tax: 0, amount_total: shipping };
  return { amount: shipping, cost: shipping > 0 ? { ...cost, shipping_rate: null } : null };
}

export function sessionLines(store: Store, { id, paymentId }: SessionRecord): Partial<Stripe.LineItem>[] {
  return orderOf(store, paymentId).lines.map((line, index) => {
    const { description = null, unitAmount, quantity = 1, discount = 0, tax = 0, includedTax = 0 } = line;
    return {
      id: `li_${id.slice(-12)}${index}`,
      object: "item",
      description,
      quantity,
      amount_subtotal: unitAmount * quantity,
      amount_discount: discount,
      amount_tax: tax + includedTax,
      amount_total: unitAmount * quantity - discount + tax,
    };
  });
}

function invoiceTax(amount: number, behavior: "exclusive" | "inclusive"): Stripe.InvoiceLineItem.Tax[] {
  const rest = { tax_rate_details: null, taxability_reason: "standard_rated", taxable_amount: null } as const;
  return amount > 0 ? [{ amount, tax_behavior: behavior, type: "tax_rate_details", ...rest }] : [];
}

export function invoiceLines(store: Store, invoice: InvoiceRecord): Partial<Stripe.InvoiceLineItem>[] {
  const added = (store.timelineNaming(invoice.customerId, "invoiceItems")?.ids() ?? [])
    .map((id) => store.billing("invoiceItems", id))
    .flatMap(({ invoiceId, amount }): OrderLine[] => (invoiceId === invoice.id ? [{ unitAmount: amount }] : []));
  return (added.length > 0 ? added : orderOf(store, invoice.paymentId).lines).map((line, index) => {
    const { description = null, unitAmount, quantity = 1, discount = 0, tax = 0, includedTax = 0, period } = line;
    const discounts = discount > 0 ? [{ amount: discount, discount: "di_standin" }] : [];
    const seconds = (at: number | undefined): number => (at === undefined ? invoice.created : Math.floor(at / 1000));
    return {
      id: `il_${invoice.id.slice(-12)}${index}`,
      object: "line_item",
      description: period ? `${quantity} × ${description} (at ${(unitAmount / 100).toFixed(2)} / month)` : description,
      quantity,
      amount: unitAmount * quantity,
      subtotal: unitAmount * quantity,
      discount_amounts: discounts,
      pretax_credit_amounts: discounts.map((each) => ({ ...each, type: "discount" })),
      taxes: [...invoiceTax(tax, "exclusive"), ...invoiceTax(includedTax, "inclusive")],
      period: { start: seconds(period?.from), end: seconds(period?.to) },
    };
  });
}

function ownOrderOf(store: Store, paymentId: string): Order | undefined {
  const hasPaperwork =
    store.timelineNaming(paymentId, "sessions") ?? store.timelineNaming(paymentId, "invoicePayments");
  return hasPaperwork ? undefined : store.payment(paymentId).order;
}

export function intentLines(store: Store, paymentId: string): Partial<Stripe.PaymentIntentAmountDetailsLineItem>[] {
  return (ownOrderOf(store, paymentId)?.lines ?? []).map((line, index) => ({
    id: `uli_${paymentId.slice(-12)}${index}`,
    object: "payment_intent_amount_details_line_item",
    product_name: line.description ?? "",
    quantity: line.quantity ?? 1,
    unit_cost: line.unitAmount,
    discount_amount: line.discount ?? null,
    tax: line.tax ? { total_tax_amount: line.tax } : null,
  }));
}

export function amountDetails(store: Store, paymentId: string, withLines: boolean): object {
  const order = ownOrderOf(store, paymentId);
  const details: Stripe.PaymentIntent.AmountDetails = {
    tip: {},
    discount_amount: order?.discount,
    tax: order?.tax ? { total_tax_amount: order.tax } : undefined,
    shipping: order?.shipping ? { amount: order.shipping, from_postal_code: null, to_postal_code: null } : undefined,
  };
  const url = `/v1/payment_intents/${paymentId}/amount_details_line_items`;
  return { ...details, ...(order && withLines && { line_items: embedded(url, intentLines(store, paymentId)) }) };
}
