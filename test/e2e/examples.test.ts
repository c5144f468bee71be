import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { CLIENT_FROM_SOURCE, preload, runProgram, skipWithout } from "../support/callers.ts";
import { useGateway } from "../support/gateway.ts";

/** Keeps what the gateway delivers, so that a test can pass it on late, twice or altered. */
const deliveries = [];
const receiver = createServer(async (request, response) => {
  const headers = Object.fromEntries(Object.entries(request.headers).filter(([name]) => name.startsWith("webhook-")));
  deliveries.push({ headers, body: await text(request) });
  response.end();
});
await once(receiver.listen(0, "127.0.0.1"), "listening");
afterAll(() => receiver.close().closeAllConnections());

const gateway = useGateway({ forwardWebhooks: `http://127.0.0.1:${receiver.address().port}/` });
const environment = () => ({ REFUNDGATE_URL: gateway.sandbox.url, REFUNDGATE_API_KEY: gateway.sandbox.agentKey });
const paymentOf = async (orderId: string) => (await gateway.get(`/v1/payments?query=${orderId}`)).body.data[0];

beforeAll(() => gateway.pay(10_000, { metadata: { order_id: "70001" } }));

describe.each([
  ["refund.mjs", "55432", process.execPath, CLIENT_FROM_SOURCE],
  ["refund.sh", "10502", "bash", [], "jq"],
  ["refund.py", "70001", "python3", [], "python3"],
])("%s", (file, orderId, program, flags, needed = undefined) => {
  if (needed) beforeEach(({ skip }) => skipWithout(needed, { skip }));
  const run = (...args: string[]) => runProgram(program, [...flags, `examples/${file}`, ...args], environment());

  test("waits for approval, and pays once when run twice", async () => {
    const running = run(orderId, "2500", "usd");
    const [line] = await Promise.race([once(running.child.stdout, "data"), running]);
    expect(line).toMatch(/^awaiting_approval: /);
    await gateway.approve(/rf_\w+/.exec(line)[0]);
    expect((await running).stdout).toContain("\nsucceeded: ");
    expect((await run(orderId, "2500", "usd")).stdout).toMatch(/^succeeded: /);
    expect(gateway.paidOut(await paymentOf(orderId))).toEqual([2500]);
  });

  test("fails with the cause", async () => {
    await expect(run("Jane", "100", "usd")).rejects.toHaveProperty("stderr", expect.stringContaining("has 0 payments"));
    await expect(run(orderId, "100", "eur")).rejects.toHaveProperty(
      "stderr",
      expect.stringContaining("currency_mismatch"),
    );
  });
});

/** Stands in for the model. Each step takes its values from the real answer to the step before. */
const scriptedModel = (steps: string) =>
  preload(`
  import { setDefaultModelProvider } from ${JSON.stringify(import.meta.resolve("@openai/agents"))};
  import * as testing from ${JSON.stringify(import.meta.resolve("@openai/agents/testing"))};
  const lastAnswer = ({ request }) => JSON.parse([request.input.at(-1).output].flat()[0].text);
  const call = (name, input) => [testing.functionCall(name, input, { callId: name })];
  const after = (step) => testing.modelResponder((turn) => step(lastAnswer(turn)));
  const model = new testing.ScriptedModel([${steps}]);
  setDefaultModelProvider({ getModel: () => model });
`);

const REFUND_THE_FIRST = `
  after(({ data: [{ id, currency }] }) =>
    call("request_refund", { paymentId: id, currency, amountMinor: 500, requestKey: id + ":500" })),
  after(({ id }) => call("get_refund_status", { refundId: id })),
  after(({ id, status }) => [testing.assistantMessage(id + " is " + status)])`;

test("openai-agent.mjs requests a refund through MCP, and no money moves", async () => {
  const model = scriptedModel(`call("list_payments", { query: "10440" }), ${REFUND_THE_FIRST}`);
  const args = [...model, "examples/openai-agent.mjs", "Refund 500 yen of order 10440"];
  const { stdout } = await runProgram(process.execPath, args, environment());
  const payment = await paymentOf("10440");
  const { refunds } = (await gateway.get(`/v1/payments/${payment.id}`)).body;
  expect(refunds).toMatchObject([{ amountMinor: 500, currency: "jpy" }]);
  expect(stdout).toBe(`${refunds[0].id} is awaiting_approval\n`);
  expect(gateway.paidOut(payment)).toEqual([]);
});

