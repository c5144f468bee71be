/** Every call and page, alternating between a small ledger and a large one. */
import { Refundgate } from "../src/client/index.ts";
import { AUDIT_KINDS } from "../src/core/audit.ts";
import { paymentIdFor, refundIdFor } from "../src/core/ids.ts";
import { isoTime } from "../src/core/time/calendar.ts";
import { OWNER_EMAIL } from "../src/sandbox/worker-vars.ts";
import { customerOf } from "./ledgers.ts";
import { LARGE, median, printTable, SMALL, Stage, timed } from "./stage.ts";

/** The commonest first name, and an amount that one payment in a thousand has. */
const COMMON_NAME = "baba";
const RARE_AMOUNT = 50_900;
/** Pages of the console that take no input. */
const PLAIN_PAGES =
  "attention resume bulk refunds payments overview audit limits rules agents connections members notices setup workspace";
const META = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

async function tool(stage, name, input, { is2025 } = {}) {
  const era = is2025
    ? { "MCP-Protocol-Version": "2025-11-25" }
    : { "MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": name };
  const headers = { "Content-Type": "application/json", Accept: "application/json, text/event-stream", ...era };
  const body = {
    jsonrpc: "2.0",
    id: 1,
    method: "tools/call",
    params: { name, arguments: input, _meta: is2025 ? undefined : META },
  };
  const text = await stage.call("/mcp", { body, headers, client: 1 });
  if (!text.includes("structuredContent")) throw new Error(text);
}

const get = (path) => (it) => it.stage.call(path(it), { client: it.number % 16 });
const page = (path) => get((it) => `/admin/w/${it.stage.sandbox.workspaceId}${path(it)}`);
const confined = (path) => (it) =>
  it.stage.call(path(it), { client: it.number % 16, headers: { "Refundgate-Customer": it.email } });
const asking = ({ fresh }) => ({ paymentId: fresh.id, requestKey: fresh.id, amountMinor: 2500, currency: "usd" });
const needsPayment = (run) => ({ run, prepare: async (stage) => ({ id: (await stage.pay(1))[0] }) });
const needsRequest = (run) => ({ run, prepare: async (stage) => stage.request((await stage.pay(1))[0], 2) });
const dayAgo = (days) => isoTime(Date.now() - days * 86_400_000).slice(0, 10);

