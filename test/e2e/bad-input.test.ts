import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { useGateway } from "../support/gateway.ts";
import { callTool, MCP_CLIENTS } from "../support/mcp-clients.ts";

const gateway = useGateway();
const payments = {};
let client;

beforeAll(async () => {
  for (const currency of ["usd", "kwd"]) payments[currency] = await gateway.pay(100_000, { currency });
  client = await MCP_CLIENTS["v1 client"](gateway.sandbox.url, gateway.sandbox.agentKey);
});
afterAll(() => client.close());

describe("a bad request names its field, stores nothing, and reads the same over MCP", () => {
  it.each([
    ["no amount", { amountMinor: undefined }, "invalid_request", "amountMinor"],
    ["full: false and no amount", { amountMinor: undefined, full: false }, "invalid_request", "amountMinor"],
    ["zero", { amountMinor: 0 }, "invalid_request", "amountMinor"],
    ["a negative amount", { amountMinor: -5 }, "invalid_request", "amountMinor"],
    ["a fraction", { amountMinor: 25.5 }, "invalid_request", "amountMinor"],
    ["an unsafe integer", { amountMinor: 2 ** 53 }, "invalid_request", "amountMinor"],
    ['"25.00"', { amountMinor: "25.00" }, "invalid_request", "amountMinor"],
    ["true as an amount", { amountMinor: true }, "invalid_request", "amountMinor"],
    ["both an amount and full", { full: true }, "invalid_request", "amountMinor"],
    ["a misspelt field", { amountMinor: undefined, amount: 2500 }, "invalid_request", "amount"],
    ["a misspelt field that is null", { notes: null }, "invalid_request", "notes"],
    ["another currency", { currency: "eur" }, "currency_mismatch", "currency"],
    ["a KWD amount that does not end in 0", { currency: "kwd", amountMinor: 18_605 }, "invalid_request", "amountMinor"],
    ["the reason that blocks a card", { reason: "fraudulent" }, "invalid_request", "reason"],
    ["more than was paid", { amountMinor: 100_001 }, "amount_exceeds_refundable", "amountMinor"],
    ["no key", { requestKey: null }, "invalid_request", "requestKey"],
    ["a long key", { requestKey: "k".repeat(201) }, "invalid_request", "requestKey"],
    ["a key with a line break", { requestKey: "a\nb" }, "invalid_request", "requestKey"],
    ["a long note", { note: "n".repeat(501) }, "invalid_request", "note"],
    ["no payment", { paymentId: "" }, "invalid_request", "paymentId"],
    ["an unknown payment", { paymentId: "pi_wrong" }, "payment_not_found", "paymentId"],
  ])("%s", async (_name, change, code, field) => {
    const before = await gateway.count("refunds");
    const paymentId = (payments[change.currency] ?? payments.usd).id;
    const input = { paymentId, requestKey: "unused", amountMinor: 2500, currency: "usd", ...change };

    const { status, headers, body } = await gateway.request(input);
    expect(body).toMatchObject({ status, code, field });
    expect(headers.get("Content-Type")).toBe("application/problem+json");
    if (field === "paymentId") expect(body.detail).toMatch(/ask the user/i);
    expect(await callTool(client, "request_refund", input)).toEqual({
      isError: true,
      code,
      field,
      detail: body.detail,
    });
    expect(await gateway.count("refunds")).toBe(before);
  });

  it("leaves the key of a refused request free", async () => {
    expect((await gateway.request({ paymentId: payments.usd.id, requestKey: "unused", amountMinor: 7 })).status).toBe(
      201,
    );
  });
});

it.each([
  ["broken JSON", '{"amountMinor":', 400],
  ["a list", "[1]", 400],
  ["deep nesting", `{"note":${"[".repeat(20_000)}${"]".repeat(20_000)}}`, 400],
  ["a body over 64 KB", JSON.stringify({ note: "x".repeat(66_000) }), 413],
])("refuses %s", async (_name, body, status) => {
  expect(await gateway.call("POST", "/v1/refunds", body)).toMatchObject({
    status,
    body: { status, detail: expect.any(String) },
  });
});

it("takes digits as a number, null and empty text as absent, and a currency in any case", async () => {
  const input = {
    paymentId: ` ${payments.usd.id} `,
    requestKey: "tidy",
    amountMinor: "2500",
    full: null,
    note: "",
    currency: "USD",
  };
  expect(await gateway.request(input)).toMatchObject({ status: 201, body: { amountMinor: 2500 } });
  expect(await callTool(client, "request_refund", { ...input, amountMinor: 2500, note: null })).toMatchObject({
    replayed: true,
  });
});

it("trusts no amount from whoever records a payment", async () => {
  const body = { providerPaymentId: payments.usd.providerPaymentId, amountMinor: 1 };
  const answer = await gateway.call("POST", "/v1/payments", body, gateway.sandbox.recorderKey);
  expect(answer.body).toMatchObject({ code: "invalid_request", field: "amountMinor" });
});

it("tells a caller nothing of an internal failure", async () => {
  await gateway.sandbox.db.exec("alter table payments rename to payments_gone");
  const answers = [(await gateway.get("/v1/payments")).body, await callTool(client, "list_payments", {})];
  await gateway.sandbox.db.exec("alter table payments_gone rename to payments");
  for (const answer of answers) {
    expect(answer.code).toBe("internal_error");
    expect(JSON.stringify(answer)).not.toMatch(/SQL|D1|table/);
  }
});
