/** The drill's own line to Stripe, which does not pass through the gateway. */
import Stripe from "stripe";
import type { Refund } from "../platform/operations/wire.ts";
import { REFUND_ID_KEY } from "../providers/stripe/objects.ts";
import { CliError } from "./errors.ts";

export interface Expectation {
  amountMinor: number;
  currency: string;
  refund: Refund;
}

const CARD = "pm_card_visa";
/** The last version under which a partial capture makes a Refund of the released part. */
const OLDER_API_VERSION = "2025-02-24.acacia";

type PaymentExtras = Pick<Stripe.PaymentIntentCreateParams, "customer" | "capture_method">;

export class TestAccount {
  readonly #client: Stripe;
  readonly #key: string;

  constructor(key: string, standIn: URL | undefined) {
    const address = standIn && { protocol: "http" as const, host: standIn.hostname, port: standIn.port || 80 };
    const httpClient = Stripe.createFetchHttpClient();
    this.#client = new Stripe(key, { ...address, httpClient, timeout: 30_000, telemetry: false });
    this.#key = key;
  }

  /** Returns the PaymentIntent's id. */
  async pay(
    card: string,
    amount: number,
    currency: string,
    runId: string,
    extras: PaymentExtras = {},
  ): Promise<string> {
    const intent = await this.#client.paymentIntents
      .create({
        amount,
        currency,
        payment_method: card,
        confirm: true,
        capture_method: "automatic",
        // Otherwise Stripe demands a return_url for the payment methods that redirect.
        automatic_payment_methods: { enabled: true, allow_redirects: "never" },
        metadata: { refundgate_drill: runId },
        ...extras,
      })
      .catch((error: unknown) => this.#explain("make a test payment", error));
    const expected = extras.capture_method === "manual" ? "requires_capture" : "succeeded";
    if (intent.status !== expected) throw new CliError(`The test payment ${intent.id} is ${intent.status}.`);
    return intent.id;
  }

  /** Returns the Customer's id. */
  async saveCustomer(email: string, runId: string): Promise<string> {
    const { id } = await this.#client.customers
      .create({
        name: "Sample Customer",
        email,
        payment_method: CARD,
        invoice_settings: { default_payment_method: CARD },
        metadata: { refundgate_drill: runId },
      })
      .catch((error: unknown) => this.#explain("save a test customer", error));
    return id;
  }

  async payInvoice(
    customer: string,
    amount: number,
    currency: string,
  ): Promise<{ paymentId: string; invoiceId: string; number: string }> {
    const { invoices, invoiceItems, invoicePayments } = this.#client;
    try {
      const { id: invoice } = await invoices.create({ customer, currency, auto_advance: false });
      await invoiceItems.create({ customer, invoice, amount, currency, description: "Sample item" });
      await invoices.finalizeInvoice(invoice);
      const { number } = await invoices.pay(invoice);
      const paymentId = (await invoicePayments.list({ invoice })).data[0]?.payment.payment_intent;
      if (number && typeof paymentId === "string") return { paymentId, invoiceId: invoice, number };
      throw new CliError(`The test invoice ${invoice} has no number or no payment.`);
    } catch (error) {
      this.#explain("pay a test invoice", error);
    }
  }

  async captureInOlderStyle(paymentId: string, amount: number): Promise<void> {
    await this.#client.paymentIntents
      .capture(paymentId, { amount_to_capture: amount }, { apiVersion: OLDER_API_VERSION })
      .catch((error: unknown) => this.#explain("capture part of a test payment", error));
  }

  /** Throws unless the payment has exactly this one refund. Returns Stripe's id for it. */
  async confirm(paymentId: string, { amountMinor, currency, refund }: Expectation): Promise<string> {
    const { data } = await this.#client.refunds
      .list({ payment_intent: paymentId, limit: 100 })
      .catch((error: unknown) => this.#explain("list the refunds", error));
    const [record, another] = data;
    if (!record || another) {
      throw new CliError(`Stripe has ${data.length} refunds of ${paymentId}, not 1. Refundgate says ${refund.status}.`);
    }
    const fields = [
      ["amount", record.amount, amountMinor],
      ["currency", record.currency, currency],
      [`metadata.${REFUND_ID_KEY}`, record.metadata?.[REFUND_ID_KEY], refund.id],
      ["id", record.id, refund.providerRefundId],
      ["status", record.status, refund.status],
    ];
    const differences = fields
      .filter(([, found, expected]) => found !== expected)
      .map(([name, found, expected]) => `its ${name} is ${found ?? "missing"}, not ${expected ?? "missing"}`);
    if (differences.length === 0) return record.id;
    throw new CliError(`Stripe's ${record.id} disagrees with ${refund.id}: ${differences.join("; ")}.`);
  }

  /** `action` continues "Could not", should Stripe refuse one of the calls. */
  attempt<Result>(action: string, calls: (api: Stripe["v1"]) => Promise<Result>): Promise<Result> {
    return calls(this.#client.v1).catch((error: unknown) => this.#explain(action, error));
  }

  #explain(action: string, error: unknown): never {
    if (!(error instanceof Stripe.errors.StripeError)) throw error;
    const reason = error.statusCode === 401 ? "STRIPE_TEST_KEY was refused." : error.message;
    const advice = error.code === "amount_too_small" ? " Raise --amount." : "";
    throw new CliError(`Could not ${action} at Stripe: ${reason.replaceAll(this.#key, "STRIPE_TEST_KEY")}${advice}`);
  }
}
