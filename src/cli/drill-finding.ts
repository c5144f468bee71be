/** Whether real payments are found by what their customers know, and with the right amount. Nothing is refunded. */
import { randomUUID } from "node:crypto";
import { formatMoney } from "../core/money/money.ts";
import type { Payment } from "../platform/operations/wire.ts";
import { type Setup, showPayment } from "./drill-setup.ts";
import { CliError } from "./errors.ts";

type FindingCheck = (setup: Setup, runId: string) => Promise<string>;

const sampleAddress = (): string => `sample-${randomUUID()}@example.com`;

async function expectFound({ agent }: Setup, payment: Payment, query: string, permission: string): Promise<void> {
  const { data } = await agent.listPayments({ query });
  if (data.some(({ id }) => id === payment.id)) return;
  throw new CliError(
    `A search for ${query} does not find ${payment.providerPaymentId}. ` +
      `Check that the connection's key has read access to ${permission}.`,
  );
}

export const FINDING_CHECKS: Record<string, FindingCheck> = {
  async "saved customer"(setup, runId) {
    const { stripe, amountMinor, currency } = setup;
    const email = sampleAddress();
    const customer = await stripe.saveCustomer(email, runId);
    const paymentId = await stripe.pay("pm_card_visa", amountMinor * 2, currency, runId, { customer });
    await expectFound(setup, await showPayment(setup, paymentId), email, "Customers");
    return `${paymentId} is found by an address that only its Customer holds.`;
  },

  async invoice(setup, runId) {
    const { stripe, amountMinor, currency } = setup;
    const customer = await stripe.saveCustomer(sampleAddress(), runId);
    const { paymentId, number } = await stripe.payInvoice(customer, amountMinor * 2, currency);
    await expectFound(setup, await showPayment(setup, paymentId), number, "Invoices");
    return `${paymentId} is found by its invoice's number, ${number}.`;
  },

  async "older capture"(setup, runId) {
    const { stripe, amountMinor, currency } = setup;
    // The released part is the smaller, so its size alone does not tell it from a refund.
    const [held, captured] = [amountMinor * 3, amountMinor * 2];
    const paymentId = await stripe.pay("pm_card_visa", held, currency, runId, { capture_method: "manual" });
    await stripe.captureInOlderStyle(paymentId, captured);
    const { refundableMinor } = await showPayment(setup, paymentId);
    const money = (minor: number): string => formatMoney(minor, currency);
    const story = `Of ${money(held)} held, ${money(captured)} was captured`;
    if (refundableMinor === captured) return `${story}, and all of that is refundable.`;
    throw new CliError(
      `${story}, but ${paymentId} shows ${money(refundableMinor)} as refundable. ` +
        "Check that the connection's key has read access to Balance.",
    );
  },
};
