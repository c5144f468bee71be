import { readFileSync } from "node:fs";
import { inspect } from "node:util";
import { build } from "esbuild";
import { expect, test, vi } from "vitest";
import { Refundgate, RefundgateError, SETTLED_STATUSES } from "../../src/client/index.ts";
import { isSettled, REASONS, STATUSES } from "../../src/core/refund/refund.ts";
import { listPayments, recordPayment } from "../../src/features/payments/operations/payments.ts";
import { listRefunds } from "../../src/features/refunds/operations/lists.ts";
import { getRefund, requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { type Fault, startProxy } from "../support/callers.ts";
import { useGateway } from "../support/gateway.ts";

const gateway = useGateway();
const connect = (options = {}) =>
  new Refundgate({ url: gateway.sandbox.url, apiKey: gateway.sandbox.agentKey, ...options });

async function through(faults: Fault[], options = {}) {
  const { url, seen } = await startProxy(gateway.sandbox.url, faults);
  return { client: connect({ url, ...options }), seen };
}

async function newRequest() {
  const payment = await gateway.pay();
  return { payment, input: { paymentId: payment.id, requestKey: `${payment.id}:2500`, amountMinor: 2500 } };
}

const dropReply: Fault = (response, forward) => forward().then(() => response.destroy());
const cutBody: Fault = (response, forward) =>
  forward().then(() => response.writeHead(201).write('{"id":', () => response.destroy()));
const hang: Fault = () => {};
const stallBody: Fault = (response) => response.writeHead(200).write("{");
const page =
  (status: number): Fault =>
  (response) =>
    response.writeHead(status).end("<html>");
const refuse =
  (status: number, code: string): Fault =>
  (response) =>
    response.writeHead(status).end(JSON.stringify({ code, detail: "No." }));

test("forCustomer and a token reach one customer, and leave the first client as it was", async () => {
  const client = connect({ apiKey: gateway.sandbox.customerAgentKey });
  const customer = ["jane@sample.example", "cus_none"];
  const { token } = await client.createCustomerToken({ customer, ttlSeconds: 60 });
  for (const confined of [client.forCustomer(customer), connect({ apiKey: token })])
    expect((await confined.listPayments()).data).toMatchObject([{ orderId: "55432" }]);
  await expect(client.listPayments()).rejects.toMatchObject({ code: "customer_required", status: 403 });
  expect(() => client.forCustomer(customer).forCustomer("sam@sample.example")).toThrow("already set");
});

test.each([[undefined], [null], [""], [[]], [[undefined]], [["a@b.example,c@d.example"]], ["a@b.example\nX: 1"]])(
  "forCustomer(%j) throws",
  (customer) => expect(() => connect().forCustomer(customer)).toThrow(RefundgateError),
);

test("eraseCustomer posts the customer, and returns the counts", async () => {
  const { client, seen } = await through([(response) => response.end('{"payments":2,"refunds":1}')]);
  expect(await client.eraseCustomer({ customer: "cus_1" })).toEqual({ payments: 2, refunds: 1 });
  expect(seen).toEqual([{ method: "POST", path: "/v1/customer-erasures", body: '{"customer":"cus_1"}' }]);
});

test("a payment is recorded, found, refunded and waited for", async () => {
  const client = connect();
  const made = gateway.sandbox.stripe.createPayment(gateway.sandbox.stripeKey, { amount: 9000, currency: "usd" });
  const recorder = connect({ apiKey: gateway.sandbox.recorderKey });
  const payment = await recorder.recordPayment({ providerPaymentId: made.paymentIntentId, orderId: "A&B #1" });
  expect((await client.listPayments({ query: "A&B #1", currency: undefined })).data).toEqual([payment]);

  const { id } = await client.requestRefund({ paymentId: payment.id, requestKey: "whole", full: true });
  const waiting = client.waitForRefund(id);
  await gateway.approve(id);
  expect(await waiting).toMatchObject({ status: "succeeded", amountMinor: 9000 });
  expect((await client.getPayment(payment.id)).refunds).toMatchObject([{ id }]);
  expect((await client.listRefunds({ requestKey: "whole" })).data).toMatchObject([{ id }]);
  expect(gateway.paidOut(payment)).toEqual([9000]);
});

test("a list is one page when awaited, and every item when iterated", async () => {
  const all = (await connect().listPayments({ currency: "usd", limit: 100 })).data;
  const list = connect().listPayments({ currency: "usd", limit: 2 });
  expect(await list).toMatchObject({ data: all.slice(0, 2), nextCursor: expect.any(String) });
  expect(await Array.fromAsync(list)).toEqual(all);
  await expect(Array.fromAsync(connect().listRefunds({ limit: 0 }))).rejects.toMatchObject({ field: "limit" });
});

test("a refusal is a typed error, and is not retried", async () => {
  const { payment, refund } = await gateway.waiting();
  const { client, seen } = await through([]);
  const related = client.requestRefund({ paymentId: payment.id, requestKey: "twin", amountMinor: 2500 });
  await expect(related).rejects.toBeInstanceOf(RefundgateError);
  await expect(related).rejects.toMatchObject({
    code: "duplicate_in_flight",
    status: 409,
    refundId: refund.id,
    outcomeUncertain: false,
  });
  await expect(client.requestRefund({ paymentId: payment.id, full: true })).rejects.toMatchObject({
    field: "requestKey",
  });
  expect(seen).toHaveLength(2);
});

test("lost replies are retried with the same body, and pay once", async () => {
  const { payment, input } = await newRequest();
  const { client, seen } = await through([dropReply, cutBody]);
  const refund = await client.requestRefund(input);
  expect(refund.replayed).toBe(true);
  expect(seen.map(({ body }) => JSON.parse(body))).toEqual([input, input, input]);
  await gateway.approve(refund.id);
  await client.waitForRefund(refund.id);
  expect(gateway.paidOut(payment)).toEqual([2500]);
});

const limited = refuse(429, "rate_limited");
test.each([
  ["two lost replies", [dropReply, dropReply], "network_error", true],
  ["no answer", [hang, stallBody], "timeout", true],
  ["server errors", [page(502), refuse(500, "internal_error")], "internal_error", true],
  ["a foreign success", [page(200), page(200)], "unexpected_response", true],
  ["a lost reply, then a rate limit", [dropReply, limited], "rate_limited", true],
  ["a lost reply, then a revoked key", [dropReply, refuse(401, "unauthorized")], "unauthorized", true],
  ["rate limits only", [limited, limited], "rate_limited", false],
  ["too many open requests", [refuse(429, "too_many_open_requests")], "too_many_open_requests", false],
])("a write that meets %s says whether it may have run", async (_name, faults, code, outcomeUncertain) => {
  const { input } = await newRequest();
  const { client, seen } = await through(faults, { maxRetries: 1, timeoutMs: code === "timeout" ? 1000 : undefined });
  await expect(client.requestRefund(input)).rejects.toMatchObject({ code, outcomeUncertain });
  expect(seen).toHaveLength(faults.length);
});

test("a failed read is never uncertain", async () => {
  const { client } = await through([dropReply], { maxRetries: 0 });
  await expect(client.whoami()).rejects.toMatchObject({ code: "network_error", outcomeUncertain: false });
});

test("a retry waits for Retry-After", async ({ onTestFinished }) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const fetch = vi.fn(async () => Response.json({}));
  fetch.mockResolvedValueOnce(new Response(null, { status: 429, headers: { "Retry-After": "60" } }));
  const call = connect({ fetch }).whoami();
  await vi.advanceTimersByTimeAsync(59_000);
  expect(fetch).toHaveBeenCalledTimes(1);
  await vi.advanceTimersByTimeAsync(1000);
  await call;
  expect(fetch).toHaveBeenCalledTimes(2);
});

