/** What a key may be allowed to read, and the read that shows whether it is. */

import type Stripe from "stripe";
import type { Permission } from "../provider.ts";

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