/** Each gets a different refunded payment every time, so that no cache of one row flatters it. */
const CASES = {
  sweeper: ({ stage }) => stage.sandbox.tickCron(),
  "HTTP new request": needsPayment((it) => it.stage.call("/v1/refunds", { body: asking(it) })),
  "MCP new request": needsPayment((it) => tool(it.stage, "request_refund", asking(it))),
  "MCP (2025) new request": needsPayment((it) => tool(it.stage, "request_refund", asking(it), { is2025: true })),
  "client new request": needsPayment((it) => it.client.requestRefund(asking(it))),
  "HTTP repeat": needsRequest(({ stage, fresh }) => stage.request(fresh.paymentId)),
  "HTTP status": get(({ refundId }) => `/v1/refunds/${refundId}`),
  "MCP status": ({ stage, refundId }) => tool(stage, "get_refund_status", { refundId }),
  "MCP (2025) status": ({ stage, refundId }) => tool(stage, "get_refund_status", { refundId }, { is2025: true }),
  "client status": ({ client, refundId }) => client.getRefund(refundId),
  "HTTP search by order": get(({ orderId }) => `/v1/payments?query=${orderId}`),
  "MCP search by order": ({ stage, orderId }) => tool(stage, "list_payments", { query: orderId }),
  "MCP (2025) search by order": ({ stage, orderId }) =>
    tool(stage, "list_payments", { query: orderId }, { is2025: true }),
  "client search by order": async ({ client, orderId }) => await client.listPayments({ query: orderId }),
  "HTTP search by e-mail": get(({ email }) => `/v1/payments?query=${email}`),
  "HTTP search by full name": get(({ name }) => `/v1/payments?query=${name}`),
  "HTTP search by first name": get(({ first }) => `/v1/payments?query=${first}`),
  "HTTP search by first name and amount": get(
    ({ first, amountMinor }) => `/v1/payments?query=${first}&amountMinor=${amountMinor}`,
  ),
  "HTTP search by a common name and a rare amount": get(
    () => `/v1/payments?query=${COMMON_NAME}&amountMinor=${RARE_AMOUNT}`,
  ),
  "HTTP search by a common name and an amount that none has": get(
    () => `/v1/payments?query=${COMMON_NAME}&amountMinor=1234`,
  ),
  "HTTP search by a common name and a rare currency": get(() => `/v1/payments?query=${COMMON_NAME}&currency=jpy`),
  "HTTP search by a common name and a currency that none has": get(
    () => `/v1/payments?query=${COMMON_NAME}&currency=mxn`,
  ),
  "HTTP search by a common name and a common currency": get(() => `/v1/payments?query=${COMMON_NAME}&currency=usd`),
  "HTTP search by first name, amount and currency": get(
    ({ first, amountMinor, currency }) => `/v1/payments?query=${first}&amountMinor=${amountMinor}&currency=${currency}`,
  ),
  "HTTP search by a common name and a card that none has": get(() => `/v1/payments?query=${COMMON_NAME}&last4=0000`),
  "HTTP search by a common name and month": get(
    () => `/v1/payments?query=${COMMON_NAME}&from=${dayAgo(200)}&to=${dayAgo(170)}`,
  ),
  "HTTP search by a common amount and a currency that none has": get(
    () => "/v1/payments?amountMinor=1000&currency=mxn",
  ),
  "HTTP one customer's payments in a currency": confined(() => "/v1/payments?currency=usd"),
  "HTTP search by a card that none has": get(() => "/v1/payments?last4=0000"),
  "HTTP one customer's payments": confined(() => "/v1/payments"),
  "HTTP one customer's search by a common name": confined(() => `/v1/payments?query=${COMMON_NAME}`),
  "HTTP one customer's refunds": confined(() => "/v1/refunds"),
  "HTTP customer token": ({ stage, email }) =>
    stage.call("/v1/customer-tokens", { body: { customer: email }, client: 4 }),
  "HTTP search by amount and month": get(
    ({ amountMinor }) => `/v1/payments?amountMinor=${amountMinor}&from=${dayAgo(200)}&to=${dayAgo(170)}`,
  ),
  "HTTP payments in a rare currency": get(() => "/v1/payments?currency=jpy"),
  "HTTP payment": get(({ number }) => `/v1/payments/pi_b${number}`),
  "HTTP refunds by status": get(() => "/v1/refunds?status=succeeded"),
  "HTTP refunds by full name": get(({ name }) => `/v1/refunds?query=${name}`),
  "HTTP refunds by first name": get(({ first }) => `/v1/refunds?query=${first}`),
  "HTTP whoami": get(() => "/v1/whoami"),
  "HTTP receipt": get(({ refundId }) => `/v1/refunds/${refundId}/receipt`),
  "HTTP cancel": needsRequest(({ stage, fresh }) => stage.call(`/v1/refunds/${fresh.id}/cancel`, { body: {} })),
  "HTTP record a payment": ({ stage: { sandbox }, stage }) => {
    const { chargeId } = sandbox.stripe.createPayment(sandbox.stripeKey, { amount: 100, currency: "usd" });
    return stage.call("/v1/payments", { body: { providerPaymentId: chargeId }, key: sandbox.recorderKey });
  },
  "page: inbox": page(() => ""),
  "page: inbox of one agent": page(({ stage }) => `?agentId=${stage.sandbox.agentId}`),
  "page: inbox of what I can decide": page(() => "?mine=true"),
  "page: bulk draft": ({ stage }) =>
    stage.submit(`/admin/w/${stage.sandbox.workspaceId}`, { verb: "approve", all: "true" }),
  "page: payment": page(({ paymentId }) => `/payments/${paymentId}`),
  "page: customer": page(({ paymentId }) => `/customers/${paymentId}`),
  "page: erase a customer": page(({ paymentId }) => `/customers/${paymentId}/erase`),
  "page: agent": page(({ stage }) => `/agents/${stage.sandbox.agentId}`),
  "page: review": get(({ refundId }) => `/admin/refunds/${refundId}`),
  "page: reject": needsRequest(({ stage, fresh }) => stage.submit(`/admin/refunds/${fresh.id}/reject`)),
  "page: payments by first name": page(({ first }) => `/payments?query=${first}`),
  "page: refunds by status and month": page(() => `/refunds?status=succeeded&from=${dayAgo(200)}&to=${dayAgo(170)}`),
  "page: refunds of one agent": page(({ stage }) => `/refunds?agentId=${stage.sandbox.agentId}`),
  "page: refunds in a rare currency": page(() => "/refunds?currency=jpy"),
  "page: refunds by staff, who made none": page(() => "/refunds?agentId=staff"),
  "page: overview of a year": page(() => `/overview?from=${dayAgo(364)}&to=${dayAgo(0)}`),
  "page: a statement's rows": page(() => `/statement?from=${dayAgo(364)}&to=${dayAgo(0)}&currency=usd&line=total`),
  "page: audit log of one person": page(() => `/audit?person=${OWNER_EMAIL}`),
  "page: audit log of a month": page(() => `/audit?from=${dayAgo(200)}&to=${dayAgo(170)}`),
  ...Object.fromEntries(AUDIT_KINDS.map((kind) => [`page: audit log, ${kind}`, page(() => `/audit?kind=${kind}`)])),
  ...Object.fromEntries(PLAIN_PAGES.split(" ").map((name) => [`page: ${name}`, page(() => `/${name}`)])),
};

