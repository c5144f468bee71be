import { once } from "node:events";
import { createServer } from "node:http";
import Stripe from "stripe";
import { describe, expect, onTestFinished, test } from "vitest";
import { Settings } from "../../src/platform/settings.ts";
import { ProviderProblem } from "../../src/providers/provider.ts";
import { openAccount } from "../../src/providers/stripe/adapter.ts";
import { StripeStandIn } from "../../src/sandbox/stripe/stand-in.ts";

const KEY = "rk_test_SampleKeyWXYZ";
const CONNECTION = { mode: "test", accountId: "acct_1", platformAccountId: null, orderIdKey: "order_id" };
const REFUND = { id: "rf_1", amountMinor: 500, submitted: { reason: null }, transferTerms: null, sending: {} };
const PAYMENT = { chargeId: "ch_1", providerPaymentId: "pi_1" };
const RANGE = { from: 0, to: 1000, cursor: null };
const REPLAYED = { "Idempotent-Replayed": "true" };
const MADE = { id: "re_1", object: "refund", amount: 500, status: "succeeded", metadata: { refundgate_id: "rf_1" } };

const raw =
  (status, body, headers = {}) =>
  () =>
    new Response(body, { status, headers: { "Request-Id": "req_1", ...headers } });
const json = (status, body, headers = {}) => raw(status, JSON.stringify(body), headers);
const error = (status, code, fields = {}, headers = {}) =>
  json(status, { error: { type: "invalid_request_error", message: "No.", code, ...fields } }, headers);
const broken = (fields) => () => Promise.reject(Object.assign(new Error(`Failed with ${KEY}`), fields));
const cutOff = () =>
  new Response(
    new ReadableStream({
      start: (body) => body.enqueue(new TextEncoder().encode('{"id":"re_1",')),
      pull: (body) => body.error(new Error("terminated")),
    }),
  );

const open = (fetch, connection = {}) =>
  openAccount({ ...CONNECTION, ...connection }, KEY, { settings: new Settings({}), fetch, now: Date.now });

/** Gives the answers in order, and the last one from then on. */
function canned(answers, connection = {}) {
  const requests = [];
  const provider = open(async (url, { method, body, headers }) => {
    const answer = answers[requests.length] ?? answers.at(-1);
    requests.push({ line: `${method} ${url}`, body, headers: Object.fromEntries(new Headers(headers)) });
    return answer();
  }, connection);
  return { provider, requests };
}

const coded = (status, codes, outcome) => codes.map((code) => [`${status} ${code}`, error(status, code), outcome]);

const UNREADABLE = [
  ["500 that the SDK takes for success", json(500, { message: "x" })],
  ["500 with a refund as its body", json(500, MADE)],
  ["500 resource_missing", error(500, "resource_missing")],
  ["200 with another object", json(200, { ...MADE, object: "payout" })],
  ["200 with an empty object", json(200, {})],
  ...["null", '"ok"', "5", "true", "[]", ""].map((body) => [`200 with the body <${body}>`, raw(200, body)]),
  ["502 that is not JSON", raw(502, "<html>Bad gateway</html>")],
  ["403 that is not JSON", raw(403, "<html>Blocked</html>")],
  ["an error that is a string", json(400, { error: "no" })],
  ["an error whose fields are not text", error(400, 7, { message: { text: "No." } })],
  ["JSON that stops early", raw(200, '{"id":"re_1",')],
  ["a connection cut during the body", cutOff],
  ["a time-out", broken({ name: "AbortError" })],
  ["a failed fetch", broken({})],
  ["ECONNRESET", broken({ code: "ECONNRESET" })],
  ["EPIPE", broken({ code: "EPIPE" })],
];