test.each([302, 307])("a %i redirect is not followed", async (status) => {
  const elsewhere = await startProxy(gateway.sandbox.url);
  const { client, seen } = await through([(response) => response.writeHead(status, { Location: elsewhere.url }).end()]);
  await expect(client.whoami()).rejects.toMatchObject({
    code: "redirected",
    detail: expect.stringContaining("Access"),
  });
  expect([seen.length, elsewhere.seen.length]).toEqual([1, 0]);
});

test("a wait ends on a chosen status, a settled one, a time-out or an abort", async () => {
  const { id } = (await gateway.waiting()).refund;
  const { client, seen } = await through([]);
  expect((await client.waitForRefund(id, { until: ["awaiting_approval"] })).status).toBe("awaiting_approval");

  const controller = new AbortController();
  const aborted = client.waitForRefund(id, { signal: controller.signal });
  await vi.waitFor(() => expect(seen.at(-1).path).toContain("wait=25"), 10_000);
  controller.abort(new Error("Enough"));
  await expect(aborted).rejects.toBe(controller.signal.reason);
  await expect(client.waitForRefund(id, { timeoutMs: 200 })).rejects.toMatchObject({
    code: "wait_timeout",
    refundId: id,
  });

  // The time-out for a try begins where the wait ends.
  expect((await connect({ timeoutMs: 1900, maxRetries: 0 }).getRefund(id, { wait: 2 })).id).toBe(id);
  await client.cancelRefund(id);
  expect((await client.waitForRefund(id, { until: ["pending"] })).status).toBe("canceled");
});

