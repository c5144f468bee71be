/** Serves one API call as Stripe does: the key, permissions, the rate limit, scripted faults, idempotency, the endpoint. */
import { type Call, recordCall } from "../calls.ts";
import type { Bank } from "./bank.ts";
import { BILLING_ENDPOINTS } from "./billing-endpoints.ts";
import { CREDIT_NOTE_ENDPOINTS } from "./credit-note-endpoints.ts";
import { type ApiCall, ENDPOINTS, visiblePayment } from "./endpoints.ts";
import { type Outcome, takeFault } from "./faults.ts";
import { withFollowUpFault } from "./follow-up-faults.ts";
import type { Incoming } from "./http.ts";
import { Idempotency } from "./idempotency.ts";
import type { Keys } from "./keys.ts";
import { Params } from "./params.ts";
import { checkPermissions } from "./permissions.ts";
import { type Scope, scopeName } from "./records.ts";
import { errorReply, RATE_LIMITED, replyTo, SERVER_ERROR } from "./replies.ts";
import { SIGNAL_ENDPOINTS } from "./signal-endpoints.ts";
import { SIGNUP_ENDPOINTS } from "./signup-endpoints.ts";
import type { Store } from "./store.ts";
import { SUBSCRIPTION_ENDPOINTS } from "./subscription-endpoints.ts";
import type { Webhooks } from "./webhooks.ts";

const ROUTES = {
  ...ENDPOINTS,
  ...BILLING_ENDPOINTS,
  ...SIGNAL_ENDPOINTS,
  ...SUBSCRIPTION_ENDPOINTS,
  ...SIGNUP_ENDPOINTS,
  ...CREDIT_NOTE_ENDPOINTS,
};
const LIVE_CALLS_PER_SECOND = 100;
const TEST_CALLS_PER_SECOND = 25;
const CREATE_REFUND = "POST /v1/refunds";
const READ_FAILURES = { 429: RATE_LIMITED, 500: SERVER_ERROR, dropped: "dropped" } as const;

export type ReadFailure = keyof typeof READ_FAILURES;
export type CallCounts = { total: number; [route: string]: number };

/** Read again at each call, so that a test can change it at any time. */
interface ApiSettings {
  latencyMs: number;
  ratePerSecond: number | undefined;
}

export class StripeApi {
  readonly calls: Call[] = [];
  readonly counts: CallCounts = { total: 0 };

  readonly #idempotency = new Idempotency();
  readonly #rates = new Map<string, { second: number; calls: number }>();
  readonly #keys: Keys;
  readonly #store: Store;
  readonly #bank: Bank;
  readonly #webhooks: Webhooks;
  readonly #pace: ApiSettings;
  #failingReads: { count: number; outcome: Outcome } = { count: 0, outcome: "dropped" };

  constructor(keys: Keys, store: Store, bank: Bank, webhooks: Webhooks, pace: ApiSettings) {
    this.#keys = keys;
    this.#store = store;
    this.#bank = bank;
    this.#webhooks = webhooks;
    this.#pace = pace;
  }

  failNextReads(count: number, kind: ReadFailure): void {
    this.#failingReads = { count, outcome: READ_FAILURES[kind] };
  }

  async serve(request: Incoming): Promise<Outcome> {
    const { method, path, route, idempotencyKey } = request;
    const at = this.#store.now();
    this.counts.total++;
    this.counts[route] = (this.counts[route] ?? 0) + 1;
    const { latencyMs } = this.#pace;
    const latency = latencyMs > 0 ? new Promise<void>((done) => setTimeout(done, latencyMs)) : undefined;
    const outcome = await this.#answer(request, latency).catch(replyTo);
    recordCall(this.calls, {
      method,
      path,
      idempotencyKey,
      at,
      status: outcome === "dropped" ? outcome : outcome.status,
    });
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
      this.#store.unconfirmed,
    );
    if (this.#isOverRateLimit(caller.scope, route)) return RATE_LIMITED;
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
      route === CREATE_REFUND && this.#webhooks.mode === "before_reply"
        ? this.#webhooks.flush().then(() => latency)
        : latency;
    const reply = await this.#idempotency.run(faulty.endpoint, call, finish).catch(replyTo);
    return call.fault?.disguise ?? reply;
  }

  #isOverRateLimit(scope: Scope, route: string): boolean {
    const { ratePerSecond } = this.#pace;
    if (!ratePerSecond) return false;
    const inAll = this.#countThisSecond(scopeName(scope));
    const ofEndpoint = this.#countThisSecond(`${scopeName(scope)} ${route}`);
    return ofEndpoint > ratePerSecond || inAll > (scope.livemode ? LIVE_CALLS_PER_SECOND : TEST_CALLS_PER_SECOND);
  }

  #countThisSecond(bucket: string): number {
    const second = this.#store.seconds();
    const last = this.#rates.get(bucket);
    const calls = last?.second === second ? last.calls + 1 : 1;
    this.#rates.set(bucket, { second, calls });
    return calls;
  }
}
