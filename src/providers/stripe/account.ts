import type Stripe from "stripe";
import type { Labels, Payment, PaymentSnapshot, ProviderRefund } from "../../core/payment/payment.ts";
import type { Purchase } from "../../core/payment/purchase.ts";
import type { Connection } from "../../core/policy/policy.ts";
import type { SendResult } from "../../core/refund/machine/types.ts";
import type { Refund } from "../../core/refund/refund.ts";
import { SECOND_MS } from "../../core/time/calendar.ts";
import type { CreditNote, NewCreditNote, ProviderSubscription, WriteResult } from "../follow-ups.ts";
import {
  type Labelled,
  type Listed,
  type ListRange,
  type Provider,
  type ProviderEvent,
  ProviderProblem,
  type Wanted,
} from "../provider.ts";
import { cursorAfter, isGenuine, nullIfMissing, PAGE_SIZE, pageParameters, read, unreadable } from "./calls.ts";
import { findCreditNote, issueCreditNote } from "./credit-notes.ts";
import { resultOfError } from "./errors.ts";
import { EVENT_TYPES } from "./event-types.ts";
import { findMissingPermissions, readAccountId, verifyAccount } from "./key-checks.ts";
import { StripeLabels } from "./labels.ts";
import { connectParameters } from "./marketplace.ts";
import { REFUND_ID_KEY, toProviderRefund } from "./objects.ts";
import { OptionalReads } from "./optional-reads.ts";
import { readPurchase } from "./purchase.ts";
import { findRelease } from "./release.ts";
import { readSignals } from "./signals.ts";
import { toSnapshot, toUnpaidSnapshot } from "./snapshot.ts";
import { cancelAtPeriodEnd, cancelNow, readSubscription } from "./subscriptions.ts";
import { providerEventOf } from "./webhooks.ts";
import type { Access } from "./writes.ts";

const MAX_REFUND_PAGES = 50;

class TooManyRefunds extends ProviderProblem {}

function reasonFor(reason: Refund["submitted"]["reason"]): Stripe.RefundCreateParams["reason"] {
  if (reason === null) return undefined;
  return reason === "duplicate" ? reason : "requested_by_customer";
}

export class StripeAccount implements Provider {
  readonly #api: Stripe["v1"];
  readonly #connection: Connection;
  readonly #options: Stripe.RequestOptions;
  readonly #optional: OptionalReads;
  readonly #labels: StripeLabels;

  constructor(client: Stripe, connection: Connection) {
    this.#api = client.v1;
    this.#connection = connection;
    this.#options = connection.platformAccountId === null ? {} : { stripeAccount: connection.accountId };
    this.#optional = new OptionalReads(connection.missingPermissions);
    this.#labels = new StripeLabels(this.#api, this.#options, this.#optional, connection.orderIdKey);
  }

  readonly #ownAccount = (): Promise<{ id: string }> => read("account", this.#api.accounts.retrieveCurrent());

