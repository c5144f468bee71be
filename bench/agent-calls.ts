/** The calls that programs make: over HTTP, over MCP and through the client. */
import { formatMoney } from "../src/core/money/money.ts";
import { A_MONTH, COMMON_NAME, get, needsPayment, needsRequest, RARE_AMOUNT, showing, tool } from "./call-kit.ts";

const confined = (path) => (it) =>
  it.stage.call(path(it), { client: it.number % 16, headers: { "Refundgate-Customer": it.email } });
const asking = ({ fresh }) => ({ paymentId: fresh.id, requestKey: fresh.id, amountMinor: 2500, currency: "usd" });
const itsRefund = ({ refundId }) => ({ refundId });
const itsOrder = ({ orderId }) => ({ query: orderId });
const note = "The warehouse has the parcel.";
const ITEM = "Merino wool socks";

/** One search through each interface. `expected` is some text of the answer. */
function searchEverywhere(name, queryOf, expected = "pay_") {
  const input = (it) => ({ query: queryOf(it) });
  const overHttp = get((it) => `/v1/payments?${new URLSearchParams(input(it))}`);
  return {
    [`HTTP search by ${name}`]: showing(expected, overHttp),
    [`MCP search by ${name}`]: showing(expected, tool("list_payments", input)),
    [`client search by ${name}`]: showing(expected, (it) => it.client.listPayments(input(it))),
  };
}

function refundsEverywhere(name, queryOf, expected) {
  const input = (it) => ({ query: queryOf(it) });
  const overHttp = get((it) => `/v1/refunds?${new URLSearchParams(input(it))}`);
  return {
    [`HTTP refunds by ${name}`]: showing(expected, overHttp),
    [`MCP refunds by ${name}`]: showing(expected, tool("get_refund_status", input)),
    [`client refunds by ${name}`]: showing(expected, (it) => it.client.listRefunds(input(it))),
  };
}

/** A payment that is recorded, and whose items have not yet been read from the provider. */
async function unopenedPayment(stage) {
  const { stripe, stripeKey, recorderKey } = stage.sandbox;
  const order = { lines: [{ description: ITEM, unitAmount: 4000 }] };
  const { chargeId } = stripe.createPayment(stripeKey, { amount: 4000, currency: "usd", checkout: {}, order });
  return JSON.parse(await stage.call("/v1/payments", { body: { providerPaymentId: chargeId }, key: recorderKey }));
}

const payments = (filters) => get((it) => `/v1/payments?${typeof filters === "string" ? filters : filters(it)}`);
const commonName = (filters) => payments(`query=${COMMON_NAME}&${filters}`);

