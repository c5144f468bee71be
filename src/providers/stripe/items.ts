/** The lines of Checkout Sessions, invoices and PaymentIntents, each with what was paid for it. */
import type Stripe from "stripe";
import { type Item, type ItemsSummary, summaryOf } from "../../core/payment/purchase.ts";
import { SECOND_MS } from "../../core/time/calendar.ts";
import { boundedText } from "../text.ts";

/** Stripe words a subscription's line as "2 × Pro plan (at $19.00 / month)". */
const PLAN_LINE = /^\d+ × (.+) \(at [^()]+\)$/;

const sumOf = (parts: { amount: number }[] = []): number => parts.reduce((sum, { amount }) => sum + amount, 0);

export function sessionItem(line: Stripe.LineItem): Item {
  return {
    description: boundedText(line.description) ?? "",
    quantity: line.quantity ?? undefined,
    totalMinor: line.amount_total,
  };
}

export function invoiceItem(line: Stripe.InvoiceLineItem): Item {
  const { start, end } = line.period;
  // The discounts are among these too, and must not count twice.
  const credits = line.pretax_credit_amounts?.filter(({ type }) => type !== "discount");
  const addedTaxes = line.taxes?.filter((tax) => tax.tax_behavior === "exclusive");
  const quantity = line.quantity_decimal ?? line.quantity;
  return {
    description: boundedText(line.description)?.replace(PLAN_LINE, "$1") ?? "",
    quantity: quantity === null ? undefined : Number(String(quantity)),
    totalMinor: line.amount - sumOf(line.discount_amounts ?? []) - sumOf(credits) + sumOf(addedTaxes),
    // A one-off line's period is a single instant.
    period: end > start ? { from: start * SECOND_MS, to: end * SECOND_MS } : undefined,
  };
}

/** Stripe does not say how an order's own tax or discount falls on several lines, so each is then a line itself. */
export function intentItems(
  lines: Stripe.PaymentIntentAmountDetailsLineItem[],
  { discount_amount: discount = 0, tax, tip }: Stripe.PaymentIntent.AmountDetails,
): Item[] {
  const items = lines.map((line) => ({
    description: boundedText(line.product_name) ?? "",
    quantity: line.quantity,
    totalMinor: line.unit_cost * line.quantity - (line.discount_amount ?? 0) + (line.tax?.total_tax_amount ?? 0),
  }));
  const [first, second] = items;
  if (!first) return [];
  const taxMinor = tax?.total_tax_amount ?? 0;
  const overall = [
    { description: "Discount on the whole order", totalMinor: -discount },
    { description: "Tax on the whole order", totalMinor: taxMinor },
  ];
  const goods = second ? items : [{ ...first, totalMinor: first.totalMinor - discount + taxMinor }];
  const extras = [...(second ? overall : []), { description: "Tip", totalMinor: tip?.amount ?? 0 }];
  return [...goods, ...extras.filter(({ totalMinor }) => totalMinor !== 0)];
}

/** From the first lines, which come with the invoice or the Session at no further call. */
export function summaryOfLines<Line>(
  lines: Stripe.ApiList<Line> | undefined,
  toItem: (line: Line) => Item,
): ItemsSummary | undefined {
  return summaryOf(lines?.data.map(toItem) ?? []);
}
