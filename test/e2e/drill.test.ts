import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { commandEnv } from "../support/command-line.ts";
import { useGateway } from "../support/gateway.ts";

const gateway = useGateway({ cronMs: 0 });
beforeAll(() => {
  gateway.sandbox.stripe.laterMs = 1500;
});

function start(args = ["--json"], env = {}) {
  const { url, agentKey, stripeKey, stripeUrl } = gateway.sandbox;
  const variables = {
    REFUNDGATE_URL: url,
    REFUNDGATE_API_KEY: agentKey,
    STRIPE_TEST_KEY: stripeKey,
    STRIPE_API_URL: stripeUrl,
    ...env,
  };
  const child = execFile(process.execPath, ["src/cli/main.ts", "drill", ...args], { env: commandEnv(variables) });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) child[stream].on("data", (chunk) => (output[stream] += chunk));
  const ended = once(child, "close").then(([code]) => ({ code, ...output }));
  const linked = () => {
    const ids = [...output.stderr.matchAll(/\/admin\/refunds\/(\w+)\n/g)].map(([, id]) => id);
    expect(ids, output.stderr).toHaveLength(3);
    return ids;
  };
  return { child, ended, requests: () => vi.waitFor(linked, { timeout: 30_000 }) };
}

async function approveAll(run) {
  const ids = await run.requests();
  for (const id of ids) await gateway.approve(id);
  return ids;
}

async function failure(run) {
  const { code, stdout } = await run.ended;
  const { ok, checks } = JSON.parse(stdout);
  expect({ code, ok }).toEqual({ code: 1, ok: false });
  return checks.flatMap((check) => (check.ok ? [] : `${check.name}: ${check.detail}`)).join("\n");
}

const refundOf = async (id) => (await gateway.get(`/v1/refunds/${id}`)).body;
const statuses = (ids) => Promise.all(ids.map(async (id) => (await refundOf(id)).status));
const paymentOf = async (id) => (await gateway.get(`/v1/payments/${(await refundOf(id)).paymentId}`)).body;
const paymentsMade = () => gateway.sandbox.stripe.counts["POST /v1/payment_intents"] ?? 0;