const ANSWERS = [
  ["200 with the refund", json(200, MADE), "created"],
  ["400 more than remains, no code", error(400, undefined, { param: "amount" }), "refused", true],
  ["400 more than remains, amount_too_large", error(400, "amount_too_large", { param: "amount" }), "refused"],
  ...coded(400, ["charge_already_refunded", "amount_too_large", "amount_too_small", "balance_insufficient"], "refused"),
  ...coded(
    400,
    ["parameter_missing", "parameter_unknown", "parameter_invalid_integer", "parameter_invalid_empty"],
    "refused",
  ),
  ...coded(400, ["charge_disputed", "refund_disputed_payment", "charge_not_refundable"], "refused"),
  ...coded(400, ["payment_intent_unexpected_state", "resource_missing", "livemode_mismatch"], "refused"),
  ...coded(404, ["resource_missing", "livemode_mismatch"], "refused"),
  ...coded(401, ["api_key_expired", undefined], "notRun"),
  ...coded(403, ["account_invalid", undefined], "notRun"),
  ["429 rate_limit", error(429, "rate_limit", {}, { "Stripe-Rate-Limited-Reason": "global-rate" }), "notRun"],
  ...coded(429, ["lock_timeout"], "notRun"),
  ...coded(400, ["rate_limit"], "notRun"),
  ...[400, 402, 403, 409].flatMap((status) => coded(status, ["approval_required"], "deferred")),
  ["replayed approval_required", error(400, "approval_required", {}, REPLAYED), "deferred"],
  ["400 idempotency_error", error(400, undefined, { type: "idempotency_error" }), "unknown"],
  ["400 idempotency_error on amount", error(400, undefined, { type: "idempotency_error", param: "amount" }), "unknown"],
  ...coded(409, ["idempotency_key_in_use"], "unknown"),
  ["409 as idempotency_error", error(409, "idempotency_key_in_use", { type: "idempotency_error" }), "unknown"],
  ["402 card_error", error(402, "card_declined", { type: "card_error" }), "unknown"],
  ...coded(402, ["balance_insufficient"], "unknown"),
  ...coded(400, ["unfamiliar", undefined, null], "refused").map((row) => [...row, true]),
  ...coded(400, ["idempotency_key_in_use"], "unknown"),
  ...["api_error", "card_error", undefined].map((type) => [`400 ${type}`, error(400, undefined, { type }), "unknown"]),
  ["307 with an error as its body", error(307, "approval_required"), "unknown"],
  ...[404, 418, 424].flatMap((status) => coded(status, [undefined], "unknown")),
  ...[500, 502, 503, 504].map((status) => [`${status}`, error(status, undefined, { type: "api_error" }), "unknown"]),
  ["replayed 500", error(500, undefined, {}, REPLAYED), "unknown"],
  ["500 that asks for a retry", error(500, undefined, {}, { "Stripe-Should-Retry": "true" }), "unknown"],
  ["500 that advises no retry", error(500, undefined, {}, { "Stripe-Should-Retry": "false" }), "unknown"],
  ["200 with another amount", json(200, { ...MADE, amount: 501 }), "unknown"],
  ["200 with no id", json(200, { ...MADE, id: undefined }), "unknown"],
  ...UNREADABLE.map(([label, answer]) => [label, answer, "unknown"]),
];

