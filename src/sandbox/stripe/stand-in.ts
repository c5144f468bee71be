import type { Call } from "../calls.ts";
import { type CallCounts, type ReadFailure, StripeApi } from "./api.ts";
import { Bank, type NewPayment } from "./bank.ts";
import { addPaperwork, addSession, isInvoiced, type NewCustomer, type NewSession, type Paperwork } from "./billing.ts";
import { control } from "./control.ts";
import { type Outcome, type StripeFault, scriptFaults } from "./faults.ts";
import { type FollowUpFault, scriptFollowUpFaults } from "./follow-up-faults.ts";
import { FollowUps } from "./follow-ups.ts";
import { readRequest, toResponse, unlessAborted } from "./http.ts";
import { type KeyOptions, Keys } from "./keys.ts";
import { type RefundObject, refundObject } from "./objects.ts";
import type { RefundRecord, RefundStatus } from "./records.ts";
import { ConnectionDropped, replyTo } from "./replies.ts";
import { Signals } from "./signals.ts";
import { type Lags, Store, type StoreOptions } from "./store.ts";
import type { Unconfirmed } from "./unconfirmed.ts";
import { type Deliver, type WebhookMode, Webhooks } from "./webhooks.ts";

export { STRIPE_FAULTS, type StripeFault } from "./faults.ts";
export type { JournalEntry, RefundStatus } from "./records.ts";
export { ConnectionDropped, type RefundObject, type WebhookMode };

export type PaymentIds = {
  paymentIntentId: string;
  chargeId: string;
  customerId?: string;
  invoiceId?: string;
  sessionId?: string;
  subscriptionId?: string;
};

/** A stateful stand-in for the part of Stripe's API that concerns refunds. It uses web APIs only. */
export class StripeStandIn {
  /** Real time that each API reply takes. */
  latencyMs = 0;
  /** Calls allowed to each endpoint of an account in one second. Once it is set, the account's limit in all applies too. */
  ratePerSecond: number | undefined;
  /** The latest API calls, oldest first. */
  readonly calls: Call[];
  /** All API calls: `total`, and by route, such as `GET /v1/refunds/:id`. */
  readonly counts: CallCounts;

  readonly #keys = new Keys();
  readonly #store: Store;
  readonly #bank: Bank;
  readonly #webhooks: Webhooks;
  readonly #api: StripeApi;

  constructor(options: StoreOptions & { deliver?: Deliver } = {}) {
    this.#store = new Store(options);
    this.#webhooks = new Webhooks(this.#keys, this.#store.now, options.deliver);
    this.#bank = new Bank(this.#store, (event) => this.#webhooks.enqueue(event));
    this.#api = new StripeApi(this.#keys, this.#store, this.#bank, this.#webhooks, this);
    this.calls = this.#api.calls;
    this.counts = this.#api.counts;
  }

  /** How long a timed change, such as a pending refund succeeding, takes. */
  get laterMs(): number {
    return this.#bank.laterMs;
  }
  set laterMs(milliseconds: number) {
    this.#bank.laterMs = milliseconds;
  }

  /** Set a member to make one part of Stripe's answers trail the others. */
  get lags(): Lags {
    return this.#store.lags;
  }

  /** Set a member to have Stripe behave the other way. */
  get unconfirmed(): Unconfirmed {
    return this.#store.unconfirmed;
  }

