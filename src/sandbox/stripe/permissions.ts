import { Refusal } from "./replies.ts";
import type { Unconfirmed } from "./unconfirmed.ts";

// What a restricted key may do. An expansion needs the permission of what it expands to.

export type Resource =
  | "Accounts"
  | "Balance"
  | "Charges and Refunds"
  | "Checkout Sessions"
  | "Credit Notes"
  | "Customers"
  | "Disputes"
  | "Early Fraud Warnings"
  | "Events"
  | "Invoices"
  | "PaymentIntents"
  | "Reviews"
  | "Subscriptions"
  | "Transfers";

/** Whatever is not named may be read and written. */
export type Permissions = { lacks?: readonly Resource[]; readOnly?: readonly Resource[] };

const BY_PATH: Record<string, Resource> = {
  account: "Accounts",
  balance_transactions: "Balance",
  charges: "Charges and Refunds",
  refunds: "Charges and Refunds",
  checkout: "Checkout Sessions",
  credit_notes: "Credit Notes",
  customers: "Customers",
  disputes: "Disputes",
  events: "Events",
  invoices: "Invoices",
  invoiceitems: "Invoices",
  invoice_payments: "Invoices",
  payment_intents: "PaymentIntents",
  radar: "Charges and Refunds",
  reviews: "Reviews",
  subscriptions: "Subscriptions",
  transfers: "Transfers",
};

const BY_FIELD: Record<string, Resource> = {
  balance_transaction: "Balance",
  charge: "Charges and Refunds",
  latest_charge: "Charges and Refunds",
  refunds: "Charges and Refunds",
  customer: "Customers",
  invoice: "Invoices",
  payment_intent: "PaymentIntents",
  subscription: "Subscriptions",
};

const SLUGS: Partial<Record<Resource, string>> = {
  Accounts: "accounts_kyc_basic",
  Balance: "balance",
  "Charges and Refunds": "charge",
  "Checkout Sessions": "checkout_session",
  "Credit Notes": "credit_note",
  Customers: "customer",
  Disputes: "dispute",
  Events: "event",
  Invoices: "invoice",
  PaymentIntents: "payment_intent",
  Reviews: "review",
  Subscriptions: "subscription",
  Transfers: "transfer",
};

export function checkPermissions(
  { lacks = [], readOnly = [] }: Permissions,
  account: string,
  { method, path, expand }: { method: string; path: string; expand: string[] },
  { fraudWarningsNeedOwnPermission }: Unconfirmed,
): void {
  const root = path.split("/")[2] ?? "";
  const own = root === "radar" && fraudWarningsNeedOwnPermission ? "Early Fraud Warnings" : BY_PATH[root];
  const expanded = expand.flatMap((fields) => fields.split(".")).map((field) => BY_FIELD[field]);
  const unwritable = method === "GET" ? undefined : readOnly.find((resource) => resource === own);
  const lacking = unwritable ?? lacks.find((resource) => resource === own || expanded.includes(resource));
  if (!lacking) return;
  const slug = SLUGS[lacking] && `rak_${SLUGS[lacking]}_${method !== "GET" && lacking === own ? "write" : "read"}`;
  const advice = slug ? ` Having the '${slug}' permission would allow this request to continue.` : "";
  throw new Refusal(403, {
    message: `The provided key 'rk_test_*********sample' does not have the required permissions for this endpoint on account '${account}'.${advice}`,
  });
}