  readAccountId(): Promise<string> {
    return readAccountId(this.#connection.secretName, this.#ownAccount);
  }

  verifyAccount(): Promise<void> {
    return verifyAccount(this.#connection, {
      ownAccount: this.#ownAccount,
      connectedCharges: () => read("list", this.#api.charges.list({ limit: 1 }, this.#options)),
    });
  }

  findMissingPermissions(): Promise<string[]> {
    return findMissingPermissions(this.#api, this.#options);
  }

  async readPayment(name: string, wanted: Wanted = {}): Promise<PaymentSnapshot | null> {
    const id = await this.#labels.paymentNamedBy(name);
    const snapshot = id === null ? null : await this.#readCharge(id, wanted);
    if (!snapshot || !wanted.labels || snapshot.capturedMinor === 0) return snapshot;
    return { ...snapshot, labels: (await this.readLabels(snapshot.providerPaymentId)) ?? undefined };
  }

  async listPayments(range: ListRange): Promise<Listed<PaymentSnapshot>> {
    const page = await this.#optional.expanding("Customers", "data.customer", (customer) => {
      const expand = ["data.refunds", "data.payment_intent", ...customer];
      return read("list", this.#api.charges.list({ ...pageParameters(range), expand }, this.#options));
    });
    const items: PaymentSnapshot[] = [];
    const tooLong: string[] = [];
    for (const charge of page.data) {
      try {
        items.push(await this.#complete(charge));
      } catch (error) {
        if (!(error instanceof TooManyRefunds)) throw error;
        tooLong.push(charge.id);
      }
    }
    return { items, unreadable: tooLong, cursor: cursorAfter(page) };
  }

  readPurchase(payment: Pick<Payment, "providerPaymentId" | "currency" | "purchase">): Promise<Purchase> {
    return readPurchase({ ...this.#access, optional: this.#optional }, payment);
  }

  readLabels(providerPaymentId: string): Promise<Labels | null> {
    return this.#labels.ofPayment(providerPaymentId);
  }

  listLabels(range: ListRange): Promise<Listed<Labelled>> {
    return this.#labels.list(range);
  }

  async listProviderEvents(range: ListRange): Promise<Listed<ProviderEvent>> {
    const page = await read(
      "list",
      this.#api.events.list({ ...pageParameters(range), types: EVENT_TYPES }, this.#options),
    );
    // A new payment is in the list of charges, which needs no read for each. A bank debit succeeds days after it began.
    const isListed = (event: Stripe.Event): boolean =>
      event.type === "charge.succeeded" && event.data.object.created * SECOND_MS >= range.from;
    return {
      items: page.data.flatMap((event) => (isListed(event) ? [] : (providerEventOf(event) ?? []))),
      cursor: cursorAfter(page),
    };
  }

  async lookUp(_refund: Pick<Refund, "id">, providerRefundId: string): Promise<ProviderRefund | null> {
    const found = await read("refund", this.#api.refunds.retrieve(providerRefundId, {}, this.#options)).catch(
      nullIfMissing,
    );
    return found && toProviderRefund(found);
  }

  async send(refund: Refund, { chargeId }: Pick<Payment, "chargeId">): Promise<SendResult> {
    // Built from the stored terms alone, so that a replay has the very same parameters.
    const parameters: Stripe.RefundCreateParams = {
      charge: chargeId,
      amount: refund.amountMinor,
      reason: reasonFor(refund.submitted.reason),
      metadata: { [REFUND_ID_KEY]: refund.id },
      ...connectParameters(refund.transferTerms),
      instructions_email: refund.sending.instructionsEmail,
    };
    let made: Stripe.Response<Stripe.Refund>;
    try {
      made = await this.#api.refunds.create(parameters, { ...this.#options, idempotencyKey: refund.id });
    } catch (error) {
      return resultOfError(error);
    }
    const answer = { httpStatus: made.lastResponse?.statusCode, requestId: made.lastResponse?.requestId };
    if (!isGenuine(made, "refund") || typeof made.id !== "string" || made.amount !== refund.amountMinor) {
      return {
        outcome: "unknown",
        answer: { ...answer, message: "Stripe's answer was not the refund that was asked for." },
      };
    }
    const saved = toProviderRefund(made);
    if (made.lastResponse.headers["idempotent-replayed"] !== "true")
      return { outcome: "created", refund: saved, answer };

    // A replayed answer is the saved one, so its status may be out of date.
    const current = await this.lookUp(refund, made.id).catch(() => null);
    return { outcome: "created", refund: current ?? { ...saved, state: "pending", status: "unconfirmed" }, answer };
  }

  readSubscription(id: string): Promise<ProviderSubscription | null> {
    return readSubscription(this.#access, id);
  }

  cancelSubscription(id: string, when: "now" | "at_period_end", idempotencyKey: string): Promise<WriteResult> {
    return when === "now" ? cancelNow(this.#access, id) : cancelAtPeriodEnd(this.#access, id, idempotencyKey);
  }

  findCreditNote(invoiceId: string, providerRefundId: string): Promise<CreditNote | null> {
    return findCreditNote(this.#access, invoiceId, providerRefundId);
  }

  issueCreditNote(note: NewCreditNote): Promise<WriteResult<{ creditNote: CreditNote }>> {
    return issueCreditNote(this.#access, note);
  }

  get #access(): Access {
    return { api: this.#api, options: this.#options };
  }

  async #readCharge(id: string, wanted: Wanted): Promise<PaymentSnapshot | null> {
    const withCustomer = <Result>(path: string, call: (expand: string[]) => Promise<Result>): Promise<Result | null> =>
      (wanted.customer || wanted.signals ? this.#optional.expanding("Customers", path, call) : call([])).catch(
        nullIfMissing,
      );
    if (id.startsWith("pi_")) {
      const intent = await withCustomer("latest_charge.customer", (customer) => {
        const expand = ["latest_charge.refunds", ...customer];
        return read("payment_intent", this.#api.paymentIntents.retrieve(id, { expand }, this.#options));
      });
      if (!intent) return null;
      const charge = intent.latest_charge as Stripe.Charge | null;
      return charge ? this.#withSignals({ ...charge, payment_intent: intent }, wanted) : toUnpaidSnapshot(intent);
    }
    const charge = await withCustomer("customer", (customer) => {
      const expand = ["refunds", "payment_intent", ...customer];
      return read("charge", this.#api.charges.retrieve(id, { expand }, this.#options));
    });
    return charge && this.#withSignals(charge, wanted);
  }

  async #withSignals(charge: Stripe.Charge, wanted: Wanted): Promise<PaymentSnapshot> {
    const snapshot = await this.#complete(charge);
    if (!wanted.signals) return snapshot;
    const signals = await readSignals({ api: this.#api, options: this.#options, optional: this.#optional }, charge);
    const hasFailed = signals.some((signal) => signal.code === "unread" && signal.because === "failed");
    return { ...snapshot, signals, isIncomplete: hasFailed || snapshot.isIncomplete };
  }

  async #complete(charge: Stripe.Charge): Promise<PaymentSnapshot> {
    const { mode, orderIdKey } = this.#connection;
    if (charge.livemode !== (mode === "live"))
      throw new ProviderProblem({ code: "wrong_mode", provider: "Stripe", expectedMode: mode });
    if (![charge.amount_captured, charge.amount_refunded].every(Number.isSafeInteger)) throw unreadable();
    const refunds =
      charge.refunds && !charge.refunds.has_more ? charge.refunds.data : await this.#allRefunds(charge.id);
    const disputes = charge.disputed
      ? await read("list", this.#api.disputes.list({ charge: charge.id, limit: PAGE_SIZE }, this.#options))
      : null;
    const release = await findRelease(charge, refunds, () => this.#captureOf(charge.id));
    return toSnapshot({ charge, refunds, disputes: disputes?.data ?? [], release }, orderIdKey);
  }

  /** Asked for apart from the charge, since a key need not have the permission. */
  async #captureOf(chargeId: string): Promise<Stripe.BalanceTransaction | null> {
    const charge = await this.#optional.attempt("Balance", () =>
      read("charge", this.#api.charges.retrieve(chargeId, { expand: ["balance_transaction"] }, this.#options)),
    );
    return typeof charge?.balance_transaction === "object" ? charge.balance_transaction : null;
  }

  async #allRefunds(chargeId: string): Promise<Stripe.Refund[]> {
    const refunds: Stripe.Refund[] = [];
    for (let pages = 0; pages < MAX_REFUND_PAGES; pages++) {
      const parameters = { charge: chargeId, limit: PAGE_SIZE, starting_after: refunds.at(-1)?.id };
      const page = await read("list", this.#api.refunds.list(parameters, this.#options));
      refunds.push(...page.data);
      if (!page.has_more) return refunds;
    }
    throw new TooManyRefunds({ code: "too_many_refunds", most: MAX_REFUND_PAGES * PAGE_SIZE });
  }
}