  /** Credit, transfers, fraud warnings and reviews. */
  get signals(): Signals {
    return new Signals(this.#store);
  }

  /** Subscriptions and credit notes. */
  get followUps(): FollowUps {
    return new FollowUps(this.#store);
  }

  get webhookMode(): WebhookMode {
    return this.#webhooks.mode;
  }
  set webhookMode(mode: WebhookMode) {
    this.#webhooks.mode = mode;
  }

  addKey(key: string, accountId: string, options?: KeyOptions): void {
    this.#keys.add(key, accountId, options);
  }

  revokeKey(key: string): void {
    this.#keys.revoke(key);
  }

  addConnectedAccount(platformId: string, accountId: string): void {
    this.#keys.connect(platformId, accountId);
  }

  addWebhook({ key, ...endpoint }: { key: string; url: string; secret: string; eventTypes?: string[] }): void {
    this.#webhooks.registered.push({ scope: this.#keys.caller(key).scope, ...endpoint });
  }

  /** Rejects with ConnectionDropped when the request or its reply is lost. */
  readonly fetch = async (input: string | URL | Request, init?: RequestInit): Promise<Response> => {
    const request = await readRequest(input, init);
    request.signal?.throwIfAborted();
    this.#bank.applyDueChanges();
    const answer = request.path.startsWith("/_sandbox/")
      ? control(request, this.#store, this.#webhooks).catch(replyTo)
      : this.#api.serve(request);
    const outcome = await unlessAborted<Outcome>(answer, request.signal);
    if (outcome === "dropped") throw new ConnectionDropped("The connection was dropped.");
    return toResponse(outcome, `req_${this.counts.total}`);
  };

  /** Applies the timed changes that are due and delivers queued webhooks. */
  async tick(): Promise<void> {
    this.#bank.applyDueChanges();
    await this.#webhooks.flush();
  }

  /** An invoice, or a Checkout in subscription mode, gets a nameless Customer unless one is given. */
  createPayment(key: string, input: NewPayment & Paperwork & { account?: string }): PaymentIds {
    const renewed =
      typeof input.subscription === "string" ? this.followUps.subscription(input.subscription) : undefined;
    const customer = input.customer ?? renewed?.customerId ?? (isInvoiced(input) ? {} : undefined);
    const payment = this.#bank.pay(this.#keys.caller(key, input.account).scope, { ...input, customer });
    const ids = { paymentIntentId: payment.id, chargeId: payment.chargeId, customerId: payment.customer?.id };
    return { ...ids, ...addPaperwork(this.#store, payment, input) };
  }

  countPayments(key: string): number {
    return this.#store.timeline(this.#keys.caller(key).scope, "charges")?.ids().length ?? 0;
  }

  /** A Checkout Session that nobody paid. */
  abandonCheckout(key: string, session: NewSession = {}): string {
    return addSession(this.#store, this.#keys.caller(key).scope, session, { at: this.#store.seconds() }).id;
  }

  changeCustomer(customerId: string, change: NewCustomer): void {
    this.#store.putBilling("customers", { ...this.#store.billing("customers", customerId), ...change });
  }

  /** The bank's word on a refund, which comes days later, with `refund.updated`. */
  reportFromBank(refundId: string, atBank: RefundRecord["atBank"]): void {
    this.#bank.applyDueChanges();
    this.#bank.update({ ...this.#store.refund(refundId), atBank });
  }

  /** Captures a hold, which is a payment made with `captured: 0`. */
  capture(paymentId: string, amount?: number): void {
    this.#bank.capture(this.#store.payment(paymentId), amount);
  }

  /** Multicapture: captures some more of a hold, and leaves the rest on hold. */
  capturePart(paymentId: string, amount: number): void {
    this.#bank.capturePart(this.#store.payment(paymentId), amount);
  }

  cancelHold(paymentId: string, why: "requested" | "expired" = "requested"): void {
    this.#bank.cancel(this.#store.payment(paymentId), why);
  }

  /** Replaces the payment's script. Each refund POST uses up one fault, even when it is a replay. */
  scriptFaults(paymentId: string, faults: readonly StripeFault[]): void {
    scriptFaults(this.#store, paymentId, faults);
  }

  /** Replaces the script of a subscription's cancellations, or of an invoice's new credit notes. */
  scriptFollowUpFaults(subscriptionOrInvoiceId: string, faults: readonly FollowUpFault[]): void {
    scriptFollowUpFaults(this.#store, subscriptionOrInvoiceId, faults);
  }

  failNextReads(count: number, kind: ReadFailure): void {
    this.#api.failNextReads(count, kind);
  }

  /** A refund made in the Dashboard. Throws when Stripe would refuse it. */
  refundOutside(paymentId: string, amount: number): RefundObject {
    this.#bank.applyDueChanges();
    return this.#show(this.#bank.refund({ paymentId, amount, metadata: {} }));
  }

  setRefundStatus(refundId: string, status: RefundStatus, failureReason?: string): void {
    this.#bank.applyDueChanges();
    this.#bank.setStatus(this.#store.refund(refundId), status, failureReason);
  }

  dispute(paymentId: string, { refundable = false }: { refundable?: boolean } = {}): void {
    this.#bank.applyDueChanges();
    this.#bank.dispute(this.#store.payment(paymentId), refundable);
  }

  /** Runs or drops the refunds that `approval_required` deferred. */
  decideApproval(paymentId: string, approve: boolean): void {
    this.#bank.applyDueChanges();
    const { id } = this.#store.payment(paymentId);
    const orders = this.#store.approvals.get(id) ?? [];
    this.#store.commit({ kind: "approvals", paymentId: id, orders: [] });
    if (approve) for (const order of orders) this.#bank.refundIfAllowed(order);
  }

  /** Oldest first, whatever the lags, and without the release of a hold. */
  refundsOf(paymentId: string): RefundObject[] {
    this.#bank.applyDueChanges();
    const ids = this.#store.refundTimeline(this.#store.payment(paymentId))?.ids() ?? [];
    return ids.map((id) => this.#store.refund(id)).flatMap((refund) => (refund.isRelease ? [] : this.#show(refund)));
  }

  #show(refund: RefundRecord): RefundObject {
    return refundObject(refund, this.#store.payment(refund.paymentId));
  }
}
