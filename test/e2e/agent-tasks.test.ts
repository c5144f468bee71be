/** What people ask an agent, done with the tools and only the ids that their answers give. */
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { useGateway } from "../support/gateway.ts";
import { callTool, MCP_CLIENTS } from "../support/mcp-clients.ts";

const gateway = useGateway({ cronMs: 0 });
const connect = () => MCP_CLIENTS["v2 client, 2026 protocol"](gateway.sandbox.url, gateway.sandbox.agentKey);
const YESTERDAY = { from: "yesterday", to: "yesterday" };
let client;
beforeAll(async () => {
  client = await connect();
});
afterAll(() => client.close());

const PROVIDERS = {
  Stripe: {
    currency: "usd",
    order: "55432",
    customer: "Jane Doe",
    pay: (amount, created) =>
      gateway.sandbox.stripe.createPayment(gateway.sandbox.stripeKey, { amount, currency: "usd", created })
        .paymentIntentId,
    paidOut: (id) => gateway.sandbox.stripe.refundsOf(id).map(({ amount }) => amount),
  },
  Clip: {
    currency: "mxn",
    order: "77120",
    customer: "77120",
    pay: (amountMinor, created) =>
      gateway.sandbox.clip.createPayment(gateway.sandbox.clipKey, { amountMinor, created }).transactionId,
    paidOut: (id) => gateway.sandbox.clip.refundsOf(id).map(({ amountMinor }) => amountMinor),
  },
};

describe.each(Object.entries(PROVIDERS))("on %s", (_name, { currency, order, customer, pay, paidOut }) => {
  const request = (paymentId, amount) =>
    callTool(client, "request_refund", {
      paymentId,
      requestKey: `${paymentId}:${Object.values(amount)}`,
      currency,
      ...amount,
    });
  async function approved(refund, providerPaymentId) {
    await gateway.approve(refund.id);
    await gateway.until(refund.id, "succeeded");
    return paidOut(providerPaymentId);
  }

  it("refunds the full amount of a transaction id that it has never seen", async () => {
    gateway.sandbox.stripe.webhookMode = "drop";
    const id = pay(4321);
    expect(await approved(await request(id, { full: true }), id)).toEqual([4321]);
  });

  it("finds yesterday's purchase of 150 and refunds it, or asks when there are three", async () => {
    const filter = { amountMinor: 15_000, currency, ...YESTERDAY };
    const one = await callTool(client, "list_payments", filter);
    expect(one).toMatchObject({
      data: [{ amountMinor: 15_000 }],
      timeZone: expect.any(String),
      recordsSince: expect.any(String),
    });
    expect(one.nextStep).toContain("One payment matches");
    expect((await request(one.data[0].id, { amountMinor: 15_000 })).status).toBe("awaiting_approval");

    for (const _ of [2, 3]) await gateway.get(`/v1/payments/${pay(15_000, Date.parse(one.data[0].paidAt))}`);
    const three = await callTool(client, "list_payments", filter);
    expect(three.data).toHaveLength(3);
    expect(three.nextStep).toMatch(/ask the user which one.*Do not choose/);
  });

  it("refunds 25.00 of an order, and finds its status in a fresh conversation", async () => {
    const { data } = await callTool(client, "list_payments", { query: order });
    expect(data).toHaveLength(1);
    const refund = await request(data[0].id, { amountMinor: 2500 });
    expect(await approved(refund, data[0].providerPaymentId)).toEqual([2500]);

    const fresh = await connect();
    expect((await callTool(fresh, "get_refund_status", { query: customer })).candidates).toMatchObject([
      { id: refund.id, status: "succeeded" },
    ]);
    await fresh.close();
  });
});

it.each([
  ["request_refund", { requestKey: "k", full: true, currency: "usd" }],
  ["request_refund", { paymentId: "pi_wrong", requestKey: "k", full: true, currency: "usd" }],
  [
    "request_refund",
    { paymentId: "11111111-1111-4111-8111-111111111111", requestKey: "k", full: true, currency: "mxn" },
  ],
  ["list_payments", { query: "nobody" }],
  ["get_refund_status", {}],
  ["get_refund_status", { refundId: "rf_wrong" }],
  ["get_refund_status", { query: "nobody" }],
])("%s %j stops with a question for the user", async (tool, input) => {
  const answer = await callTool(client, tool, input);
  expect(answer.detail ?? answer.nextStep).toMatch(/ask the user/i);
});

it("searches the console with the same words", async () => {
  const page = (query) => gateway.open(`${gateway.base}/payments?${new URLSearchParams(query)}`);
  expect((await page({ query: "jose perez", amount: "MX$649", currency: "mxn" })).text).toContain("José Pérez");
  expect((await page({ query: "jose perez", amount: "650", currency: "mxn" })).text).toContain("No payment found");
  expect((await page({ amount: "1.000", currency: "usd" })).text).toContain("could be read two ways");
});
