import type Stripe from "stripe";
import { listOf, retrieve } from "./billing-endpoints.ts";
import type { ApiCall, Endpoint } from "./endpoints.ts";
import { PAGING } from "./endpoints.ts";
import { recordMoneyMoved } from "./follow-ups.ts";
import { listObject } from "./objects.ts";
import type { SubscriptionRecord } from "./records.ts";
import { noSuch, ok, Refusal, type Reply } from "./replies.ts";
import type { Store } from "./store.ts";

const PERIOD_SECONDS = 30 * 86_400;

/** As time has left it: renewed, though without new invoices, or ended. */
function current(store: Store, id: string): SubscriptionRecord {
  const stored = store.billing("subscriptions", id);
  const hasRunOut = stored.cancelAt !== undefined && stored.cancelAt <= store.seconds();
  const endedAt = stored.endedAt ?? (hasRunOut ? stored.cancelAt : undefined);
  const until = endedAt === undefined ? store.seconds() : endedAt - 1;
  const periodEnds = stored.periodEnds.map((end) =>
    end > until ? end : end + (Math.floor((until - end) / PERIOD_SECONDS) + 1) * PERIOD_SECONDS,
  );
  return { ...stored, periodEnds, endedAt, status: endedAt === undefined ? stored.status : "canceled" };
}

function latestInvoiceOf(store: Store, { id, customerId }: SubscriptionRecord): string | null {
  const invoices = store.timelineNaming(customerId, "invoices")?.ids() ?? [];
  return invoices.findLast((invoiceId) => store.billing("invoices", invoiceId).subscriptionId === id) ?? null;
}

export function subscriptionView(store: Store, id: string): Partial<Stripe.Subscription> {
  const subscription = current(store, id);
  const items = subscription.periodEnds.map(
    (end, index): Partial<Stripe.SubscriptionItem> => ({
      id: `${id.replace("sub_", "si_")}${index}`,
      object: "subscription_item",
      subscription: id,
      current_period_start: end - PERIOD_SECONDS,
      current_period_end: end,
    }),
  );
  return {
    id,
    object: "subscription",
    created: subscription.created,
    livemode: subscription.scope.livemode,
    customer: subscription.customerId,
    status: subscription.status,
    latest_invoice: latestInvoiceOf(store, subscription),
    cancel_at: subscription.cancelAt ?? null,
    cancel_at_period_end: subscription.cancelsAtPeriodEnd ?? false,
    canceled_at: subscription.canceledAt ?? null,
    ended_at: subscription.endedAt ?? null,
    schedule: subscription.hasSchedule ? id.replace("sub_", "sub_sched_") : null,
    items: listObject("/v1/subscription_items", items as Stripe.SubscriptionItem[]),
  };
}

const named = ({ store, id, scope }: ApiCall): SubscriptionRecord =>
  current(store, store.billing("subscriptions", id, scope).id);

const managedBySchedule = (): Refusal =>
  new Refusal(400, { message: "The subscription is managed by a subscription schedule. Update the schedule instead." });

function save({ store }: ApiCall, subscription: SubscriptionRecord): Reply {
  const cancellations = (subscription.cancellations ?? 0) + 1;
  store.putBilling("subscriptions", { ...subscription, cancellations, canceledAt: store.seconds() });
  return ok(subscriptionView(store, subscription.id));
}

function cancel(call: ApiCall): Reply {
  const { store, params } = call;
  const subscription = named(call);
  if (subscription.status === "canceled") throw noSuch("subscription", call.id);
  if (subscription.hasSchedule && !store.unconfirmed.deletesScheduledSubscription) throw managedBySchedule();
  if (params.flag("prorate")) recordMoneyMoved(store, subscription, "proration");
  if (params.flag("invoice_now")) recordMoneyMoved(store, subscription, "final_invoice");
  stopCollecting(store, subscription);
  const ended = { endedAt: store.seconds(), cancelAt: undefined, cancelsAtPeriodEnd: false, hasSchedule: false };
  return save(call, { ...subscription, ...ended, status: "canceled" });
}

/** Unpaid invoices stay payable, but Stripe no longer collects them. */
function stopCollecting(store: Store, { id, customerId }: SubscriptionRecord): void {
  for (const invoiceId of store.timelineNaming(customerId, "invoices")?.ids() ?? []) {
    const invoice = store.billing("invoices", invoiceId);
    const isReached = invoice.subscriptionId === id || (store.unconfirmed.cancelingStopsAllInvoices && invoice.number);
    if (isReached && !invoice.paymentId) store.putBilling("invoices", { ...invoice, autoAdvance: false });
  }
}

function update(call: ApiCall): Reply {
  const { store, params } = call;
  const subscription = named(call);
  const prorates = params.oneOf("proration_behavior", ["always_invoice", "create_prorations", "none"]) !== "none";
  const cancels = params.flag("cancel_at_period_end");
  if (params.text("cancel_at_period_end") === undefined) return ok(subscriptionView(store, subscription.id));
  if (subscription.status === "canceled")
    throw new Refusal(400, { message: "A canceled subscription can only update its cancellation_details." });
  if (subscription.hasSchedule) throw managedBySchedule();
  if (!cancels) {
    const resumed = { cancelAt: undefined, canceledAt: undefined, cancelsAtPeriodEnd: false };
    store.putBilling("subscriptions", { ...subscription, ...resumed });
    return ok(subscriptionView(store, subscription.id));
  }
  // The flag replaces any other end, even an earlier one. Moving an end that lies within a period prorates.
  const cancelAt = Math.min(...subscription.periodEnds);
  const cutsPeriodShort = subscription.periodEnds.some((end) => end > cancelAt);
  const postpones = subscription.cancelAt !== undefined && subscription.cancelAt < cancelAt;
  if (prorates && (cutsPeriodShort || postpones)) recordMoneyMoved(store, subscription, "proration");
  return save(call, { ...subscription, cancelAt, cancelsAtPeriodEnd: true });
}

export const SUBSCRIPTION_ENDPOINTS: Record<string, Endpoint> = {
  "GET /v1/subscriptions": { params: PAGING, run: (call) => listOf(call, "subscriptions", subscriptionView) },
  "GET /v1/subscriptions/:id": retrieve("subscriptions", subscriptionView),
  "POST /v1/subscriptions/:id": { params: ["cancel_at_period_end", "proration_behavior"], run: update },
  "DELETE /v1/subscriptions/:id": { params: ["prorate", "invoice_now", "cancellation_details"], run: cancel },
};
