import Stripe from "stripe";
import { PROVIDER_TIMEOUT_MS } from "../../core/refund/schedule.ts";
import type { Fetch, ProviderKind } from "../provider.ts";
import { StripeAccount } from "./account.ts";
import { dashboardUrl } from "./dashboard.ts";
import { STRIPE_LIMITS } from "./limits.ts";
import { stripeConnect } from "./marketplace.ts";
import { PERMISSIONS } from "./permissions.ts";
import { stripeWebhooks } from "./webhooks.ts";

/** Making a client builds every resource of the SDK, so each is kept. */
const clients = new WeakMap<Fetch, Map<string, Stripe>>();

/**
 * Keeps two things from the SDK: a connection error's code, as it resends on ECONNRESET and EPIPE even with
 * retries off, and a body that is a bare JSON string, number or boolean, on which its call never settles.
 * It follows no redirect, which would make one attempt two POSTs.
 */
function guarded(fetcher: Fetch): Fetch {
  return async (url, init) => {
    const response = await fetcher(url, { ...init, redirect: "manual" }).catch(() => {
      throw new Error("The request got no answer.");
    });
    const body = await response.text().catch(() => "");
    if (response.status >= 300 && response.status < 400) throw new Error("The answer is a redirect.");
    if (!body.trimStart().startsWith("{")) throw new Error("The answer is not a JSON object.");
    return new Response(body, response);
  };
}

function clientFor(secret: string, address: string, fetcher: Fetch): Stripe {
  const known = clients.get(fetcher) ?? new Map<string, Stripe>();
  const key = `${address} ${secret}`;
  let client = known.get(key);
  if (!client) {
    const url = new URL(address);
    const protocol = url.protocol === "http:" ? "http" : "https";
    client = new Stripe(secret, {
      host: url.hostname,
      port: url.port || (protocol === "http" ? 80 : 443),
      protocol,
      httpClient: Stripe.createFetchHttpClient(guarded(fetcher) as typeof fetch),
      // One call must be one attempt: only the refund machine may decide to send again.
      maxNetworkRetries: 0,
      timeout: PROVIDER_TIMEOUT_MS,
      telemetry: false,
    });
    clients.set(fetcher, known.set(key, client));
  }
  return client;
}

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
  webhooks: stripeWebhooks,

  isPaymentId: (text) => /^(pi|ch|py|cs|in)_\w{1,100}$/.test(text),

  secretProblem(secret, mode) {
    if (secret.startsWith("pk_")) return "is a publishable key, which cannot refund. Use a restricted key.";
    if (secret.startsWith("sk_org"))
      return "is an organization key, which reaches many accounts. Use a restricted key.";
    const keyMode = /^[sr]k_(test|live)_\w+$/.exec(secret)?.[1];
    if (keyMode === undefined) return `is not a Stripe key: it must begin with rk_${mode}_ or sk_${mode}_.`;
    return keyMode === mode ? null : `is a ${keyMode} key, but this is a ${mode} workspace.`;
  },

  open(connection, secret, { settings, fetch }) {
    const address = settings.optional("STRIPE_API_URL") ?? "https://api.stripe.com";
    return new StripeAccount(clientFor(secret, address, fetch), connection);
  },
};
