import { loadOnce } from "../load-once.ts";
import type { ProviderKind } from "../provider.ts";
import { dashboardUrl } from "./dashboard.ts";
import { EVENT_TYPES } from "./event-types.ts";
import { STRIPE_LIMITS } from "./limits.ts";
import { stripeConnect } from "./marketplace.ts";
import { PERMISSIONS } from "./permissions.ts";

export const loadStripeAdapter = loadOnce(() => import("./adapter.ts"));

export const stripe: ProviderKind = {
  label: "Stripe",
  limits: STRIPE_LIMITS,
  currencies: null,
  canVerifyAccount: true,
  marketplace: stripeConnect,
  hasMetadata: true,
  hasSignals: true,
  followUpPermissions: { cancellation: ["Subscriptions", "Invoices"], creditNotes: ["Credit Notes", "Invoices"] },
  hasPurchases: true,
  secretAdvice: [
    "Make a restricted key, and do not tag it as an agent's key: Stripe would hold its refunds for a second approval.",
    "Give it write access to Charges and Refunds, and read access to PaymentIntents, Disputes, Events, Accounts and Basic Business Contact Information.",
    "So that payments are found by what their customers know, add read access to Customers, Checkout Sessions and Invoices.",
    "If you use credit notes, Radar reviews or separate transfers, add read access to Credit Notes, Reviews or Transfers. Otherwise a person decides each refund that has one.",
    "If you capture only part of a hold, add read access to Balance, so that the released part is not taken for a refund.",
  ],
  permissions: PERMISSIONS,
  chargeIdIsReceiptNumber: false,
  checkSteps: [
    "Open the payment in Stripe's Dashboard and look at its refunds.",
    "A refund made by this request has this refund's id in its metadata, as refundgate_id.",
    "Under Developers, Logs, search for the same id as the idempotency key to see each attempt.",
  ],
  dashboardUrl,
  webhooks: {
    eventTypes: EVENT_TYPES,
    looksSigned: (headers) => /^t=\d+,v1=[0-9a-f]{64}\b/.test(headers.get("stripe-signature") ?? ""),
    read: async (...given) => (await loadStripeAdapter()).readWebhook(...given),
  },

  isPaymentId: (text) => /^(pi|ch|py|cs|in)_\w{1,100}$/.test(text),

  secretProblem(secret, mode) {
    if (secret.startsWith("pk_")) return "is a publishable key, which cannot refund. Use a restricted key.";
    if (secret.startsWith("sk_org"))
      return "is an organization key, which reaches many accounts. Use a restricted key.";
    const keyMode = /^[sr]k_(test|live)_\w+$/.exec(secret)?.[1];
    if (keyMode === undefined) return `is not a Stripe key: it must begin with rk_${mode}_ or sk_${mode}_.`;
    return keyMode === mode ? null : `is a ${keyMode} key, but this is a ${mode} workspace.`;
  },

  open: async (...given) => (await loadStripeAdapter()).openAccount(...given),
};