describe("sending a refund", () => {
  test.each(ANSWERS)("%s", async (_label, answer, outcome, needsLookup) => {
    const { provider, requests } = canned([answer]);
    const result = await provider.send(REFUND, PAYMENT);
    expect(result.outcome).toBe(outcome);
    expect(result.needsLookup).toBe(needsLookup);
    expect(result.replayed).toBe(outcome === "refused" ? false : undefined);
    expect(requests).toHaveLength(1);
    expect(JSON.stringify(result)).not.toContain("WXYZ");
  });

  test("a replayed refusal is marked as one", async () => {
    const { provider, requests } = canned([error(400, "charge_disputed", {}, REPLAYED)]);
    expect(await provider.send(REFUND, PAYMENT)).toEqual({
      outcome: "refused",
      replayed: true,
      answer: { httpStatus: 400, code: "charge_disputed", message: "No.", requestId: "req_1" },
    });
    expect(requests).toHaveLength(1);
  });

  test.each([
    ["says it has failed", json(200, { ...MADE, status: "failed" }), "failed", "failed"],
    ["agrees", json(200, MADE), "succeeded", "succeeded"],
    ["gets a 500", error(500), "pending", "unconfirmed"],
    ["finds nothing", error(404, "resource_missing"), "pending", "unconfirmed"],
    ["is cut off", cutOff, "pending", "unconfirmed"],
  ])("a replayed success is read again, and the read %s", async (_label, fresh, state, status) => {
    const { provider, requests } = canned([json(200, MADE, REPLAYED), fresh]);
    expect(await provider.send(REFUND, PAYMENT)).toMatchObject({
      outcome: "created",
      refund: { id: "re_1", state, status },
    });
    expect(requests.map(({ line }) => line)).toEqual([
      "POST https://api.stripe.com/v1/refunds",
      "GET https://api.stripe.com/v1/refunds/re_1",
    ]);
  });

  test.each([
    ["succeeded", {}, "succeeded", null],
    ["pending", { pending_reason: "insufficient_funds" }, "pending", "insufficient_funds"],
    ["requires_action", {}, "pending", null],
    ["failed", { failure_reason: "declined" }, "failed", "declined"],
    ["canceled", { failure_reason: "merchant_request" }, "failed", "merchant_request"],
    ["unfamiliar", {}, "pending", null],
    [null, {}, "pending", null],
  ])("a refund whose status is %s", async (status, fields, state, reason) => {
    const { provider, requests } = canned([json(200, { ...MADE, status, ...fields })]);
    expect(await provider.send(REFUND, PAYMENT)).toMatchObject({
      outcome: "created",
      refund: { id: "re_1", refundId: "rf_1", amountMinor: 500, state, status: status ?? "unknown", reason },
    });
    expect(requests).toHaveLength(1);
  });

  test.each([
    ["a plain refund", {}, {}, "charge=ch_1&amount=500&metadata[refundgate_id]=rf_1", {}],
    [
      "a reason, transfer terms and a connected account",
      {
        submitted: { reason: "duplicate", note: "Private" },
        transferTerms: { reverseTransfer: true, refundApplicationFee: false },
      },
      { platformAccountId: "acct_platform" },
      "charge=ch_1&amount=500&reason=duplicate&metadata[refundgate_id]=rf_1&reverse_transfer=true&refund_application_fee=false",
      { "stripe-account": "acct_1" },
    ],
  ])("the request for %s", async (_label, terms, connection, body, extraHeaders) => {
    const { provider, requests } = canned([json(200, MADE)], connection);
    await provider.send({ ...REFUND, ...terms }, PAYMENT);
    const headers = {
      accept: "application/json",
      authorization: `Bearer ${KEY}`,
      "content-length": String(body.length),
      "content-type": "application/x-www-form-urlencoded",
      "idempotency-key": "rf_1",
      "stripe-version": Stripe.API_VERSION,
      "user-agent": expect.stringContaining("Stripe/v1"),
      "x-stripe-client-user-agent": expect.any(String),
      ...extraHeaders,
    };
    expect(requests).toEqual([{ line: "POST https://api.stripe.com/v1/refunds", body, headers }]);
  });
});

const READS = {
  verifyAccount: (provider) => provider.verifyAccount(),
  "readPayment by intent": (provider) => provider.readPayment("pi_1"),
  "readPayment by charge": (provider) => provider.readPayment("ch_1"),
  listPayments: (provider) => provider.listPayments(RANGE),
  listProviderEvents: (provider) => provider.listProviderEvents(RANGE),
  lookUp: (provider) => provider.lookUp(REFUND, "re_1"),
};

async function problemFrom(snapshot) {
  const problem = await snapshot.catch((thrown) => thrown);
  expect(problem).toBeInstanceOf(ProviderProblem);
  return problem;
}

describe.each(Object.entries(READS))("%s", (name, read) => {
  test.each([
    ...UNREADABLE.map(([label, answer]) => [label, answer, false]),
    ["a list without data", json(200, { object: "list" }), false],
    ["a list of nulls", json(200, { object: "list", data: [null] }), false],
    ["429", error(429, "rate_limit"), false],
    ["401", error(401), true],
    ["403", error(403), true],
  ])("reports %s as a problem", async (label, answer, needsPerson) => {
    const { provider, requests } = canned([answer]);
    expect((await problemFrom(read(provider))).needsPerson).toBe(needsPerson);
    // A forbidden list is asked for once more, without its Customers.
    expect(requests).toHaveLength(name === "listPayments" && label === "403" ? 2 : 1);
  });
});

test.each(["readPayment by intent", "readPayment by charge", "lookUp"])(
  "%s gives null for a missing id",
  async (name) => {
    expect(await READS[name](canned([error(404, "resource_missing")]).provider)).toBeNull();
  },
);