export const AGENT_CALLS = {
  "HTTP new request": needsPayment((it) => it.stage.call("/v1/refunds", { body: asking(it) })),
  "MCP new request": needsPayment(tool("request_refund", asking)),
  "MCP (2025) new request": needsPayment(tool("request_refund", asking, { is2025: true })),
  "client new request": needsPayment((it) => it.client.requestRefund(asking(it))),
  "HTTP repeat": needsRequest(({ stage, fresh }) => stage.request(fresh.paymentId)),
  "HTTP status": get(({ refundId }) => `/v1/refunds/${refundId}`),
  "MCP status": tool("get_refund_status", itsRefund),
  "MCP (2025) status": tool("get_refund_status", itsRefund, { is2025: true }),
  "client status": ({ client, refundId }) => client.getRefund(refundId),
  "HTTP note": needsRequest(({ stage, fresh }) => stage.call(`/v1/refunds/${fresh.id}/notes`, { body: { note } })),
  "MCP note": needsRequest(tool("add_refund_note", ({ fresh }) => ({ refundId: fresh.id, note }))),
  "client note": needsRequest(({ client, fresh }) => client.addRefundNote(fresh.id, { note })),
  "HTTP cancel": needsRequest(({ stage, fresh }) => stage.call(`/v1/refunds/${fresh.id}/cancel`, { body: {} })),
  "HTTP receipt": get(({ refundId }) => `/v1/refunds/${refundId}/receipt`),

  "HTTP payment with items": showing(
    ITEM,
    get(({ number }) => `/v1/payments/pi_b${number}`),
  ),
  "MCP payment with items": showing(
    ITEM,
    tool("list_payments", ({ number }) => ({ query: `pi_b${number}` })),
  ),
  "client payment with items": showing(ITEM, ({ client, number }) => client.getPayment(`pi_b${number}`)),
  "HTTP payment, opened for the first time": {
    prepare: unopenedPayment,
    run: showing(
      '"items":[{',
      get(({ fresh }) => `/v1/payments/${fresh.id}`),
    ),
  },
  "HTTP record a payment": ({ stage: { sandbox }, stage }) => {
    const { chargeId } = sandbox.stripe.createPayment(sandbox.stripeKey, { amount: 100, currency: "usd" });
    return stage.call("/v1/payments", { body: { providerPaymentId: chargeId }, key: sandbox.recorderKey });
  },

  ...searchEverywhere(
    "order",
    ({ orderId }) => orderId,
    ({ paymentId }) => paymentId,
  ),
  "MCP (2025) search by order": tool("list_payments", itsOrder, { is2025: true }),
  ...searchEverywhere("first name and initial", ({ name }) => name.replace(/( .).*/, "$1.")),
  ...searchEverywhere("card digits", ({ last4 }) => `card ending in ${last4}`),
  ...searchEverywhere(
    "name and amount in the text",
    ({ name, amountMinor, currency }) => `${name} ${formatMoney(amountMinor, currency)}`,
  ),
  "HTTP search by a signature": showing(
    "pay_",
    payments(({ name }) => `query=Thanks, Dr. ${name} | Head of Sales`),
  ),
  "HTTP search by initial and surname": showing(
    "pay_",
    payments(({ name }) => `query=${name.replace(/^(.)\S+/, "$1.")}`),
  ),
  "HTTP search by a common name and an initial that none has": payments(`query=${COMMON_NAME} Z.`),
  "HTTP search by a common name and card digits in the text": payments(({ last4 }) => `query=${COMMON_NAME} ${last4}`),
  "HTTP search by an amount in the text": showing("pay_", payments("query=$10.00")),
  "HTTP search by e-mail": showing(
    "pay_",
    payments(({ email }) => `query=${email}`),
  ),
  "HTTP search by full name": showing(
    "pay_",
    payments(({ name }) => `query=${name}`),
  ),
  "HTTP search by first name": showing(
    "pay_",
    payments(({ first }) => `query=${first}`),
  ),
  "HTTP search by first name and amount": payments(
    ({ first, amountMinor }) => `query=${first}&amountMinor=${amountMinor}`,
  ),
  "HTTP search by first name, amount and currency": payments(
    ({ first, amountMinor, currency }) => `query=${first}&amountMinor=${amountMinor}&currency=${currency}`,
  ),
  "HTTP search by a common name and a rare amount": commonName(`amountMinor=${RARE_AMOUNT}`),
  "HTTP search by a common name and an amount that none has": commonName("amountMinor=1234"),
  "HTTP search by a common name and a rare currency": commonName("currency=jpy"),
  "HTTP search by a common name and a currency that none has": commonName("currency=mxn"),
  "HTTP search by a common name and a common currency": commonName("currency=usd"),
  "HTTP search by a common name and a card that none has": commonName("last4=0000"),
  "HTTP search by a common name and month": commonName(A_MONTH),
  "HTTP search by a common amount and a currency that none has": payments("amountMinor=1000&currency=mxn"),
  "HTTP search by a card that none has": payments("last4=0000"),
  "HTTP search by amount and month": payments(({ amountMinor }) => `amountMinor=${amountMinor}&${A_MONTH}`),
  "HTTP payments in a rare currency": payments("currency=jpy"),

  "HTTP refunds by status": get(() => "/v1/refunds?status=succeeded"),
  ...refundsEverywhere(
    "full name",
    ({ name }) => name,
    ({ refundId }) => refundId,
  ),
  ...refundsEverywhere("a direct refund's order", ({ directlyRefunded }) => directlyRefunded.orderId, "outsideRefunds"),
  "HTTP refunds by first name": get(({ first }) => `/v1/refunds?query=${first}`),
  "HTTP refunds by a common name and an initial": get(() => `/v1/refunds?query=${COMMON_NAME} B.`),

  "HTTP one customer's payments": showing(
    "pay_",
    confined(() => "/v1/payments"),
  ),
  "HTTP one customer's payments in a currency": confined(() => "/v1/payments?currency=usd"),
  "HTTP one customer's search by a common name": confined(() => `/v1/payments?query=${COMMON_NAME}`),
  "HTTP one customer's refunds": showing(
    ({ refundId }) => refundId,
    confined(() => "/v1/refunds"),
  ),
  "HTTP customer token": ({ stage, email }) =>
    stage.call("/v1/customer-tokens", { body: { customer: email }, client: 4 }),
  "HTTP whoami": get(() => "/v1/whoami"),
  "HTTP health": get(() => "/health"),
};
