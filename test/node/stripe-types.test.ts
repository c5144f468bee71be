/** What really passes between the adapter and the stand-in, compiled against the Stripe SDK's types. */
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openAccount } from "../../src/providers/stripe/adapter.ts";
import { readRequest } from "../../src/sandbox/stripe/http.ts";
import { StripeStandIn } from "../../src/sandbox/stripe/stand-in.ts";

const KEY = "rk_test_sample";
const CONNECTION = { mode: "test", accountId: "acct_1", platformAccountId: null, orderIdKey: "order_id" };

/** The SDK's types for each route's parameters and for its reply, or for the items of its list. */
const TYPES = {
  "GET /v1/account": ["AccountRetrieveCurrentParams", "Account"],
  "GET /v1/balance_transactions": ["BalanceTransactionListParams", "BalanceTransaction"],
  "GET /v1/charges": ["ChargeListParams", "Charge"],
  "GET /v1/charges/:id": ["ChargeRetrieveParams", "Charge"],
  "GET /v1/checkout/sessions": ["Checkout.SessionListParams", "Checkout.Session"],
  "GET /v1/checkout/sessions/:id": ["Checkout.SessionRetrieveParams", "Checkout.Session"],
  "GET /v1/checkout/sessions/:id/line_items": ["Checkout.SessionListLineItemsParams", "LineItem"],
  "GET /v1/credit_notes": ["CreditNoteListParams", "CreditNote"],
  "POST /v1/credit_notes": ["CreditNoteCreateParams", "CreditNote"],
  "GET /v1/customers": ["CustomerListParams", "Customer"],
  "GET /v1/customers/:id": ["CustomerRetrieveParams", "Customer"],
  "GET /v1/disputes": ["DisputeListParams", "Dispute"],
  "GET /v1/events": ["EventListParams", "Event"],
  "GET /v1/invoice_payments": ["InvoicePaymentListParams", "InvoicePayment"],
  "GET /v1/invoices/:id": ["InvoiceRetrieveParams", "Invoice"],
  "GET /v1/invoices/:id/lines": ["InvoiceListLineItemsParams", "InvoiceLineItem"],
  "GET /v1/payment_intents": ["PaymentIntentListParams", "PaymentIntent"],
  "GET /v1/payment_intents/:id": ["PaymentIntentRetrieveParams", "PaymentIntent"],
  "GET /v1/payment_intents/:id/amount_details_line_items": [
    "PaymentIntentListAmountDetailsLineItemsParams",
    "PaymentIntentAmountDetailsLineItem",
  ],
  "GET /v1/radar/early_fraud_warnings": ["Radar.EarlyFraudWarningListParams", "Radar.EarlyFraudWarning"],
  "GET /v1/refunds": ["RefundListParams", "Refund"],
  "POST /v1/refunds": ["RefundCreateParams", "Refund"],
  "GET /v1/refunds/:id": ["RefundRetrieveParams", "Refund"],
  "GET /v1/reviews": ["ReviewListParams", "Review"],
  "GET /v1/reviews/:id": ["ReviewRetrieveParams", "Review"],
  "GET /v1/subscriptions": ["SubscriptionListParams", "Subscription"],
  "GET /v1/subscriptions/:id": ["SubscriptionRetrieveParams", "Subscription"],
  "POST /v1/subscriptions/:id": ["SubscriptionUpdateParams", "Subscription"],
  "DELETE /v1/subscriptions/:id": ["SubscriptionCancelParams", "Subscription"],
  "GET /v1/transfers": ["TransferListParams", "Transfer"],
};

const PRELUDE = `import type Stripe from "stripe";
/** The stand-in may leave fields out, but may not invent one or give one another type. */
type Some<T> = T extends string | number | boolean | null | undefined ? T : T extends (infer Item)[] ? Some<Item>[] : { [K in keyof T]?: Some<T[K]> };`;

/** A form has only text, so numbers and booleans are told by their look. */
function parametersOf(encoded: string) {
  const parameters = {};
  for (const [name, text] of new URLSearchParams(encoded)) {
    const path = name.replaceAll("]", "").split("[");
    let parent = parameters;
    for (const [index, key] of path.slice(0, -1).entries()) {
      parent[key] ??= /^\d+$/.test(path[index + 1]) ? [] : {};
      parent = parent[key];
    }
    parent[path.at(-1)] = /^(\d+|true|false)$/.test(text) ? JSON.parse(text) : text;
  }
  return parameters;
}

const METHODS = ["konbini", "customer_balance", "promptpay", "sepa_debit", "us_bank_account", "blik", "klarna", "link"];
/** It has more lines than Stripe embeds. */
const ORDER = { lines: Array(12).fill({ description: "Mug", unitAmount: 400, tax: 50, discount: 50 }), shipping: 200 };

