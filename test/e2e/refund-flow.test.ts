import { describe, expect, it } from "vitest";
import { describeWithBrowser, launchBrowser } from "../support/browser.ts";
import { hiddenFields, useGateway } from "../support/gateway.ts";
import { callTool, MCP_CLIENTS } from "../support/mcp-clients.ts";

const gateway = useGateway();
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

describe("from request to refund", () => {
  it("over HTTP", async () => {
    const { payment, refund } = await gateway.waiting(2500, { reason: "duplicate" });
    expect(refund).toMatchObject({
      status: "awaiting_approval",
      amountDisplay: "$25.00",
      mode: "test",
      replayed: false,
    });
    expect(refund.approvalUrl).toBe(`${gateway.sandbox.url}/admin/refunds/${refund.id}`);
    expect(gateway.paidOut(payment)).toEqual([]);

    await gateway.approve(refund.id);
    const done = await gateway.until(refund.id, "succeeded");
    expect(done.events.map((event) => event.type)).toEqual(["requested", "approved", "sent", "provider_status"]);
    expect(gateway.sandbox.stripe.refundsOf(payment.chargeId)).toMatchObject([
      { id: done.providerRefundId, amount: 2500, reason: "duplicate", metadata: { refundgate_id: refund.id } },
    ]);
    const after = await gateway.get(`/v1/payments/${payment.chargeId}`);
    expect(after.body).toMatchObject({ id: payment.id, refundableMinor: 7500, refunds: [{ id: refund.id }] });
  });

  it.each(Object.keys(MCP_CLIENTS))("over MCP with the %s", async (name) => {
    const client = await MCP_CLIENTS[name](gateway.sandbox.url, gateway.sandbox.agentKey);
    const payment = await gateway.pay(4000);
    const found = await callTool(client, "list_payments", { query: payment.providerPaymentId });
    const refund = await callTool(client, "request_refund", {
      paymentId: found.data[0].id,
      requestKey: name,
      full: true,
      currency: "usd",
    });
    expect(refund).toMatchObject({ status: "awaiting_approval", amountMinor: 4000 });

    await gateway.approve(refund.id);
    await gateway.until(refund.id, "succeeded");
    expect(await callTool(client, "get_refund_status", { requestKey: name })).toMatchObject({
      id: refund.id,
      status: "succeeded",
    });
    expect(gateway.paidOut(payment)).toEqual([4000]);
    await client.close();
  });

  it.each([
    ["jpy", 500, "¥500"],
    ["kwd", 18_600, "KWD 18.600"],
    ["usd", 2500, "$25.00"],
  ])("in %s, %d shows as %s and is sent unchanged", async (currency, amountMinor, display) => {
    const payment = await gateway.pay(50_000, { currency });
    const { body: refund } = await gateway.request({ paymentId: payment.id, amountMinor, currency });
    expect(refund.amountDisplay).toBe(display);
    expect((await gateway.open(`/admin/refunds/${refund.id}`)).text).toContain(`Approve ${display}`);
    await gateway.approve(refund.id);
    await gateway.until(refund.id, "succeeded");
    expect(gateway.paidOut(payment)).toEqual([amountMinor]);
  });

  it("gives a reviewer's rejection note back to the agent, and frees the amount", async () => {
    const { payment, refund } = await gateway.waiting();
    await gateway.decide(refund.id, "reject", { message: "Outside the return window" });
    expect((await gateway.get(`/v1/refunds/${refund.id}`)).body).toMatchObject({
      status: "rejected",
      decisionNote: "Outside the return window",
    });
    expect((await gateway.get(`/v1/payments/${payment.id}`)).body.refundableMinor).toBe(10_000);
  });

  it("lets an agent cancel before the send, and not after", async () => {
    const unsent = await gateway.waiting();
    expect((await gateway.call("POST", `/v1/refunds/${unsent.refund.id}/cancel`)).body.status).toBe("canceled");
    const sent = await gateway.waiting();
    await gateway.approve(sent.refund.id);
    await gateway.until(sent.refund.id, "succeeded");
    expect(await gateway.call("POST", `/v1/refunds/${sent.refund.id}/cancel`)).toMatchObject({
      status: 409,
      body: { code: "wrong_status" },
    });
  });

  it("ends a wait when the refund changes", async () => {
    const { refund } = await gateway.waiting();
    const waiting = gateway.get(`/v1/refunds/${refund.id}?wait=25`);
    await gateway.decide(refund.id, "reject");
    expect((await waiting).body.status).toBe("rejected");
  });

  it("takes full as what remains", async () => {
    const { payment } = await gateway.waiting(2500);
    expect((await gateway.request({ paymentId: payment.id, full: true })).body.amountMinor).toBe(7500);
  });

  it("lists refunds by key, payment and status, a page at a time", async () => {
    const payment = await gateway.pay();
    const made = [];
    for (const amountMinor of [1, 2, 3])
      made.unshift((await gateway.request({ paymentId: payment.id, amountMinor })).body);
    const first = (await gateway.get(`/v1/refunds?paymentId=${payment.id}&status=awaiting_approval&limit=2`)).body;
    const second = (await gateway.get(`/v1/refunds?paymentId=${payment.id}&limit=2&cursor=${first.nextCursor}`)).body;
    expect([...first.data, ...second.data].map(({ id }) => id)).toEqual(made.map(({ id }) => id));
    expect(second.nextCursor).toBeUndefined();
    expect((await gateway.get(`/v1/refunds?requestKey=${made[1].requestKey}`)).body.data).toMatchObject([
      { id: made[1].id },
    ]);
  });
});

