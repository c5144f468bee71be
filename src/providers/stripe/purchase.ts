/** What a payment bought, from its Checkout Session, its invoice or its PaymentIntent. */
import type Stripe from "stripe";
import type { Payment } from "../../core/payment/payment.ts";
import { MAX_ITEMS, type Purchase, type PurchasedSubscription } from "../../core/payment/purchase.ts";
import { boundedText } from "../text.ts";
import { nullIfMissing, PAGE_SIZE, read, unreadable } from "./calls.ts";
import { intentItems, invoiceItem, sessionItem } from "./items.ts";
import { idOf } from "./objects.ts";
import type { OptionalReads } from "./optional-reads.ts";
import { readSubscription } from "./subscriptions.ts";

interface Reader {
  api: Stripe["v1"];
  options: Stripe.RequestOptions;
  optional: OptionalReads;
}

type Lines = Pick<Purchase, "items" | "shippingMinor">;

/** One page holds more than is kept. */
const ONE_PAGE = { limit: PAGE_SIZE };

/** An embedded list has only the first few. */
async function linesOf<Line>(
  embedded: Stripe.ApiList<Line> | undefined,
  list: () => Promise<Stripe.Response<Stripe.ApiList<Line>>>,
): Promise<Line[]> {
  return embedded && !embedded.has_more ? embedded.data : (await read("list", list())).data;
}

async function sessionLines({ api, options }: Reader, session: Stripe.Checkout.Session): Promise<Lines> {
  const lines = await linesOf(session.line_items, () =>
    api.checkout.sessions.listLineItems(session.id, ONE_PAGE, options),
  );
  const shipping = session.shipping_cost?.amount_total ?? session.total_details?.amount_shipping;
  return { items: lines.map(sessionItem), shippingMinor: shipping || undefined };
}

async function invoiceLines({ api, options }: Reader, invoice: Stripe.Invoice): Promise<Lines> {
  const lines = await linesOf(invoice.lines, () => api.invoices.listLineItems(invoice.id, ONE_PAGE, options));
  const shipping = invoice.shipping_cost?.amount_total ?? invoice.amount_shipping;
  return { items: lines.map(invoiceItem), shippingMinor: shipping || undefined };
}

async function intentLines({ api, options }: Reader, id: string): Promise<Lines> {
  const expand = ["amount_details.line_items"];
  const { amount_details: details } = await read(
    "payment_intent",
    api.paymentIntents.retrieve(id, { expand }, options),
  );
  if (!details?.line_items) return { items: [] };
  const lines = await linesOf(details.line_items, () =>
    api.paymentIntents.listAmountDetailsLineItems(id, ONE_PAGE, options),
  );
  return { items: intentItems(lines, details), shippingMinor: details.shipping?.amount || undefined };
}

async function subscriptionOf(reader: Reader, id: string, customerId?: string): Promise<PurchasedSubscription> {
  const { api, options, optional } = reader;
  const found = await optional.attempt("Subscriptions", () => readSubscription(reader, id));
  const ownerId = found?.customerId ?? customerId;
  const owner = ownerId
    ? await optional
        .attempt("Customers", () => read("customer", api.customers.retrieve(ownerId, {}, options)))
        .catch(nullIfMissing)
    : null;
  return {
    id,
    status: found?.status ?? "unknown",
    renewsAt: found?.renewsAt ?? undefined,
    endsAt: found?.endsAt ?? undefined,
    customerId: ownerId,
    customerEmail: owner && !owner.deleted ? boundedText(owner.email) : undefined,
  };
}

/** Each is undefined if the payment has none, and null if the key may not look. */
async function findPaperwork({ api, options, optional }: Reader, id: string) {
  const payment = { type: "payment_intent", payment_intent: id } as const;
  const [invoiced, sessions] = await Promise.all([
    optional.attempt("Invoices", () =>
      read("list", api.invoicePayments.list({ payment, expand: ["data.invoice"] }, options)),
    ),
    optional.attempt("Checkout Sessions", () =>
      optional.expanding("Products", "data.line_items", (expand) =>
        read("list", api.checkout.sessions.list({ payment_intent: id, expand }, options)),
      ),
    ),
  ]);
  const named = invoiced?.data[0]?.invoice;
  const invoice = typeof named === "object" && !named.deleted ? named : undefined;
  return { invoice: invoiced && invoice, session: sessions === null ? null : sessions.data[0] };
}

/** Two or three calls, and two more for a subscription. Lines never change, so a later read makes only those two. */
export async function readPurchase(
  reader: Reader,
  { providerPaymentId: id, currency, purchase: known }: Pick<Payment, "providerPaymentId" | "currency" | "purchase">,
): Promise<Purchase> {
  if (known?.subscription && !known.isIncomplete) {
    const { id: subscriptionId, customerId } = known.subscription;
    return { ...known, subscription: await subscriptionOf(reader, subscriptionId, customerId) };
  }
  if (!id.startsWith("pi_")) return { items: [] };
  const { invoice, session } = await findPaperwork(reader, id);
  const subscriptionId = idOf(invoice?.parent?.subscription_details?.subscription);
  const readLines = (): Promise<Lines | null> => {
    // Amounts in another currency would be taken for the payment's own.
    if (session?.currency === currency) return reader.optional.attempt("Products", () => sessionLines(reader, session));
    return invoice?.currency === currency ? invoiceLines(reader, invoice) : intentLines(reader, id);
  };
  const [lines, subscription] = await Promise.all([
    readLines(),
    subscriptionId ? subscriptionOf(reader, subscriptionId, idOf(invoice?.customer) ?? undefined) : undefined,
  ]);
  const { items = [], shippingMinor } = lines ?? {};
  if (![shippingMinor ?? 0, ...items.map((item) => item.totalMinor)].every(Number.isSafeInteger)) throw unreadable();
  return {
    items: items.slice(0, MAX_ITEMS),
    hasMoreItems: items.length > MAX_ITEMS || undefined,
    shippingMinor,
    invoice: invoice ? { id: invoice.id, number: boundedText(invoice.number) } : undefined,
    subscription,
    isInvoiceUnknown: invoice === null || undefined,
    isIncomplete: invoice === null || lines === null || (session === null && !invoice) || undefined,
  };
}
