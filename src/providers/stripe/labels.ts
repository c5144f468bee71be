/** Invoices and Checkout Sessions name an order, and Stripe copies none of that to the charge. */

import type Stripe from "stripe";
import type { Labels } from "../../core/payment/payment.ts";
import { DAY_MS } from "../../core/time/calendar.ts";
import { mergeLabels } from "../labels.ts";
import { type Labelled, type Listed, type ListRange, ProviderProblem } from "../provider.ts";
import { boundedList, boundedText } from "../text.ts";
import { cursorAfter, nullIfMissing, pageParameters, read } from "./calls.ts";
import { invoiceItem, sessionItem, summaryOfLines } from "./items.ts";
import { idOf } from "./objects.ts";
import type { OptionalPermission, OptionalReads } from "./optional-reads.ts";

/** How long before its charge each is looked for. An invoice can wait for its due date; a Session lasts a day. */
const INVOICE_LEAD_MS = 120 * DAY_MS;
const SESSION_LEAD_MS = 2 * DAY_MS;
const AT_SESSIONS = "sessions:";

type Session = Stripe.Checkout.Session;

function expanded(invoice: Stripe.InvoicePayment["invoice"] | null): Stripe.Invoice | null {
  return typeof invoice === "object" && !invoice?.deleted ? invoice : null;
}

function paidBy({ status, payment }: Stripe.InvoicePayment): string[] {
  const id = idOf(payment.payment_intent ?? payment.charge);
  return status === "paid" && id ? [id] : [];
}

/** A subscription's Session has no PaymentIntent, and reaches its payment through its invoice. */
function paymentsOf({ payment_intent: intent, invoice }: Session): string[] {
  const id = idOf(intent);
  return id ? [id] : (expanded(invoice)?.payments?.data.flatMap(paidBy) ?? []);
}

function invoiceLabels({ invoice }: Stripe.InvoicePayment): Labels {
  const invoiceNumber = boundedText(expanded(invoice)?.number);
  const summary = summaryOfLines(expanded(invoice)?.lines, invoiceItem);
  return { invoiceNumber, summary, references: boundedList([idOf(invoice), invoiceNumber]) };
}

function refused(permission: OptionalPermission): never {
  // The connection itself works, so this must not mark it.
  throw new ProviderProblem({ code: "cannot_follow_id", permission, paymentIdPrefix: "pi_" });
}

export class StripeLabels {
  readonly #api: Stripe["v1"];
  readonly #options: Stripe.RequestOptions;
  readonly #optional: OptionalReads;
  readonly #orderIdKey: string;

  constructor(api: Stripe["v1"], options: Stripe.RequestOptions, optional: OptionalReads, orderIdKey: string) {
    this.#api = api;
    this.#options = options;
    this.#optional = optional;
    this.#orderIdKey = orderIdKey;
  }