test("an id cannot change the path", async () => {
  const { client, seen } = await through([]);
  for (const id of ["", ".", "..", "\ud800", undefined]) {
    await expect(client.cancelRefund(id)).rejects.toMatchObject({ code: "invalid_request", field: "id" });
  }
  expect(seen).toEqual([]);
  for (const id of ["../whoami", "..\\whoami", "%2e%2e", "a?wait=1#b"]) {
    await expect(client.getRefund(id)).rejects.toMatchObject({ code: "refund_not_found" });
    expect(seen.at(-1).path).toBe(`/v1/refunds/${encodeURIComponent(id)}`);
  }
});

test("the key is in no error and no inspection", async () => {
  const key = gateway.sandbox.agentKey;
  const fetch = (_url, init) => Promise.reject(Object.assign(new Error(init.headers.Authorization), { init }));
  const echo: Fault = (response) => response.writeHead(400).end(JSON.stringify({ code: "echo", detail: key }));
  const calls = [
    async () => connect({ fetch, maxRetries: 0 }).whoami(),
    async () => (await through([echo])).client.whoami(),
    async () => connect({ apiKey: `${key}\nmore` }),
    async () => connect({ url: key }),
  ];
  const errors = await Promise.all(calls.map((call) => call().catch((error) => error)));
  for (const error of errors) expect(error).toBeInstanceOf(RefundgateError);
  expect(inspect([connect(), errors], { showHidden: true, depth: null })).not.toContain(key);
});

test.each([
  ["url", "http://shop.example"],
  ["url", "http://127.0.0.1.shop.example"],
  ["url", "https://user:password@shop.example"],
  ["url", undefined],
  ["apiKey", undefined],
  ["timeoutMs", 0],
  ["maxRetries", Number.NaN],
])("the constructor refuses %s %s", (field, value) => {
  expect(() => connect({ [field]: value })).toThrow(expect.objectContaining({ code: "invalid_request", field }));
});

const types = readFileSync("src/client/types.ts", "utf8");
const declaration = (name: string) => new RegExp(`^export \\w+ ${name}\\b[^]*?\\n\\n`, "m").exec(types)[0];

/** Each field of a declared type and of those it builds on, and whether it must be given. */
function fieldsOf(name: string) {
  const source = declaration(name).replace(/\/\*\*.*\*\//g, "");
  const base = /(?:extends|=) (\w+)/.exec(source)?.[1];
  const fields = [...source.matchAll(/(\w+)(\??):/g)];
  const isRequired = (field) => fields.every(([, other, optional]) => other !== field || !optional);
  return { ...(base && fieldsOf(base)), ...Object.fromEntries(fields.map(([, field]) => [field, isRequired(field)])) };
}

test.each([
  ["PaymentFilter", listPayments.input],
  ["RefundFilter", listRefunds.input],
  ["RefundInput", requestRefund.input],
  ["PaymentInput", recordPayment.input],
  ["GetRefundOptions", getRefund.input.omit({ id: true })],
])("%s has the operation's fields", (name, { shape }) => {
  const expected = Object.entries(shape).map(([field, schema]) => [field, !schema.safeParse(undefined).success]);
  expect(fieldsOf(name)).toEqual(Object.fromEntries(expected));
});

test("the client's reasons and settled statuses are the gateway's", () => {
  expect(declaration("RefundTerms").replace(/\s+/g, " ")).toContain(`reason?: | "${REASONS.join('" | "')}";`);
  expect(SETTLED_STATUSES).toEqual(STATUSES.filter(isSettled));
});

test("the client imports nothing from outside its folder", async () => {
  const { metafile } = await build({
    entryPoints: ["src/client/index.ts"],
    bundle: true,
    platform: "neutral",
    write: false,
    metafile: true,
  });
  expect(Object.keys(metafile.inputs).filter((file) => !file.startsWith("src/client/"))).toEqual([]);
});
