/** Drives a sandbox as its users would: an agent over HTTP, and a person through the console's own forms. */
import { afterAll, beforeAll, expect, vi } from "vitest";
import { type Sandbox, type SandboxOptions, startSandbox } from "../../src/sandbox/sandbox.ts";

const unescapeHtml = (text: string) =>
  text.replace(/&(quot|#39|lt|gt|amp);/g, (_, name) => ({ quot: '"', "#39": "'", lt: "<", gt: ">", amp: "&" })[name]);

/** What a person reads on a page. */
export const textOf = (html: string) => unescapeHtml(html.replace(/<[^>]*>/g, " ")).replace(/\s+/g, " ");

export function hiddenFields(html: string, action: string) {
  const form = html.split("<form").find((part) => part.includes(`action="${action}"`)) ?? "";
  const inputs = form.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g);
  return Object.fromEntries([...inputs].map(([, name, value]) => [name, unescapeHtml(value)]));
}

export class Gateway {
  sandbox: Sandbox;
  logs: string[] = [];
  #keys = 0;
  #agents = 0;

  async start(options: SandboxOptions = {}) {
    this.sandbox = await startSandbox({ cronMs: 1000, onLog: (line) => this.logs.push(line), ...options });
    return this;
  }

  get base() {
    return `/admin/w/${this.sandbox.workspaceId}`;
  }

  async call(method: string, path: string, body?: unknown, key = this.sandbox.agentKey) {
    const response = await fetch(this.sandbox.url + path, {
      method,
      headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/json" },
      body: body === undefined || typeof body === "string" ? (body as string) : JSON.stringify(body),
    });
    return { status: response.status, headers: response.headers, body: await response.json() };
  }

  get = (path: string, key?: string) => this.call("GET", path, undefined, key);

  /** Pays at the Stripe stand-in and records the payment. */
  async pay(amount = 10_000, more = {}) {
    const made = this.sandbox.stripe.createPayment(this.sandbox.stripeKey, { amount, currency: "usd", ...more });
    const recorded = await this.call(
      "POST",
      "/v1/payments",
      { providerPaymentId: made.paymentIntentId },
      this.sandbox.recorderKey,
    );
    expect([200, 201], JSON.stringify(recorded.body)).toContain(recorded.status);
    return { ...recorded.body, chargeId: made.chargeId };
  }

  request = (fields: object, key?: string) =>
    this.call("POST", "/v1/refunds", { requestKey: `key-${++this.#keys}`, ...fields }, key);

  /** A new payment with a request waiting on it. */
  async waiting(amountMinor = 2500, fields = {}) {
    const payment = await this.pay(Math.max(10_000, amountMinor));
    const { status, body: refund } = await this.request({ paymentId: payment.id, amountMinor, ...fields });
    expect(status, JSON.stringify(refund)).toBe(201);
    return { payment, refund };
  }

  async #browse(path: string, email: string | undefined, init: RequestInit = {}) {
    const Cookie = email ? this.sandbox.cookieFor(email) : this.sandbox.adminCookie;
    const response = await fetch(this.sandbox.url + path, {
      ...init,
      headers: { ...init.headers, Cookie: [Cookie, init.headers?.Cookie].filter(Boolean).join("; ") },
      redirect: "manual",
    });
    const html = await response.text();
    return { status: response.status, headers: response.headers, html, text: textOf(html) };
  }

  open = (path: string, email?: string) => this.#browse(path, email);

  post(action: string, fields: Record<string, string | string[]>, email?: string, headers = {}) {
    const pairs = Object.entries(fields).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
    return this.#browse(action, email, {
      method: "POST",
      body: new URLSearchParams(pairs),
      headers: { Origin: this.sandbox.url, ...headers },
    });
  }

  /** Opens a page and submits one of its forms. */
  async submit(page: string, action: string, fields = {}, email?: string) {
    const hidden = hiddenFields((await this.open(page, email)).html, action);
    expect(hidden, `${page} has no form for ${action}`).toHaveProperty("formToken");
    return this.post(action, { ...hidden, ...fields }, email);
  }

  decide = (id: string, verb: string, fields = {}, email?: string) =>
    this.submit(`/admin/refunds/${id}`, `/admin/refunds/${id}/${verb}`, fields, email);

  async approve(id: string, email?: string) {
    const page = await this.decide(id, "approve", {}, email);
    expect(page.status, page.text).toBe(303);
  }

  until(id: string, status: string, key?: string) {
    const check = async () => {
      const { body } = await this.get(`/v1/refunds/${id}`, key);
      expect(body.status).toBe(status);
      return body;
    };
    return vi.waitFor(check, { timeout: 30_000, interval: 40 });
  }

  /** Follows a redirect, with the cookie that came with it. */
  follow({ headers }, email?: string) {
    return this.#browse(headers.get("Location"), email, {
      headers: { Cookie: headers.get("Set-Cookie")?.split(";")[0] },
    });
  }

  async keyFrom(answer) {
    expect(answer.status, answer.text).toBe(303);
    const page = await this.follow(answer);
    const key = /<pre>(rg_\w+_[\w-]{43})<\/pre>/.exec(page.html)?.[1];
    expect(key, page.text).toBeDefined();
    return key;
  }

  /** Adds an agent through the console. */
  async addAgent(fields = {}, base = this.base) {
    const defaults = {
      name: `Test agent ${++this.#agents}`,
      kind: "agent",
      faces: "staff",
      connectionIds: this.sandbox.stripeConnectionId,
    };
    const key = await this.keyFrom(await this.submit(`${base}/agents`, `${base}/agents`, { ...defaults, ...fields }));
    return { key, id: (await this.get("/v1/whoami", key)).body.agent.id };
  }

  async addWorkspace(fields = {}) {
    const page = await this.submit("/admin/workspaces", "/admin/workspaces", {
      name: "Second",
      mode: "test",
      timeZone: "UTC",
      ...fields,
    });
    expect(page.status, page.text).toBe(303);
    return page.headers.get("Location").replace("/setup", "");
  }

  /** The amounts that the Stripe stand-in really refunded. */
  paidOut = (payment: { providerPaymentId: string }) =>
    this.sandbox.stripe.refundsOf(payment.providerPaymentId).map(({ amount }) => amount);

  count = async (table: string) =>
    (await this.sandbox.db.prepare(`select count(*) as rows from ${table}`).first()).rows;
}

/** One sandbox for the whole test file. */
export function useGateway(options?: SandboxOptions) {
  const gateway = new Gateway();
  beforeAll(() => gateway.start(options));
  afterAll(() => gateway.sandbox?.close());
  return gateway;
}