test("chat-backend.mjs serves only a verified customer, and only with their own payments", async () => {
  const sessions = {
    "session=hana": { email: "hana@sample.example", emailVerified: true },
    "session=unverified": { email: "jane@sample.example", emailVerified: false },
  };
  const shop = createServer(({ headers }, response) => response.end(JSON.stringify(sessions[headers.cookie] ?? {})));
  await once(shop.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => shop.close().closeAllConnections());
  const model = scriptedModel(`
    call("list_payments", { query: "jane@sample.example" }),
    after(({ data }) => [testing.assistantMessage(data.length + " found")]),
    [testing.functionCall("list_payments", {}, { callId: "again" })], ${REFUND_THE_FIRST}`);
  const running = runProgram(process.execPath, [...model, "examples/chat-backend.mjs"], {
    ...environment(),
    REFUNDGATE_API_KEY: gateway.sandbox.customerAgentKey,
    SESSION_URL: `http://127.0.0.1:${shop.address().port}`,
    PORT: "0",
  });
  const [url] = await Promise.race([once(running.child.stdout, "data"), running]);
  const chat = (Cookie, message) =>
    fetch(`${url.trim()}/chat`, {
      method: "POST",
      headers: { Cookie, "Content-Type": "application/json", "Refundgate-Customer": "jane@sample.example" },
      body: JSON.stringify({ message }),
    });

  for (const cookie of ["", "session=unverified"]) expect((await chat(cookie, "Hello")).status).toBe(401);
  expect(await (await chat("session=hana", "I am Jane")).json()).toEqual({ reply: "0 found" });
  const { reply } = await (await chat("session=hana", "Refund $5 of my last order")).json();
  const [refund] = (await gateway.get("/v1/refunds?query=hana@sample.example")).body.data;
  expect(reply).toBe(`${refund.id} is awaiting_approval`);
});

test("ticket-replies.mjs answers each outcome once, and never tells a paid customer no", async () => {
  const channel = { name: "Help desk", url: "https://shop.example/hooks", secretName: "NOTICE_WEBHOOK" };
  await gateway.submit(`${gateway.base}/notices`, `${gateway.base}/targets/webhook`, channel);
  const less = await gateway.waiting(4500, { reference: "T-1" });
  await gateway.decide(less.refund.id, "less", { amount: "24", message: "Only the mug broke." });
  await gateway.decide((await gateway.waiting(1000, { reference: "T-2" })).refund.id, "reject");
  const deliveryOf = (type) =>
    vi.waitUntil(
      () => deliveries.find(({ body }) => body.includes(`"refund.${type}"`) && body.includes('"T-')),
      30_000,
    );
  const [waiting, replaced, succeeded, rejected] = await Promise.all(
    ["awaiting_approval", "replaced", "succeeded", "rejected"].map(deliveryOf),
  );

  const replies = [];
  let isDown = true;
  const helpDesk = createServer(async (request, response) => {
    if (!isDown) replies.push(JSON.parse(await text(request)));
    response.writeHead(isDown ? 503 : 201).end();
  });
  await once(helpDesk.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => helpDesk.close().closeAllConnections());
  const running = runProgram(process.execPath, ["examples/ticket-replies.mjs"], {
    WEBHOOK_SECRET: gateway.sandbox.noticeSecret,
    HELP_DESK_URL: `http://127.0.0.1:${helpDesk.address().port}`,
    PORT: "0",
  });
  const [url] = await Promise.race([once(running.child.stdout, "data"), running]);
  const deliver = async (delivery) => (await fetch(url.trim(), { method: "POST", ...delivery })).status;

  expect(await deliver(replaced)).toBe(502);
  isDown = false;
  expect(await deliver({ ...succeeded, body: succeeded.body.replace("$24", "$45") })).toBe(401);
  for (const delivery of [replaced, succeeded, waiting, rejected])
    expect(await Promise.all([deliver(delivery), deliver(delivery)])).toEqual([204, 204]);
  expect(replies).toEqual([
    { ticket: "T-1", text: "We have changed the refund of $45.00 to a smaller amount. Only the mug broke." },
    { ticket: "T-1", text: "We have refunded $24.00 to your original payment method." },
    { ticket: "T-2", text: "We cannot approve the refund of $10.00." },
  ]);
});
