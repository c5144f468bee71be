import type Stripe from "stripe";
import { SECOND_MS } from "../../core/time/calendar.ts";
import type { ProviderSubscription, WriteResult } from "../follow-ups.ts";
import { nullIfMissing, read, unreadable } from "./calls.ts";
import { idOf } from "./objects.ts";
import { type Access, write } from "./writes.ts";

const STATUSES: Record<string, ProviderSubscription["status"]> = {
  incomplete: "incomplete",
  trialing: "trialing",
  active: "active",
  past_due: "past_due",
  unpaid: "unpaid",
  paused: "paused",
  incomplete_expired: "canceled",
  canceled: "canceled",
};

function toSubscription(subscription: Stripe.Subscription): ProviderSubscription {
  const status = STATUSES[subscription.status];
  const customerId = idOf(subscription.customer);
  // Items may bill at different intervals. The earliest bills next, and `cancel_at_period_end` ends them all then.
  const periodEnd = Math.min(...(subscription.items?.data ?? []).map((item) => item.current_period_end));
  if (!status || !customerId || !Number.isSafeInteger(periodEnd)) throw unreadable();
  // A cancellation in the customer portal may set `cancel_at` without the flag.
  const end = subscription.ended_at ?? (subscription.cancel_at_period_end ? periodEnd : subscription.cancel_at);
  const renews = status !== "canceled" && status !== "paused" && (!end || end > periodEnd);
  return {
    id: subscription.id,
    customerId,
    status,
    renewsAt: renews ? periodEnd * SECOND_MS : null,
    endsAt: end ? end * SECOND_MS : null,
    isManagedBySchedule: Boolean(subscription.schedule),
  };
}

export async function readSubscription({ api, options }: Access, id: string): Promise<ProviderSubscription | null> {
  const found = await read("subscription", api.subscriptions.retrieve(id, {}, options)).catch(nullIfMissing);
  return found && toSubscription(found);
}

export async function cancelNow({ api, options }: Access, id: string): Promise<WriteResult> {
  const result = await write(
    "subscription",
    () => api.subscriptions.cancel(id, { prorate: false, invoice_now: false }, options),
    (answer) => (answer.id === id && answer.status === "canceled" ? {} : null),
  );
  // A DELETE takes no idempotency key, and a second one is told that there is no such subscription.
  return result.outcome === "refused" && result.code === "not_found" ? { outcome: "unknown" } : result;
}

export function cancelAtPeriodEnd({ api, options }: Access, id: string, idempotencyKey: string): Promise<WriteResult> {
  const parameters: Stripe.SubscriptionUpdateParams = { cancel_at_period_end: true, proration_behavior: "none" };
  return write(
    "subscription",
    () => api.subscriptions.update(id, parameters, { ...options, idempotencyKey }),
    (answer) => (answer.id === id && answer.cancel_at_period_end === true ? {} : null),
  );
}
