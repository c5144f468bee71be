/** Every call and page, alternating between a small ledger and a large one. */
import { Refundgate } from "../src/client/index.ts";
import { isoTime } from "../src/core/calendar.ts";
import { refundIdFor } from "../src/core/ids.ts";
import { customerOf } from "./ledgers.ts";
import { LARGE, median, printTable, SMALL, Stage, timed } from "./stage.ts";

const SAMPLES = 60;
const WARM_UP = 30;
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
  "page: review": get(({ refundId }) => `/admin/refunds/${refundId}`),
  "page: reject": needsRequest(({ stage, fresh }) => stage.submit(`/admin/refunds/${fresh.id}/reject`)),
  "page: payments": page(({ first }) => `/payments?query=${first}`),
  "page: refunds": page(() => "/refunds"),
  "page: overview": page(() => "/overview"),
  "page: overview of a year": page(() => `/overview?from=${dayAgo(364)}&to=${dayAgo(0)}`),
  "page: a statement's rows": page(() => `/statement?from=${dayAgo(364)}&to=${dayAgo(0)}&currency=usd&line=total`),
  "page: limits": page(() => "/limits"),
  "page: audit log": page(() => "/audit"),
};

async function sample(definition, { stage, payments, client }) {
  const { run, prepare } = typeof definition === "function" ? { run: definition } : definition;
  const number = 10 * Math.floor((Math.random() * payments) / 10);
  const customer = customerOf(number);
  const refundId = refundIdFor(stage.sandbox.workspaceId, customer.orderId);
  const it = { stage, client, number, ...customer, refundId, fresh: await prepare?.(stage) };
  await stage.meter();
  const ms = await timed(() => run(it));
  return { ms, ...(await stage.meter()) };
}

/** Every round takes one sample of every call on each ledger, so that warming up and noise fall on all alike. */
async function measure(sides) {
  const samples = new Map(Object.keys(CASES).map((call) => [call, sides.map(() => [])]));
  for (let round = -WARM_UP; round < SAMPLES; round++) {
    for (const [call, definition] of Object.entries(CASES).sort(() => Math.random() - 0.5)) {
      for (const [index, side] of sides.entries()) {
        const taken = await sample(definition, side);
        if (round >= 0) samples.get(call)[index].push(taken);
      }
    }
  }
  return samples;
}

export async function calls({ payments: large = LARGE }) {
  const sides = [];
  for (const payments of [SMALL, large]) {
    const stage = await Stage.start("metered", { payments });
    sides.push({ stage, payments, client: new Refundgate({ url: stage.sandbox.url, apiKey: stage.keys[3] }) });
  }
  const samples = await measure(sides);
  const typical = (taken, unit = "ms") => median(taken.map((each) => each[unit]));
  const rows = [...samples].map(([call, [small, big]]) => {
    const overHttp = call.replace(/^(MCP( \(2025\))?|client)/, "HTTP");
    return {
      call,
      "small ms": typical(small),
      "large ms": typical(big),
      ratio: typical(big) / typical(small),
      "against HTTP": overHttp === call ? "" : typical([...small, ...big]) / typical(samples.get(overHttp).flat()),
      "D1 trips": typical(big, "trips"),
      "most rows read": Math.max(...big.map(({ rowsRead }) => rowsRead)),
    };
  });
  printTable(`Calls on ${SMALL} and on ${large} payments`, rows);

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
