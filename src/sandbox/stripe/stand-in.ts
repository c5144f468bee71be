import { Bank, type NewPayment } from "./bank.ts";
import { addPaperwork, addSession, isInvoiced, type NewCustomer, type NewSession, type Paperwork } from "./billing.ts";
import { BILLING_ENDPOINTS } from "./billing-endpoints.ts";
import { CREDIT_NOTE_ENDPOINTS } from "./credit-note-endpoints.ts";
import { type ApiCall, ENDPOINTS, visiblePayment } from "./endpoints.ts";
import { type Outcome, type StripeFault, scriptFaults, takeFault } from "./faults.ts";
import { type FollowUpFault, scriptFollowUpFaults, withFollowUpFault } from "./follow-up-faults.ts";
import { FollowUps } from "./follow-ups.ts";
import { type Incoming, readRequest, toResponse, unlessAborted } from "./http.ts";
import { Idempotency } from "./idempotency.ts";
import { type KeyOptions, Keys } from "./keys.ts";
import { type RefundObject, refundObject } from "./objects.ts";
import { Params } from "./params.ts";
import { checkPermissions } from "./permissions.ts";
import { type RefundRecord, type RefundStatus, scopeName } from "./records.ts";
import { ConnectionDropped, errorReply, ok, RATE_LIMITED, Refusal, type Reply, SERVER_ERROR } from "./replies.ts";
import { SIGNAL_ENDPOINTS } from "./signal-endpoints.ts";
import { Signals } from "./signals.ts";
import { SIGNUP_ENDPOINTS } from "./signup-endpoints.ts";
import { type Lags, Store, type StoreOptions } from "./store.ts";
import { SUBSCRIPTION_ENDPOINTS } from "./subscription-endpoints.ts";
import type { Unconfirmed } from "./unconfirmed.ts";
import { type Deliver, WEBHOOK_MODES, type WebhookMode, Webhooks } from "./webhooks.ts";

export { STRIPE_FAULTS, type StripeFault } from "./faults.ts";
export type { JournalEntry, RefundStatus } from "./records.ts";
export { ConnectionDropped, type RefundObject, type WebhookMode };

export type Call = { method: string; path: string; idempotencyKey?: string; at: number; status: number | "dropped" };

export type PaymentIds = {
  paymentIntentId: string;
  chargeId: string;
  customerId?: string;
  invoiceId?: string;
  sessionId?: string;
  subscriptionId?: string;
};

const ROUTES = {
  ...ENDPOINTS,
  ...BILLING_ENDPOINTS,
  ...SIGNAL_ENDPOINTS,
  ...SUBSCRIPTION_ENDPOINTS,
  ...SIGNUP_ENDPOINTS,
  ...CREDIT_NOTE_ENDPOINTS,
};
const CALLS_KEPT = 2000;
const CREATE_REFUND = "POST /v1/refunds";
const READ_FAILURES = { 429: RATE_LIMITED, 500: SERVER_ERROR, dropped: "dropped" } as const;

function replyTo(error: unknown): Reply {
  if (error instanceof Refusal) return error.reply;
  throw error;
}

function jsonFields(body: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(body) };
  } catch {
    throw new Refusal(400, { message: "The body must be JSON." });
  }
}

/** A stateful stand-in for the part of Stripe's API that concerns refunds. It uses web APIs only. */
export class StripeStandIn {
  /** Real time that each API reply takes. */
  latencyMs = 0;
  /** Calls allowed to each endpoint of an account in one second. */
  ratePerSecond: number | undefined;
  /** The latest API calls, oldest first. */
  readonly calls: Call[] = [];
  /** All API calls: `total`, and by route, such as `GET /v1/refunds/:id`. */
  readonly counts: { total: number; [route: string]: number } = { total: 0 };

  readonly #keys = new Keys();
  readonly #idempotency = new Idempotency();
  readonly #rates = new Map<string, { second: number; calls: number }>();
  readonly #store: Store;
  readonly #bank: Bank;
  readonly #webhooks: Webhooks;
  #failingReads: { count: number; outcome: Outcome } = { count: 0, outcome: "dropped" };