test.each(["amount_captured", "amount_refunded"])("a charge without %s is a problem", async (field) => {
  const paid = { object: "charge", livemode: false, status: "succeeded", captured: true, refunds: { data: [] } };
  const charge = { ...paid, amount_captured: 900, amount_refunded: 0 };
  const { provider } = canned([json(200, charge), json(200, { ...charge, [field]: undefined })]);
  expect(await provider.readPayment("ch_1")).toMatchObject({ capturedMinor: 900, refundedMinor: 0 });
  await problemFrom(provider.readPayment("ch_1"));
});

describe.each([KEY, "rk_test_Sam******WXYZ", "sk_live_...WXYZ", "rk_test_…WXYZ"])("a key quoted as %s", (quoted) => {
  test.each([400, 401, 403, 500])("in a %i reaches no answer or problem", async (status) => {
    const { provider } = canned([error(status, undefined, { message: `The key '${quoted}' cannot do this.` })]);
    const { answer } = await provider.send(REFUND, PAYMENT);
    const forbidden = "The key lacks a permission, and Stripe did not say which. Check the key's permissions there.";
    expect(answer.message).toBe(status === 403 ? forbidden : "The key '(the key)' cannot do this.");
    const problem = await problemFrom(provider.readPayment("ch_1"));
    expect(`${problem.stack} ${problem.cause}`).not.toMatch(/k_test|k_live|WXYZ/);
  });
});

test.each(["paymentIntentId", "chargeId"])("the oldest of 250 refunds is found by %s", async (idName) => {
  const standIn = new StripeStandIn();
  standIn.addKey(KEY, "acct_1");
  const ids = standIn.createPayment(KEY, { amount: 10_000, currency: "usd" });
  const provider = open(standIn.fetch);
  const sent = await provider.send(REFUND, ids);
  for (let made = 1; made < 250; made++) standIn.refundOutside(ids.chargeId, 1);

  const { refunds, refundedMinor } = await provider.readPayment(ids[idName]);
  expect(new Set(refunds.map(({ id }) => id)).size).toBe(250);
  expect(refunds.filter(({ refundId }) => refundId === "rf_1")).toEqual([sent.refund]);
  expect(refunds.at(-1).id).toBe(sent.refund.id);
  expect(refundedMinor).toBe(749);
  expect(standIn.counts["GET /v1/refunds"]).toBe(3);
});

test.each([
  ["refused_no_code", true, []],
  ["refused_unlisted_code", true, []],
  ["refused_after_commit", true, [500]],
  ["refused_unsaved", false, [500]],
])("%s needs a lookup, and its repeat is marked as replayed: %s", async (fault, isSaved, made) => {
  const standIn = new StripeStandIn();
  standIn.addKey(KEY, "acct_1");
  const ids = standIn.createPayment(KEY, { amount: 10_000, currency: "usd" });
  standIn.scriptFaults(ids.chargeId, [fault]);
  const send = () => open(standIn.fetch).send(REFUND, ids);
  const refused = { outcome: "refused", needsLookup: true };
  expect(await send()).toMatchObject({ ...refused, replayed: false });
  expect(await send()).toMatchObject(isSaved ? { ...refused, replayed: true } : { outcome: "created" });
  expect(standIn.refundsOf(ids.chargeId).map(({ amount }) => amount)).toEqual(made);
});

test.each([301, 302, 303, 307, 308])("a %i from a real server is not followed", async (status) => {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push(`${request.method} ${request.url}`);
    response.writeHead(request.url === "/moved" ? 200 : status, { Location: "/moved" }).end(JSON.stringify(MADE));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const settings = new Settings({ STRIPE_API_URL: `http://127.0.0.1:${server.address().port}` });
  // Once another file has loaded wrangler, Node's fetch refuses a Content-Length that it did not set itself.
  const overTheWire = (url, init) => {
    const headers = new Headers(init.headers);
    headers.delete("Content-Length");
    return fetch(url, { ...init, headers });
  };
  const provider = openAccount(CONNECTION, KEY, { settings, fetch: overTheWire, now: Date.now });

  expect((await provider.send(REFUND, PAYMENT)).outcome).toBe("unknown");
  await problemFrom(provider.lookUp(REFUND, "re_1"));
  expect(seen).toEqual(["POST /v1/refunds", "GET /v1/refunds/re_1"]);
});
