/** Whose key this is and what it may read. Every check is a GET: only a real refund shows whether it may write. */

import type Stripe from "stripe";
import type { ConnectionProblem } from "../../core/connection-problem.ts";
import type { Connection } from "../../core/policy/policy.ts";
import { type Permission, ProviderProblem } from "../provider.ts";
import { Forbidden, isAboutTheRequest, problemOf } from "./errors.ts";

type Api = Stripe["v1"];
type Probe = (api: Api, options: Stripe.RequestOptions) => Promise<unknown>;

const ONE = { limit: 1 };

export const PERMISSIONS: (Permission & { probe: Probe })[] = [
  {
    name: "Charges and Refunds",
    need: "to_send",
    purpose: "read payments and their refunds",
    probe: (api, as) => api.charges.list({ ...ONE, expand: ["data.refunds"] }, as),
  },
  {
    name: "PaymentIntents",
    need: "to_send",
    purpose: "read payments",
    probe: (api, as) => api.paymentIntents.list(ONE, as),
  },
  {
    name: "Disputes",
    need: "to_save",
    purpose: "read disputed payments",
    probe: (api, as) => api.disputes.list(ONE, as),
  },
  {
    name: "Events",
    need: "to_save",
    purpose: "make up for lost webhooks",
    probe: (api, as) => api.events.list(ONE, as),
  },
  {
    name: "Customers",
    need: "advised",
    purpose: "find a saved customer's payments and see their credit",
    probe: (api, as) => api.customers.list(ONE, as),
  },
  {
    name: "Checkout Sessions",
    need: "advised",
    purpose: "find Checkout orders",
    probe: (api, as) => api.checkout.sessions.list(ONE, as),
  },
  {
    name: "Invoices",
    need: "advised",
    purpose: "find payments by invoice number and notice credit notes",
    probe: (api, as) => api.invoicePayments.list({ ...ONE, expand: ["data.invoice"] }, as),
  },
  {
    name: "Early Fraud Warnings",
    need: "advised",
    purpose: "warn of a payment that was reported as fraud",
    probe: (api, as) => api.radar.earlyFraudWarnings.list(ONE, as),
  },
  {
    name: "Credit Notes",
    need: "optional",
    purpose: "see how an invoice was credited and, with write access, issue credit notes",
    probe: (api, as) => api.creditNotes.list(ONE, as),
  },
  {
    name: "Subscriptions",
    need: "optional",
    purpose: "see whether a subscription renews and, with write access, cancel it",
    probe: (api, as) => api.subscriptions.list(ONE, as),
  },
  {
    name: "Reviews",
    need: "optional",
    purpose: "see whether a Radar review is still open",
    probe: (api, as) => api.reviews.list(ONE, as),
  },
  {
    name: "Transfers",
    need: "optional",
    purpose: "see whether a seller was paid by a separate transfer",
    probe: (api, as) => api.transfers.list(ONE, as),
  },
  {
    name: "Balance",
    need: "optional",
    purpose: "tell the released part of a hold from a refund",
    probe: (api, as) => api.balanceTransactions.list(ONE, as),
  },
];

/** One at a time, and stopping at the first failure, so that many first uses at once cannot flood Stripe. */
export async function findMissingPermissions(api: Api, options: Stripe.RequestOptions): Promise<string[]> {
  const missing: string[] = [];
  for (const { name, probe } of PERMISSIONS) {
    await probe(api, options).catch((error: unknown) => {
      const problem = problemOf(error);
      if (problem instanceof Forbidden) missing.push(name);
      else if (!isAboutTheRequest(error)) throw problem;
    });
  }
  return missing;
}

interface AccountReads {
  ownAccount(): Promise<{ id: string }>;
  /** A restricted key cannot read a connected account itself, so its charges stand for it. */
  connectedCharges(): Promise<unknown>;
}

function ifForbidden(diagnosis: ConnectionProblem): (problem: unknown) => never {
  return (problem) => {
    throw problem instanceof Forbidden ? new Forbidden(diagnosis) : problem;
  };
}

/** Stripe's reference names the first for reading one's own account, but its refusals are reported to ask for the second. */
const ACCOUNT_PERMISSIONS = ["Accounts", "Basic Business Contact Information"];

export async function readAccountId(secretName: string, ownAccount: AccountReads["ownAccount"]): Promise<string> {
  const lack: ConnectionProblem = { code: "lacks_read_access", secretName, permissions: ACCOUNT_PERMISSIONS };
  return (await ownAccount().catch(ifForbidden(lack))).id;
}

export async function verifyAccount(connection: Connection, reads: AccountReads): Promise<void> {
  const { accountId, platformAccountId, secretName } = connection;
  const expected = platformAccountId ?? accountId;
  const own = await readAccountId(secretName, reads.ownAccount);
  if (own !== expected)
    throw new ProviderProblem({ code: "wrong_account", secretName, accountId: own, expectedAccountId: expected });
  if (platformAccountId === null) return;
  await reads
    .connectedCharges()
    .catch(ifForbidden({ code: "cannot_act_for_account", secretName, accountId, permission: "Connect" }));
}