  constructor(options: StoreOptions & { deliver?: Deliver } = {}) {
    this.#store = new Store(options);
    this.#webhooks = new Webhooks(this.#keys, this.#store.now, options.deliver);
    this.#bank = new Bank(this.#store, (event) => this.#webhooks.enqueue(event));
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
    const answer = request.path.startsWith("/_sandbox/") ? this.#control(request).catch(replyTo) : this.#serve(request);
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

  failNextReads(count: number, kind: keyof typeof READ_FAILURES): void {
    this.#failingReads = { count, outcome: READ_FAILURES[kind] };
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

  async #control({ route, body }: Incoming): Promise<Reply> {
    if (route === "POST /_sandbox/faults") {
      const { paymentId, faults } = jsonFields(body);
      if (typeof paymentId !== "string" || !Array.isArray(faults)) {
        return errorReply(400, { message: "Send a paymentId (pi_ or ch_) and a list of faults." });
      }
      this.scriptFaults(paymentId, faults);
      return ok({ paymentId, faults });
    }
    if (route !== "POST /_sandbox/webhooks") return errorReply(404, { message: `Unrecognized request: ${route}` });
    const asked = jsonFields(body).mode;
    const mode = WEBHOOK_MODES.find((known) => known === asked);
    if (!mode) return errorReply(400, { param: "mode", message: `Choose a mode from: ${WEBHOOK_MODES.join(", ")}.` });
    this.webhookMode = mode;
    return ok({ mode });
  }

  async #serve(request: Incoming): Promise<Outcome> {
    const { method, path, route, idempotencyKey } = request;
    const at = this.#store.now();
    this.counts.total++;
    this.counts[route] = (this.counts[route] ?? 0) + 1;
    const latency = this.latencyMs > 0 ? new Promise<void>((done) => setTimeout(done, this.latencyMs)) : undefined;
    const outcome = await this.#answer(request, latency).catch(replyTo);
    if (this.calls.length >= CALLS_KEPT) this.calls.shift();
    this.calls.push({ method, path, idempotencyKey, at, status: outcome === "dropped" ? outcome : outcome.status });
    await latency;
    return outcome;
  }

  async #answer(request: Incoming, latency?: Promise<void>): Promise<Outcome> {
    const { method, path, route, id, idempotencyKey, version } = request;
    const caller = this.#keys.caller(request.key, request.account);
    const endpoint = ROUTES[route];
    if (!endpoint) return errorReply(404, { message: `Unrecognized request: ${method} ${path}` });
    const params = new Params(`${request.query}&${request.body}`);
    checkPermissions(
      caller.permissions,
      caller.scope.account,
      { method, path, expand: params.list("expand") },
      this.unconfirmed,
    );
    if (this.ratePerSecond && this.#countThisSecond(`${scopeName(caller.scope)} ${route}`) > this.ratePerSecond) {
      return RATE_LIMITED;
    }
    if (method === "GET" && this.#failingReads.count > 0) {
      this.#failingReads.count--;
      return this.#failingReads.outcome;
    }
    const call: ApiCall = {
      ...caller,
      bank: this.#bank,
      store: this.#store,
      path,
      id,
      params,
      idempotencyKey,
      version,
    };
    const faulty = withFollowUpFault(route, call, endpoint);
    call.fault = faulty.fault;
    if (route === CREATE_REFUND) {
      const payment = visiblePayment(call, params.text("charge") ?? params.text("payment_intent") ?? "");
      call.fault = payment && takeFault(this.#store, payment.id);
    }
    if (call.fault?.instead) return call.fault.instead;
    const finish = (): Promise<void> | undefined =>
      route === CREATE_REFUND && this.webhookMode === "before_reply"
        ? this.#webhooks.flush().then(() => latency)
        : latency;
    const reply = await this.#idempotency.run(faulty.endpoint, call, finish).catch(replyTo);
    return call.fault?.disguise ?? reply;
  }

  #countThisSecond(bucket: string): number {
    const second = this.#store.seconds();
    const last = this.#rates.get(bucket);
    const calls = last?.second === second ? last.calls + 1 : 1;
    this.#rates.set(bucket, { second, calls });
    return calls;
  }
}
