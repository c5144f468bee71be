/** A Stripe account that no workspace has yet, for trying the set-up page. */
import { connectionIdFor } from "../core/ids.ts";
import { webhookPath } from "../core/paths.ts";
import { EVENT_TYPES } from "../providers/stripe/event-types.ts";
import { SECOND_STRIPE_ACCOUNT_ID } from "./names.ts";
import { NEW_PAYMENT, SECOND_ACCOUNT_PAYMENTS, stripePayment } from "./samples.ts";
import type { SandboxSecrets } from "./state.ts";
import type { StripeStandIn } from "./stripe/stand-in.ts";

export function openSecondAccount(stripe: StripeStandIn, url: string, secrets: SandboxSecrets): void {
  const key = secrets.secondStripeKey;
  stripe.addKey(key, SECOND_STRIPE_ACCOUNT_ID);
  if (stripe.countPayments(key) === 0) {
    for (const sample of SECOND_ACCOUNT_PAYMENTS) stripe.createPayment(key, stripePayment(sample));
  }
  // A connection's id follows from its account, so the endpoint can be there before the connection is.
  stripe.addWebhook({
    key,
    url: url + webhookPath(connectionIdFor("stripe", SECOND_STRIPE_ACCOUNT_ID, "test")),
    secret: secrets.secondStripeWebhookSecret,
    eventTypes: EVENT_TYPES,
  });
}

/** Gives the new payment's id. */
export function payOnSecondAccount(stripe: StripeStandIn, key: string): string {
  const orderId = String(20_001 + stripe.countPayments(key));
  return stripe.createPayment(key, stripePayment({ ...NEW_PAYMENT, orderId })).paymentIntentId;
}
