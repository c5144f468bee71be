import { type Call, recordCall } from "../calls.ts";
import { ConnectionDropped } from "../stripe/replies.ts";
import { makeRefund } from "./bank.ts";
import { getCheckoutPayment, getTransaction, listCheckoutPayments, listTransactions } from "./lookups.ts";
import { checkoutObject } from "./objects.ts";
import { Refunds } from "./refunds.ts";
import { badRequest, jsonFields, type Outcome, ok, Refusal, type Reply } from "./replies.ts";
import {
  CLIP_FAULTS,
  type ClipFault,
  checkAmount,
  isDeclined,
  type NewPayment,
  type Refund,
  Store,
  type StoreOptions,
} from "./store.ts";
import { type ClipSwitches, checkSwitches, DEFAULT_SWITCHES } from "./switches.ts";

export { CLIP_FAULTS, type ClipFault, type NewPayment } from "./store.ts";
export { CLIP_SWITCHES, type ClipSwitches } from "./switches.ts";
export { ConnectionDropped };

export type TrueRefund = { id: string; amountMinor: number; status: "approved" | "declined"; reason: string };

type Incoming = { method: string; url: URL; headers: Headers; body: string; idempotencyKey?: string };

/** The prefix under which this one server plays api-gw.payclip.com. */
export const GATEWAY_PATH = "/gateway";

const isTest = (credential: string) => credential.startsWith("test_");
const bearerOf = (credential: string) => `Bearer ${credential.split(":")[0]}`;

async function readRequest(input: string | URL | Request, init: RequestInit = {}): Promise<Incoming> {
  // Building a Request costs more than answering it, so the usual call goes without.
  const { body = "" } = init;
  const request = input instanceof Request || typeof body !== "string" ? new Request(input, init) : undefined;
  (request ?? init).signal?.throwIfAborted();
  const headers = request?.headers ?? new Headers(init.headers);
  return {
    method: ((request ?? init).method ?? "GET").toUpperCase(),
    url: new URL(request?.url ?? String(input)),
    headers,
    body: request ? await request.text() : String(body),
    idempotencyKey: headers.get("idempotency-key") ?? undefined,
  };
}

/** A stateful stand-in for Clip's Refunds, Checkout payments and Transactions APIs. It uses web APIs only. */
export class ClipStandIn {
  /** The latest API calls, oldest first. */
  readonly calls: Call[] = [];

  readonly #store: Store;
  readonly #refunds: Refunds;
  /** The scope (mode and account) of each credential. */
  readonly #scopes = new Map<string, string>();
  readonly #rates = new Map<string, { second: number; calls: number }>();

  constructor(options: StoreOptions = {}) {
    this.#store = new Store(options);
    this.#refunds = new Refunds(this.#store);
  }

  get switches(): ClipSwitches {
    return this.#store.switches;
  }
  /** Switches that are left out return to their defaults. */
  set switches(switches: Partial<ClipSwitches>) {
    this.#store.switches = { ...DEFAULT_SWITCHES, ...switches };
  }

  /** A credential is `test_<uuid>` for Clip's sandbox, or `apiKey:secret` for live. */
  addCredential(credential: string, account: string): void {
    this.#scopes.set(credential, `${isTest(credential) ? "test" : "live"} ${account}`);
  }

  revokeCredential(credential: string): void {
    this.#scopes.delete(credential);
  }