async function sample(definition, { stage, payments, client }) {
  const { run, prepare } = typeof definition === "function" ? { run: definition } : definition;
  const number = 10 * Math.floor((Math.random() * payments) / 10);
  const customer = customerOf(number);
  const refundId = refundIdFor(stage.sandbox.workspaceId, customer.orderId);
  const paymentId = paymentIdFor(stage.sandbox.stripeConnectionId, `ch_b${number}`);
  const it = { stage, client, number, ...customer, paymentId, refundId, fresh: await prepare?.(stage) };
  await stage.meter();
  const ms = await timed(() => run(it));
  return { ms, ...(await stage.meter()) };
}

/** Every round takes one sample of every call on each ledger, so that warming up and noise fall on all alike. */
async function measure(sides, rounds) {
  const samples = new Map(Object.keys(CASES).map((call) => [call, sides.map(() => [])]));
  for (let round = -Math.floor(rounds / 3); round < rounds; round++) {
    for (const [call, definition] of Object.entries(CASES).sort(() => Math.random() - 0.5)) {
      for (const [index, side] of sides.entries()) {
        const taken = await sample(definition, side);
        if (round >= 0) samples.get(call)[index].push(taken);
      }
    }
  }
  return samples;
}

export async function calls({ payments: large = LARGE, rounds }) {
  const sides = [];
  for (const payments of [SMALL, large]) {
    const stage = await Stage.start("metered", { payments });
    sides.push({ stage, payments, client: new Refundgate({ url: stage.sandbox.url, apiKey: stage.keys[3] }) });
  }
  const samples = await measure(sides, rounds);
  const typical = (taken, unit = "ms") => median(taken.map((each) => each[unit]));
  const mostRows = (taken) => Math.max(...taken.map(({ rowsRead }) => rowsRead));
  const rows = [...samples].map(([call, [small, big]]) => {
    const overHttp = call.replace(/^(MCP( \(2025\))?|client)/, "HTTP");
    return {
      call,
      "small ms": typical(small),
      "large ms": typical(big),
      ratio: typical(big) / typical(small),
      "against HTTP": overHttp === call ? "" : typical([...small, ...big]) / typical(samples.get(overHttp).flat()),
      "D1 trips": typical(big, "trips"),
      "most rows read, small": mostRows(small),
      "most rows read, large": mostRows(big),
    };
  });
  printTable(`Calls on ${SMALL} and on ${large} payments`, rows);
  const [worst] = rows.toSorted((a, b) => b.ratio - a.ratio);
  console.log(`Worst ratio: ${worst.ratio.toFixed(2)} (${worst.call}). Target: 1.5 or less, or under 50 ms`);

  const exports = [];
  for (const { stage, payments } of sides) {
    let lines;
    const ms = await timed(async () => {
      lines = (await stage.call(`/admin/w/${stage.sandbox.workspaceId}/export.csv`)).split("\n").length - 2;
    });
    exports.push({
      payments,
      "ledger MB": stage.ledgerBytes / 1e6,
      "rows exported": lines,
      ms,
      "rows a second": (1000 * lines) / ms,
    });
    await stage.close();
  }
  printTable("The whole export", exports);
}
