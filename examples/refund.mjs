// Requests a refund of an order, and waits for the outcome. Running it again does not refund again.
// Usage: node refund.mjs ORDER_ID AMOUNT_MINOR CURRENCY, with REFUNDGATE_URL and REFUNDGATE_API_KEY set.
import { Refundgate } from "refundgate";

const [orderId, amount, currency] = process.argv.slice(2);
if (!currency || !/^\d+$/.test(amount)) throw new Error("Usage: node refund.mjs ORDER_ID AMOUNT_MINOR CURRENCY");

const refundgate = new Refundgate({ url: process.env.REFUNDGATE_URL, apiKey: process.env.REFUNDGATE_API_KEY });

// A search also matches names and e-mail addresses, so keep only this order's payments.
const payments = [];
for await (const payment of refundgate.listPayments({ query: orderId })) {
  if (payment.orderId === orderId) payments.push(payment);
}
if (payments.length !== 1) throw new Error(`Order ${orderId} has ${payments.length} payments, not one.`);

const paymentId = payments[0].id;
const amountMinor = Number(amount);
const requestKey = `${paymentId}:${amountMinor}`;
const requested = await refundgate.requestRefund({ paymentId, amountMinor, currency, requestKey });
console.log(`${requested.status}: ${requested.amountDisplay} ${requested.approvalUrl}`);

const refund = await refundgate.waitForRefund(requested.id);
console.log(`${refund.status}: ${refund.nextStep}`);
if (refund.status !== "succeeded") process.exitCode = 1;