  /** Rejects with ConnectionDropped when the request or its reply is lost. */
  readonly fetch = async (input: string | URL | Request, init?: RequestInit): Promise<Response> => {
    const request = await readRequest(input, init);
    const { method, url, idempotencyKey } = request;
    const isControl = url.pathname.startsWith("/_sandbox/");
    const outcome = this.#orRefusal(() => (isControl ? this.#control(request) : this.#serve(request)));
    if (!isControl) {
      const status = outcome === "dropped" ? outcome : outcome.status;
      recordCall(this.calls, { method, path: url.pathname, idempotencyKey, at: this.#store.now(), status });
    }
    if (outcome === "dropped") throw new ConnectionDropped("The connection was dropped.");
    const headers = { "Content-Type": outcome.mediaType ?? "application/json" };
    return new Response(JSON.stringify(outcome.body), { status: outcome.status, headers });
  };

  /** Only tidies up: timed changes are worked out from the clock whenever a record is read. */
  async tick(): Promise<void> {
    this.#refunds.forgetExpiredKeys();
  }

  createPayment(credential: string, input: NewPayment): { transactionId: string; receiptNo: string } {
    const { id, receiptNo } = this.#store.pay(this.#scopeOf(credential), input);
    return { transactionId: id, receiptNo };
  }

  /** Replaces the payment's script. Each refund POST uses up one fault, even when it is a replay. */
  scriptFaults(paymentId: string, faults: readonly ClipFault[]): void {
    if (!faults.every((fault) => CLIP_FAULTS.includes(fault))) {
      throw badRequest(`Choose faults from: ${CLIP_FAULTS.join(", ")}.`);
    }
    this.#store.save(Object.assign(this.#store.payment(paymentId), { faults: [...faults] }));
  }

  /** A refund made in Clip's dashboard. Throws when Clip would refuse it. */
  refundOutside(paymentId: string, amountMinor: number): TrueRefund {
    const payment = this.#store.payment(paymentId);
    const reference = { type: "receipt", id: payment.receiptNo };
    return this.#truth(makeRefund(this.#store, payment, { amountMinor, reason: "Made in the dashboard", reference }));
  }

  dispute(paymentId: string): void {
    const payment = this.#store.payment(paymentId);
    if (payment.status !== "approved") throw new Refusal("AI1800");
    this.#store.save(Object.assign(payment, { disputed: true }));
  }

  /** What really happened to the money, oldest first. A pending refund counts as approved. */
  refundsOf(paymentId: string): TrueRefund[] {
    return this.#store.payment(paymentId).refunds.map((refund) => this.#truth(refund));
  }

  #truth(refund: Refund): TrueRefund {
    const { id, amountMinor, reason } = refund;
    return { id, amountMinor, status: isDeclined(refund, this.#store.now()) ? "declined" : "approved", reason };
  }

  #orRefusal(answer: () => Outcome): Outcome {
    try {
      return answer();
    } catch (error) {
      if (error instanceof Refusal) return error.shaped(this.switches.errorShape);
      throw error;
    }
  }

  #scopeOf(credential: string | undefined): string {
    const scope = credential && this.#scopes.get(credential);
    if (!scope) throw new Refusal(this.switches.unauthorizedStatus === 401 ? "UNAUTHORIZED" : "CL1500");
    return scope;
  }

  #credentialIn(headers: Headers, liveForm: ClipSwitches["checkoutAuth"]): string | undefined {
    const sent = headers.get("Authorization");
    return [...this.#scopes.keys()].find((credential) => {
      if (sent === bearerOf(credential)) return isTest(credential) || liveForm !== "basic";
      return !isTest(credential) && liveForm !== "bearer" && sent === `Basic ${btoa(credential)}`;
    });
  }

  #control({ method, url, headers, body }: Incoming): Reply {
    const route = `${method} ${url.pathname}`;
    if (route === "POST /_sandbox/faults") {
      const { paymentId, faults } = jsonFields(body);
      if (typeof paymentId !== "string" || !Array.isArray(faults)) {
        throw badRequest("Send a paymentId (transaction id or receipt number) and a list of faults.");
      }
      this.scriptFaults(paymentId, faults);
      return ok({ paymentId, faults });
    }
    if (route === "POST /_sandbox/switches") return ok(Object.assign(this.switches, checkSwitches(jsonFields(body))));
    if (route !== "POST /_sandbox/payments") throw new Refusal("NOT_FOUND");
    const scope = this.#scopeOf(this.#credentialIn(headers, "either"));
    const { amountMinor, reference } = jsonFields(body);
    if (reference !== undefined && typeof reference !== "string") throw badRequest("reference must be text.");
    const payment = this.#store.pay(scope, { amountMinor: checkAmount(amountMinor), reference });
    return ok({ transactionId: payment.id, receiptNo: payment.receiptNo, ...checkoutObject(this.#store, payment) });
  }

  #serve({ method, url, headers, body, idempotencyKey }: Incoming): Outcome {
    if (!headers.get("User-Agent")) return { status: 403, body: { message: "Forbidden" } };
    const store = this.#store;
    const path = url.pathname.replace(/\/$/, "");
    const liveForm = path.startsWith("/payments") ? this.switches.checkoutAuth : "basic";
    const credential = this.#credentialIn(headers, liveForm);
    const scope = this.#scopeOf(path.startsWith(GATEWAY_PATH) && isTest(credential ?? "") ? undefined : credential);
    this.#limitRate(scope);

    const route = `${method} ${path}`;
    if (route === "POST /refunds" || route === `POST ${GATEWAY_PATH}/refunds`) {
      return this.#refunds.create({ scope, body, idempotencyKey });
    }
    if (route === "GET /payments") {
      if (headers.get("Content-Type") !== "application/json")
        throw badRequest("Content-Type must be application/json.");
      return listCheckoutPayments(store, scope, url.searchParams);
    }
    if (route === `GET ${GATEWAY_PATH}/payments`) return listTransactions(store, scope, url.searchParams);
    const lastSlash = route.lastIndexOf("/");
    const [collection, id] = [route.slice(0, lastSlash), route.slice(lastSlash + 1)];
    if (collection === "GET /refunds") return this.#refunds.get(scope, id);
    if (collection === "GET /payments") return getCheckoutPayment(store, scope, id);
    if (collection === `GET ${GATEWAY_PATH}/payments/receipt-no`) return getTransaction(store, scope, id);
    // The gateway is reported to answer 500 to every lookup by id.
    throw new Refusal(collection === `GET ${GATEWAY_PATH}/payments` ? "AI1899" : "NOT_FOUND");
  }

  #limitRate(scope: string): void {
    const { ratePerSecond } = this.switches;
    if (ratePerSecond === 0) return;
    const second = Math.floor(this.#store.now() / 1000);
    const last = this.#rates.get(scope);
    const calls = last?.second === second ? last.calls + 1 : 1;
    this.#rates.set(scope, { second, calls });
    if (calls > ratePerSecond) throw new Refusal("RATE_LIMITED");
  }
}
