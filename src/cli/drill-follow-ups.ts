/**
 * Whether Stripe takes the calls that issue a credit note and cancel a subscription, and moves no money for them.
 * They are the gateway's own calls, made with the drill's key, so they can be tried before an owner turns them on.
 */
import { randomUUID } from "node:crypto";
import type { WriteResult } from "../providers/follow-ups.ts";
import { ProviderProblem } from "../providers/provider.ts";
import { findCreditNote, issueCreditNote } from "../providers/stripe/credit-notes.ts";
import { cancelAtPeriodEnd, cancelNow, readSubscription } from "../providers/stripe/subscriptions.ts";
import type { Access } from "../providers/stripe/writes.ts";
import type { Setup } from "./drill-setup.ts";
import { CliError } from "./errors.ts";

type Api = Access["api"];

function expectDone<Made>(result: WriteResult<Made>, what: string, permission: string): Made {
  if (result.outcome === "done") return result;
  if (result.outcome === "refused" && result.code === "not_permitted")
    throw new CliError(`STRIPE_TEST_KEY needs write access to ${permission}.`);
  const verdict = result.outcome === "refused" ? "refused" : "did not confirm";
  throw new CliError(`Stripe ${verdict} ${what}. Its Dashboard says why, under Developers, Logs.`);
}

async function expectNothingOwed(api: Api, customerId: string): Promise<void> {
  const customer = await api.customers.retrieve(customerId);
  const pending = await api.invoiceItems.list({ customer: customerId, pending: true });
  if (customer.deleted || customer.balance !== 0 || pending.data.length > 0)
    throw new CliError(`Money moved: ${customerId} now has a balance or a pending invoice item.`);
}

async function creditNote({ stripe, amountMinor, currency }: Setup, customer: string, access: Access): Promise<string> {
  const { api } = access;
  // In full, since refunds lower what can be credited, and Stripe does not say whether the linked one is exempt.
  const { paymentId, invoiceId } = await stripe.payInvoice(customer, amountMinor, currency);
  const { id: providerRefundId } = await api.refunds.create({ payment_intent: paymentId });
  const note = { invoiceId, providerRefundId, amountMinor, refundId: `drill-${randomUUID()}`, emailsCustomer: false };
  const issued = expectDone(await issueCreditNote(access, note), `a credit note for ${invoiceId}`, "Credit Notes");
  const found = await findCreditNote(access, invoiceId, providerRefundId);
  if (found?.id !== issued.creditNote.id) throw new CliError(`${invoiceId} does not list its new credit note.`);
  const refunds = await api.refunds.list({ payment_intent: paymentId });
  if (refunds.data.length !== 1) throw new CliError(`Money moved: ${paymentId} has ${refunds.data.length} refunds.`);
  await expectNothingOwed(api, customer);
  return `${found.number} links the refund ${providerRefundId}, and made no other refund and no credit.`;
}

async function cancellation({ amountMinor, currency }: Setup, customer: string, access: Access): Promise<string> {
  const { api } = access;
  const plan = { currency, unit_amount: amountMinor, product_data: { name: "Sample plan" } };
  const price = await api.prices.create({ ...plan, recurring: { interval: "month" } });
  const { id, latest_invoice: first } = await api.subscriptions.create({ customer, items: [{ price: price.id }] });

  expectDone(await cancelAtPeriodEnd(access, id, randomUUID()), `to end ${id} with its period`, "Subscriptions");
  const ending = await readSubscription(access, id);
  if (!ending?.endsAt || ending.renewsAt) throw new CliError(`${id} is still set to renew.`);
  expectDone(await cancelNow(access, id), `to cancel ${id}`, "Subscriptions");
  if ((await readSubscription(access, id))?.status !== "canceled") throw new CliError(`${id} is not canceled.`);

  if ((await api.subscriptions.retrieve(id)).latest_invoice !== first)
    throw new CliError(`Money moved: canceling ${id} made an invoice.`);
  await expectNothingOwed(api, customer);
  return `${id} was set to end with its period, then canceled at once, with no proration and no final invoice.`;
}

function withNewCustomer(action: string, check: typeof creditNote): (setup: Setup, runId: string) => Promise<string> {
  return async (setup, runId) => {
    const customer = await setup.stripe.saveCustomer(`sample-${randomUUID()}@example.com`, runId);
    return setup.stripe
      .attempt(action, (api) => check(setup, customer, { api, options: {} }))
      .catch((error: unknown) => {
        throw error instanceof ProviderProblem ? new CliError(error.message) : error;
      });
  };
}

export const FOLLOW_UP_CHECKS = {
  "credit note": withNewCustomer("try a credit note", creditNote),
  cancellation: withNewCustomer("try a cancellation", cancellation),
};
