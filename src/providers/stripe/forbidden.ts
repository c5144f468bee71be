/** Stripe's message for a 403 holds part of the key and the account's id, so only the permissions are taken from it. */

const DASHBOARD_NAMES = new Map([
  ["accounts_kyc_basic", "Basic Business Contact Information"],
  ["balance", "Balance"],
  ["charge", "Charges and Refunds"],
  ["checkout_session", "Checkout Sessions"],
  ["connected_account", "Accounts"],
  ["credit_note", "Credit Notes"],
  ["customer", "Customers"],
  ["dispute", "Disputes"],
  ["event", "Events"],
  ["invoice", "Invoices"],
  ["payment_intent", "PaymentIntents"],
  ["plan", "Prices"],
  ["product", "Products"],
  ["review", "Reviews"],
  ["subscription", "Subscriptions"],
  ["transfer", "Transfers"],
]);

/** Older messages write `rak_charge_read`, and newer ones `charge_read`. */
const SLUG = /\b(?!(?:sk|rk|rkcs)_)(?:rak_)?([a-z][a-z_]{0,60})_(read|write)\b/g;
const MAX_NAMED = 5;

/** Each reads like "write access to Charges and Refunds". Some messages name none. */
export function permissionsAskedFor(message: string): string[] {
  const named = [...message.matchAll(SLUG)].map(
    ([, slug = "", access]) => `${access} access to ${DASHBOARD_NAMES.get(slug) ?? slug}`,
  );
  return [...new Set(named)].slice(0, MAX_NAMED);
}
