import Stripe from "stripe";
import { expect, test } from "vitest";
import { StripeStandIn } from "../../src/sandbox/stripe/stand-in.ts";

const KEY = "rk_test_sample";

function setUp(permissions = {}) {
  const standIn = new StripeStandIn();
  standIn.addKey(KEY, "acct_1", permissions);
  standIn.addConnectedAccount("acct_1", "acct_2");
  return { standIn, api: new Stripe(KEY, { httpClient: Stripe.createFetchHttpClient(standIn.fetch) }).v1 };
}

const statusOf = (call) =>
  call.then(
    () => 200,
    (error) => error.statusCode,
  );

test("an invoice is paid by a charge that shows neither it nor its customer's address", async () => {
  const { api } = setUp();
  const { id: customer } = await api.customers.create({ email: "jo@sample.example" });
  const { id } = await api.invoices.create({ customer });
  await api.invoiceItems.create({ customer, invoice: id, amount: 1900, currency: "usd" });
  const invoice = await api.invoices.pay(id, { payment_method: "pm_card_visa", expand: ["payments"] });
  expect(invoice).toMatchObject({ status: "paid", number: expect.stringMatching(/-0001$/) });
  const [charge] = (await api.charges.list()).data;
  expect(charge).toMatchObject({
    amount: 1900,
    customer,
    payment_intent: invoice.payments.data[0].payment.payment_intent,
  });
  expect(JSON.stringify(charge)).not.toMatch(new RegExp(`${id}|${invoice.number}|jo@`));
});

test.each([
  ["2024-06-20", 300],
  [undefined, 0],
])("a partial capture under version %s counts %i as refunded", async (apiVersion, refunded) => {
  const { api } = setUp();
  const { id } = await api.paymentIntents.create({
    amount: 1000,
    currency: "usd",
    confirm: true,
    capture_method: "manual",
  });
  await api.paymentIntents.capture(id, { amount_to_capture: 700 }, apiVersion && { apiVersion });
  expect((await api.charges.list()).data[0].amount_refunded).toBe(refunded);
});

test("a restricted key is refused by resource, by expansion, on writes and on a connected account", async () => {
  const { standIn, api } = setUp({
    lacks: ["Customers"],
    readOnly: ["Charges and Refunds"],
    connect: { lacks: ["Events"] },
  });
  const { chargeId: charge } = standIn.createPayment(KEY, { amount: 100, currency: "usd" });
  const connected = { stripeAccount: "acct_2" };
  const allowed = [
    api.charges.list(),
    api.events.list(),
    api.accounts.retrieveCurrent(),
    api.customers.list({}, connected),
  ];
  expect(await Promise.all(allowed.map(statusOf))).toEqual([200, 200, 200, 200]);
  const refused = [
    api.customers.list(),
    api.charges.list({ expand: ["data.customer"] }),
    api.refunds.create({ charge }),
    api.events.list({}, connected),
    api.accounts.retrieveCurrent({}, connected),
  ];
  expect(await Promise.all(refused.map(statusOf))).toEqual([403, 403, 403, 403, 403]);
});