describe("races", () => {
  it("makes one refund of 50 identical requests at once", async () => {
    const payment = await gateway.pay();
    const answers = await times(50, () =>
      gateway.request({ paymentId: payment.id, requestKey: "fifty", amountMinor: 2500 }),
    );
    expect(answers.map(({ status }) => status).sort()).toEqual([...Array(49).fill(200), 201]);
    expect(new Set(answers.map(({ body }) => body.id)).size).toBe(1);
    expect(answers.find(({ status }) => status === 200).body).toMatchObject({
      replayed: true,
      nextStep: expect.stringContaining("no new refund"),
    });
    await gateway.approve(answers[0].body.id);
    await gateway.until(answers[0].body.id, "succeeded");
    expect(gateway.paidOut(payment)).toEqual([2500]);
  });

  it("refuses the same key with any field changed", async () => {
    const [payment, other] = [await gateway.pay(), await gateway.pay()];
    const first = {
      paymentId: payment.id,
      requestKey: "fixed",
      amountMinor: 10_000,
      currency: "usd",
      reason: "duplicate",
      note: "a",
    };
    const { body: refund } = await gateway.request(first);
    const changes = [
      { paymentId: other.id },
      { paymentId: "pi_nothing" },
      { amountMinor: 1 },
      { amountMinor: null, full: true },
      { currency: "eur" },
      { reason: "requested_by_customer" },
      { note: null },
    ];
    for (const change of changes) {
      expect(await gateway.request({ ...first, ...change })).toMatchObject({
        status: 409,
        body: { code: "request_key_conflict", refundId: refund.id },
      });
    }
    expect((await gateway.request({ ...first, paymentId: payment.chargeId })).status).toBe(200);
  });

  it("never lets 20 keys racing on one payment pass its amount", async () => {
    const payment = await gateway.pay(10_000);
    const answers = await times(20, (index) => gateway.request({ paymentId: payment.id, amountMinor: 1000 + index }));
    const accepted = answers.filter(({ status }) => status === 201).map(({ body }) => body);
    expect(accepted).toHaveLength(9);
    expect(answers.filter(({ body }) => body.code === "amount_exceeds_refundable")).toHaveLength(11);
    await Promise.all(accepted.map(({ id }) => gateway.approve(id)));
    await Promise.all(accepted.map(({ id }) => gateway.until(id, "succeeded")));
    expect(gateway.paidOut(payment).sort()).toEqual(accepted.map(({ amountMinor }) => amountMinor).sort());
  });

  it("refuses the same amount under a new key, naming the first", async () => {
    const payment = await gateway.pay();
    const answers = await times(10, () => gateway.request({ paymentId: payment.id, full: true }));
    const [winner, ...others] = answers.sort((a, b) => a.status - b.status);
    expect(winner.status).toBe(201);
    for (const other of others)
      expect(other.body).toMatchObject({ code: "duplicate_in_flight", refundId: winner.body.id });
  });

  it("makes one refund of two approvals at once", async () => {
    const { payment, refund } = await gateway.waiting();
    const action = `/admin/refunds/${refund.id}/approve`;
    const form = hiddenFields((await gateway.open(`/admin/refunds/${refund.id}`)).html, action);
    const answers = await times(2, () => gateway.post(action, form));
    const [first, second] = answers.map(({ status, headers }) => [status, headers.get("Location")]);
    expect([first[0], second]).toEqual([303, first]);
    await gateway.until(refund.id, "succeeded");
    expect(gateway.paidOut(payment)).toEqual([2500]);
  });

  it("sends once when a queue message is delivered several times at once", async () => {
    const { payment, refund } = await gateway.waiting();
    gateway.sandbox.stripe.latencyMs = 300;
    await gateway.approve(refund.id);
    await gateway.sandbox.sendToQueue("REFUND_QUEUE", Array(4).fill({ refundId: refund.id }));
    await gateway.until(refund.id, "succeeded");
    gateway.sandbox.stripe.latencyMs = 0;
    expect(gateway.sandbox.stripe.calls.filter((call) => call.idempotencyKey === refund.id)).toHaveLength(1);
    expect(gateway.paidOut(payment)).toEqual([2500]);
  });
});

describeWithBrowser("in Chromium", () => {
  it("approves the sample request from the printed link", async () => {
    const { sandbox } = gateway;
    const browser = await launchBrowser();
    try {
      const page = await browser.newPage({ javaScriptEnabled: false });
      await page.goto(sandbox.signInUrl(`/admin/refunds/${sandbox.sampleRefundId}`));
      expect((await gateway.get(`/v1/refunds/${sandbox.sampleRefundId}`)).body.events).toHaveLength(1);
      await page.getByRole("button", { name: "Approve $25.00" }).click();
      await page.locator(".standing").getByText("Succeeded", { exact: true }).waitFor();
    } finally {
      await browser.close();
    }
    expect(gateway.paidOut((await gateway.get(`/v1/payments/${sandbox.samplePaymentId}`)).body)).toEqual([2500]);
  });
});