/** Passes calls on to a server of the sandbox, and changes the answers to its reads. */
async function rewriting(target: string, change: (body) => object) {
  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    const answer = await fetch(target + request.url, {
      method,
      headers: { Authorization: headers.authorization, "Content-Type": headers["content-type"] ?? "" },
      body: (await text(request)) || undefined,
    });
    const body = await answer.json();
    response.writeHead(answer.status, { "Content-Type": "application/json" });
    response.end(JSON.stringify(method === "GET" ? change(body) : body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test("passes once a person approves, and again with a recorder key in another currency", async () => {
  const first = start([]);
  const ids = await approveAll(first);
  const { code, stdout, stderr } = await first.ended;
  expect(code, stdout).toBe(0);
  expect(stdout.match(/^ok +(refund|repeat|changed repeat|pending refund|late failure) /gm)).toHaveLength(5);
  expect(stdout.match(/^ok +(saved customer|invoice|older capture|credit note|cancellation) /gm)).toHaveLength(5);
  expect(gateway.sandbox.stripe.followUps.moneyMoved()).toEqual([]);
  expect(await statuses(ids)).toEqual(["succeeded", "succeeded", "failed"]);
  expect(gateway.paidOut(await paymentOf(ids[0]))).toEqual([2000]);
  expect(stdout + stderr).not.toMatch(/(rg|sk|rk)_test_/);

  const second = start(["--json", "--currency", "jpy"], { REFUNDGATE_RECORDER_KEY: gateway.sandbox.recorderKey });
  const [again] = await approveAll(second);
  const result = await second.ended;
  expect({ code: result.code, ...JSON.parse(result.stdout) }, result.stdout).toMatchObject({ code: 0, ok: true });
  expect(await refundOf(again)).toMatchObject({ currency: "jpy", status: "succeeded" });
}, 90_000);

test("names the permission to add when a payment is not found or shows too little", async () => {
  const REFUNDGATE_URL = await rewriting(gateway.sandbox.url, (body) => ({ ...body, data: [], refundableMinor: 2000 }));
  const run = start(["--json"], { REFUNDGATE_URL });
  await approveAll(run);
  expect(await failure(run)).toMatch(
    /^saved customer: .*Customers\.\ninvoice: .*Invoices\.\nolder capture: .*\$20\.00 as refundable.*Balance\.$/,
  );
});

test("fails if Stripe refuses the credit note, or a cancellation leaves the customer with credit", async () => {
  const { unconfirmed } = gateway.sandbox.stripe;
  unconfirmed.linkedRefundIsCreditable = false;
  onTestFinished(() => {
    unconfirmed.linkedRefundIsCreditable = true;
  });
  const withCredit = (body) => (body.object === "customer" ? { ...body, balance: -500 } : body);
  const run = start(["--json"], { STRIPE_API_URL: await rewriting(gateway.sandbox.stripeUrl, withCredit) });
  await approveAll(run);
  expect(await failure(run)).toMatch(/^credit note: Stripe refused a credit note .*\ncancellation: Money moved/m);
});

test.each([
  [{ STRIPE_TEST_KEY: "sk_live_sample" }, /STRIPE_TEST_KEY is a live key/],
  [{ STRIPE_TEST_KEY: "rk_live_sample" }, /STRIPE_TEST_KEY is a live key/],
  [{ REFUNDGATE_API_KEY: "rg_live_sample" }, /REFUNDGATE_API_KEY is a live key/],
  [{ REFUNDGATE_RECORDER_KEY: "rg_live_sample" }, /REFUNDGATE_RECORDER_KEY is a live key/],
  [{ STRIPE_TEST_KEY: "" }, /STRIPE_TEST_KEY is not set/],
])("refuses %j without making a payment", async (env, reason) => {
  const before = paymentsMade();
  const detail = await failure(start(["--json"], env));
  expect(detail).toMatch(reason);
  expect(detail).not.toContain("_live_sample");
  expect(paymentsMade()).toBe(before);
});

test("says that it needs an internal agent, without making a payment", async () => {
  const before = paymentsMade();
  const run = start(["--json"], { REFUNDGATE_API_KEY: gateway.sandbox.customerAgentKey });
  expect(await failure(run)).toMatch(/^set-up: .*needs the key of an internal one/);
  expect(paymentsMade()).toBe(before);
});

test("refuses a workspace that says it is live, whatever the key looks like", async () => {
  const before = paymentsMade();
  const REFUNDGATE_URL = await rewriting(gateway.sandbox.url, (body) => ({ ...body, mode: "live" }));
  expect(await failure(start(["--json"], { REFUNDGATE_URL }))).toMatch(/^set-up: .*not in test mode/);
  expect(paymentsMade()).toBe(before);
});

test("fails with the reviewer's reason, and cancels the other requests", async () => {
  const run = start();
  const ids = await run.requests();
  await gateway.decide(ids[1], "reject", { message: "Not today" });
  expect(await failure(run)).toBe(`approvals: ${ids[1]} is rejected (Not today).`);
  expect(await statuses(ids)).toEqual(["canceled", "rejected", "canceled"]);
});

test("fails and cancels its requests when nobody approves in time", async () => {
  const run = start(["--json", "--timeout", "1"]);
  expect(await failure(run)).toMatch(/^approvals: Timed out/);
  expect(await statuses(await run.requests())).toEqual(["canceled", "canceled", "canceled"]);
});

test("fails and cancels its requests when interrupted", async () => {
  const run = start();
  const ids = await run.requests();
  run.child.kill("SIGINT");
  expect(await failure(run)).toMatch(/interrupted/);
  expect(await statuses(ids)).toEqual(["canceled", "canceled", "canceled"]);
});

test("fails when Stripe holds a second refund", async () => {
  const run = start();
  const [id, ...others] = await run.requests();
  await gateway.approve(id);
  await gateway.until(id, "succeeded");
  gateway.sandbox.stripe.refundOutside((await paymentOf(id)).providerPaymentId, 100);
  for (const other of others) await gateway.approve(other);
  expect(await failure(run)).toMatch(/^refund: Stripe has 2 refunds/);
});

test("fails with the reason when the gateway withdraws an approval", async () => {
  const { stripe } = gateway.sandbox;
  const usualMode = stripe.webhookMode;
  stripe.webhookMode = "drop";
  onTestFinished(() => {
    stripe.webhookMode = usualMode;
  });
  const run = start();
  const ids = await run.requests();
  stripe.refundOutside((await paymentOf(ids[0])).providerPaymentId, 100);
  await gateway.approve(ids[0]);
  expect(await failure(run)).toMatch(/^approvals: .*withdrawn.*outside Refundgate/);
  expect(await statuses(ids)).toEqual(["canceled", "canceled", "canceled"]);
});

test("names each field in which Stripe's record disagrees", async () => {
  const wrong = { id: "re_other", amount: 1999, currency: "eur", metadata: {}, status: "pending" };
  const STRIPE_API_URL = await rewriting(gateway.sandbox.stripeUrl, (list) => ({
    ...list,
    data: list.data.map((refund) => ({ ...refund, ...wrong })),
  }));
  const run = start(["--json"], { STRIPE_API_URL });
  await approveAll(run);
  expect(await failure(run)).toMatch(
    /^refund: .*amount is 1999, not 2000.*eur, not usd.*refundgate_id is missing.*id is re_other.*pending, not succeeded/,
  );
});
