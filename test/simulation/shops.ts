/** The two workspaces of a history, and their payments as the providers were told to make them. */

import { connectionIdFor, sha256Hex } from "../../src/core/ids.ts";
import { DAY_MS, HOUR_MS } from "../../src/core/time/calendar.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { EVENT_TYPES } from "../../src/providers/stripe/event-types.ts";
import { AGENTS, CLIP_CONNECTION, STRIPE_CONNECTION, STRIPE_KEY, WORKSPACE_ID } from "../support/world.ts";
import { clip, stripe } from "./providers.ts";

export type Shop = ReturnType<typeof shop>;

export interface Sale {
  shop: Shop;
  /** The provider's id. */
  id: string;
  /** Every id that the provider has for it. */
  names: string[];
  amount: number;
  currency: string;
  orderId: string;
  /** Null if the payment's own record names nobody. */
  email: string;
  /** Who really paid, which a provider's list may show later. */
  buyer: string;
  paidAt: number;
  /** Whether the provider reports its refunds at all. */
  showsRefunds: boolean;
  wasDisputed?: boolean;
  invoiceId?: string;
  subscriptionId?: string;
}

const ABROAD_KEY = "sk_test_abroad";

function shop(name: string, facts) {
  return {
    admin: `admin@${name}.example`,
    approvers: [`first@${name}.example`, `second@${name}.example`],
    sales: [] as Sale[],
    /** Every request that was ever tried, by key. Both shops use the same keys. */
    asks: new Map(),
    /** Every list that was drafted, to be decided all at once. */
    bulks: [],
    ...facts,
  };
}

/** The workspace that `World.setUp` made. */
export function homeShop(world): Shop {
  const common = { id: WORKSPACE_ID, timeZone: "America/New_York", agents: AGENTS, recorder: "agt_recorder" };
  const onStripe = { provider: stripe, connectionId: STRIPE_CONNECTION, key: STRIPE_KEY, currencies: ["usd", "jpy"] };
  const onClip = { provider: clip, connectionId: CLIP_CONNECTION, currencies: ["mxn"] };
  return shop("home", { ...common, ...world.pick([onStripe, onStripe, onClip]) });
}

/** Another Stripe account, fourteen hours ahead. */
export async function openShopAbroad(world): Promise<Shop> {
  const abroad = shop("abroad", {
    id: "ws_abroad",
    timeZone: "Asia/Tokyo",
    agents: ["agt_abroad_0", "agt_abroad_1"],
    recorder: "agt_abroad_recorder",
    provider: stripe,
    connectionId: connectionIdFor("stripe", "acct_abroad", "test"),
    key: ABROAD_KEY,
    currencies: ["jpy", "usd"],
  });
  const secret = "whsec_abroad";
  Object.assign(world.vars, { PROVIDER_ABROAD: ABROAD_KEY, PROVIDER_ABROAD_WEBHOOK: secret });
  world.stripe.addKey(ABROAD_KEY, "acct_abroad");
  world.stripe.addWebhook({ key: ABROAD_KEY, url: abroad.connectionId, secret, eventTypes: EVENT_TYPES });
  await world.addWorkspace(abroad.id, abroad.timeZone);
  await world.addStripeConnection(abroad.id, "acct_abroad", "PROVIDER_ABROAD");
  await world.addAgents(abroad.id, [...abroad.agents, abroad.recorder], [abroad.connectionId]);
  return abroad;
}

/** The last is never revoked. */
export const keysOf = (agent: string) => [0, 1, 2].map((number) => `rg_test_${agent}_${number}`);

export function issueKeys(world, { agents, recorder }: Shop) {
  const insert = "insert into credentials (id, agent_id, label, created_at) values (?, ?, 'key', 0)";
  for (const agent of [...agents, recorder])
    for (const key of keysOf(agent)) world.database.all(insert, sha256Hex(key), agent);
}

/** Orders and customers come from short lists that both shops share, so related and nearly related payments are common. */
export async function sell(world, shop: Shop, given = {}) {
  const terms = {
    amount: world.pick([10_000, 10_000, 10_000, 4000]),
    currency: world.pick([shop.currencies[0], ...shop.currencies]),
    orderId: world.pick(["A-1", "A-2", "A-3", "A-4"]),
    email: world.pick(["ana@customer.example", "ben@customer.example"]),
    paidAt: world.now - world.pick([0, 0, 5 * HOUR_MS, 2 * DAY_MS]),
    ...given,
  };
  const sale: Sale = { shop, buyer: terms.email, ...terms, ...shop.provider.pay(world, shop, terms) };
  shop.sales.push(sale);
  const standIn = world[shop.provider.name];
  if (world.random() < 0.12) standIn.refundOutside(sale.id, world.pick([500, 2500]));
  if (world.random() < 0.4)
    standIn.scriptFaults(sale.id, [world.pick(shop.provider.faults), world.pick(shop.provider.faults)]);
  const { payment } = await world.call(shop, shop.recorder, recordPayment, { providerPaymentId: sale.id });
  sale.names.push(payment.id);
  // The ledger does not know of this one yet, so only a fresh read can stop a rule.
  if (world.random() < 0.1) standIn.refundOutside(sale.id, 500);
}

export function sameCustomerAs(sale: Sale): Sale[] {
  return sale.shop.sales.filter((other) => other !== sale && sale.email && other.email === sale.email);
}

export function relatedTo(sale: Sale): Sale[] {
  const isRepeat = (other: Sale) =>
    sale.email &&
    other.email === sale.email &&
    other.amount === sale.amount &&
    other.currency === sale.currency &&
    Math.abs(other.paidAt - sale.paidAt) < DAY_MS;
  return sale.shop.sales.filter((other) => other !== sale && (other.orderId === sale.orderId || isRepeat(other)));
}

/** The order's other payments in this currency by the same customer. */
export function restOfOrder(sale: Sale): Sale[] {
  return relatedTo(sale).filter(
    (other) => other.orderId === sale.orderId && other.currency === sale.currency && other.buyer === sale.buyer,
  );
}