async function useEveryCall(standIn: StripeStandIn, fetch) {
  const provider = openAccount(CONNECTION, KEY, { settings: { optional: () => null }, fetch, now: Date.now });
  const pay = (more) =>
    standIn.createPayment(KEY, { amount: 5000, currency: "usd", email: "jo@sample.example", name: "Jo", ...more });
  const billed = pay({ checkout: { mode: "subscription" }, customer: { name: "Jo" }, card: { name: "jo" } });
  const [troubled, held] = [
    pay({ destination: "acct_2", applicationFee: 100 }),
    pay({ captured: 0, releaseStyle: "listed" }),
  ];
  const others = [
    pay({ order: ORDER }),
    pay({ checkout: {}, order: ORDER }),
    pay({ invoice: {}, order: ORDER }),
    pay({ failed: true }),
    ...METHODS.map((method) => pay({ method })),
  ];
  standIn.capture(held.chargeId, 4000);
  standIn.dispute(troubled.chargeId);
  standIn.signals.warnOfFraud(troubled.chargeId);
  standIn.signals.openReview(troubled.chargeId);
  standIn.signals.transfer(troubled.chargeId, { amount: 100 });
  standIn.signals.creditCustomer(billed.customerId, 100, "eur");

  await provider.verifyAccount();
  await provider.findMissingPermissions();
  for (const payment of [billed, troubled, held, ...others]) {
    const wanted = { customer: true, labels: true, signals: true };
    const { instructionsEmail } = await provider.readPayment(payment.paymentIntentId, wanted);
    await provider.readPurchase({ providerPaymentId: payment.paymentIntentId, currency: "usd", purchase: null });
    const terms = { amountMinor: 5000, submitted: { reason: "duplicate" }, sending: { instructionsEmail } };
    const sent = await provider.send({ id: `rf_${payment.chargeId}`, ...terms }, payment);
    if (sent.outcome === "created") await provider.lookUp({}, sent.refund.id);
  }
  for (const id of [billed.chargeId, billed.sessionId, billed.invoiceId]) await provider.readPayment(id);
  const { invoiceId, subscriptionId } = billed;
  const providerRefundId = standIn.refundsOf(billed.chargeId)[0].id;
  await provider.issueCreditNote({ invoiceId, providerRefundId, amountMinor: 5000, refundId: "rf_1" });
  await provider.findCreditNote(invoiceId, providerRefundId);
  await provider.readSubscription(subscriptionId);
  for (const when of ["at_period_end", "now"]) await provider.cancelSubscription(subscriptionId, when, when);
  for (let count = 0; count < 11; count++) standIn.refundOutside(held.chargeId, 1);
  const range = { from: 0, to: Date.now(), cursor: null };
  for (const list of ["listPayments", "listLabels", "listProviderEvents"]) await provider[list](range);
}

/** Gives the errors. The first of these lines is line 2. */
function compile(lines: string[]): string[] {
  const folder = mkdtempSync(join(tmpdir(), "stripe-types-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const paths = { stripe: [resolve("node_modules/stripe/esm/stripe.esm.node.d.ts")] };
  const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, types: [], module: "preserve", paths };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  writeFileSync(join(folder, "captured.ts"), [PRELUDE.replaceAll("\n", " "), ...lines].join("\n"));
  const tsc = resolve("node_modules/typescript/bin/tsc");
  const { stdout, stderr } = spawnSync(process.execPath, [tsc, "-p", "."], { cwd: folder, encoding: "utf8" });
  return (stdout + stderr).split(/\n(?=\S)/).filter(Boolean);
}

test("the adapter's requests and the stand-in's replies fit the SDK's types", { timeout: 60_000 }, async () => {
  const standIn = new StripeStandIn();
  standIn.addKey(KEY, "acct_1");
  const lines = new Set<string>();
  const routes = new Set<string>();
  await useEveryCall(standIn, async (url, init) => {
    const { route, query, body } = await readRequest(url, init);
    const response = await standIn.fetch(url, init);
    const reply = await response.clone().json();
    const [parameters, object] = TYPES[route] ?? [];
    routes.add(route);
    lines.add(`(${JSON.stringify(parametersOf(`${query}&${body}`))}) satisfies Stripe.${parameters};`);
    for (const item of response.ok ? (reply.data ?? [reply]) : [])
      lines.add(`(${JSON.stringify(item)}) satisfies Some<Stripe.${object}>;`);
    return response;
  });
  expect(Object.keys(TYPES)).toEqual(expect.arrayContaining([...routes]));
  expect([...routes].filter((route) => !route.startsWith("GET"))).toHaveLength(4);

  const mistakes = [
    `({ destination_details: { type: "konbini", konbini: {} } }) satisfies Some<Stripe.Refund>;`,
    `({ latest_charge: { object: "charge", invoice: "in_1" } }) satisfies Some<Stripe.PaymentIntent>;`,
    `({ invoice: "in_1", refund: "re_1" }) satisfies Stripe.CreditNoteCreateParams;`,
  ];
  expect(compile([...mistakes, ...lines])).toEqual([
    expect.stringMatching(/^captured\.ts\(2,.*'konbini'/),
    expect.stringMatching(/^captured\.ts\(3,.*'invoice'/),
    expect.stringMatching(/^captured\.ts\(4,.*'refund'/),
  ]);
});
