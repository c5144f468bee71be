/** What a payment bought. It is read when one payment is opened, and erased with its customer. */
import { customerKeyOf } from "./customers.ts";

/** A longer order is cut, and the rest is shown as one sum. */
export const MAX_ITEMS = 50;

export interface Item {
  description: string;
  quantity?: number;
  /** For the whole quantity, with its tax and after its discounts. A credit is negative. */
  totalMinor: number;
  /** The time of service that it pays for. */
  period?: { from: number; to: number };
}

export interface PurchasedSubscription {
  id: string;
  /** The provider's own word, or "unknown" if the secret may not read subscriptions. */
  status: string;
  /** When it is next billed. Absent if it ends first, or is not being billed. */
  renewsAt?: number;
  /** When it ends, if that is set and still to come. */
  endsAt?: number;
  /** The saved customer whose subscription it is, and that customer's own e-mail address. */
  customerId?: string;
  customerEmail?: string;
}

export interface Purchase {
  /** Empty if the provider has no lines for the payment. */
  items: Item[];
  hasMoreItems?: boolean;
  /** With its tax. */
  shippingMinor?: number;
  invoice?: { id: string; number?: string };
  subscription?: PurchasedSubscription;
  /** The secret may not read some of it, so it is read again. */
  isIncomplete?: boolean;
  /** The secret may not read invoices, so there may be one, and a subscription too. */
  isInvoiceUnknown?: boolean;
}

/** Enough of the items to describe a payment in a list. */
export interface ItemsSummary extends Pick<Item, "description" | "period"> {
  hasOthers?: boolean;
}

/** Names the dearest item, since the first may be a small fee or a credit. */
export function summaryOf(items: readonly Item[]): ItemsSummary | undefined {
  const [dearest] = items.toSorted((one, other) => other.totalMinor - one.totalMinor);
  if (!dearest?.description) return undefined;
  return { description: dearest.description, period: dearest.period, hasOthers: items.length > 1 || undefined };
}

/** Nothing brings it back, so it need not be read again. */
export function hasEnded({ status }: Pick<PurchasedSubscription, "status">): boolean {
  return status === "canceled" || status === "incomplete_expired";
}

/**
 * The payment's subscription, if the caller may see and cancel it. Anyone can type a receipt or billing address, so a
 * call for one customer must name the saved customer's id or that customer's own e-mail address.
 */
export function subscriptionFor(
  { purchase }: { purchase: Purchase | null },
  customerKeys: readonly string[] | null,
): PurchasedSubscription | null {
  const subscription = purchase?.subscription;
  if (!subscription || customerKeys === null) return subscription ?? null;
  const owners = [subscription.customerId, subscription.customerEmail?.includes("@") && subscription.customerEmail];
  return owners.some((owner) => owner && customerKeys.includes(customerKeyOf(owner))) ? subscription : null;
}