  /** Two calls, or three for a subscription's first payment. Null if the key may make none. */
  async ofPayment(id: string): Promise<Labels | null> {
    if (!id.startsWith("pi_")) return { references: [] };
    const [invoiced, direct] = await Promise.all([
      this.#invoicePayments({ payment: { type: "payment_intent", payment_intent: id } }),
      this.#sessions({ payment_intent: id }),
    ]);
    if (!invoiced && !direct) return null;
    const session = direct?.data[0] ?? (await this.#sessionThatBegan(expanded(invoiced?.data[0]?.invoice ?? null)));
    const found = [...(invoiced?.data.map(invoiceLabels) ?? []), ...(session ? [this.#sessionLabels(session)] : [])];
    return found.reduce(mergeLabels, { references: [] });
  }

  /** The invoices, and then the Sessions, of the payments made in the range. */
  async list({ from, to, cursor }: ListRange): Promise<Listed<Labelled>> {
    if (!cursor?.startsWith(AT_SESSIONS)) {
      const range = { from: Math.max(0, from - INVOICE_LEAD_MS), to, cursor };
      const page = await this.#invoicePayments({ ...pageParameters(range), status: "paid" });
      const items = page?.data.flatMap((paid) =>
        paidBy(paid).map((providerPaymentId) => ({ providerPaymentId, labels: invoiceLabels(paid) })),
      );
      return { items: items ?? [], cursor: (page && cursorAfter(page)) ?? AT_SESSIONS };
    }
    const range = { from: Math.max(0, from - SESSION_LEAD_MS), to, cursor: cursor.slice(AT_SESSIONS.length) || null };
    const page = await this.#withInvoice("data.invoice.payments", (expand) =>
      this.#listSessions({ ...pageParameters(range), status: "complete" }, expand),
    );
    const items = page?.data.flatMap((session) =>
      paymentsOf(session).map((providerPaymentId) => ({ providerPaymentId, labels: this.#sessionLabels(session) })),
    );
    const next = page && cursorAfter(page);
    return { items: items ?? [], cursor: next && AT_SESSIONS + next };
  }

  /** The payment of a Session or an invoice, or null if it has none. Any other id is a payment's already. */
  async paymentNamedBy(id: string): Promise<string | null> {
    if (id.startsWith("in_")) return this.#paymentOfInvoice(id);
    if (!id.startsWith("cs_")) return id;
    const session = await this.#optional
      .attempt("Checkout Sessions", () =>
        read("checkout.session", this.#api.checkout.sessions.retrieve(id, {}, this.#options)),
      )
      .then((found) => found ?? refused("Checkout Sessions"))
      .catch(nullIfMissing);
    const invoiceId = idOf(session?.invoice);
    return idOf(session?.payment_intent) ?? (invoiceId && this.#paymentOfInvoice(invoiceId));
  }

  async #paymentOfInvoice(invoice: string): Promise<string | null> {
    const page = await this.#invoicePayments({ invoice, status: "paid" })
      .then((found) => found ?? refused("Invoices"))
      .catch(nullIfMissing);
    const [only = null, another] = page?.data.flatMap(paidBy) ?? [];
    if (another) throw new ProviderProblem({ code: "paid_in_parts", paymentIdPrefix: "pi_" });
    return only;
  }

  async #sessionThatBegan(invoice: Stripe.Invoice | null): Promise<Session | undefined> {
    const subscription = idOf(invoice?.parent?.subscription_details?.subscription);
    if (invoice?.billing_reason !== "subscription_create" || !subscription) return undefined;
    return (await this.#sessions({ subscription }))?.data[0];
  }

  #sessionLabels({ id, metadata, mode, line_items: lines, client_reference_id: reference }: Session): Labels {
    const orderIds = boundedList([metadata?.[this.#orderIdKey], reference]);
    // A subscription's invoice also names the period.
    const summary = mode === "subscription" ? undefined : summaryOfLines(lines, sessionItem);
    return { orderId: orderIds[0], summary, references: boundedList([id, ...orderIds]) };
  }

  #invoicePayments(filter: Stripe.InvoicePaymentListParams): Promise<Stripe.ApiList<Stripe.InvoicePayment> | null> {
    return this.#optional.attempt("Invoices", () =>
      read("list", this.#api.invoicePayments.list({ ...filter, expand: ["data.invoice"] }, this.#options)),
    );
  }

  #sessions(filter: Stripe.Checkout.SessionListParams): Promise<Stripe.ApiList<Session> | null> {
    return this.#optional.attempt("Checkout Sessions", () => this.#listSessions(filter));
  }

  /** Lines hold prices, which a key may not be allowed to read. */
  #listSessions(filter: Stripe.Checkout.SessionListParams, expand: string[] = []): Promise<Stripe.ApiList<Session>> {
    return this.#optional.expanding("Products", "data.line_items", (lines) =>
      read("list", this.#api.checkout.sessions.list({ ...filter, expand: [...expand, ...lines] }, this.#options)),
    );
  }

  #withInvoice<Result>(path: string, readSessions: (expand: string[]) => Promise<Result>): Promise<Result | null> {
    return this.#optional.attempt("Checkout Sessions", () => this.#optional.expanding("Invoices", path, readSessions));
  }
}
