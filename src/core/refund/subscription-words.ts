/** A refund leaves its payment's subscription running, which few people expect. */
import type { Payment } from "../payment/payment.ts";
import { hasEnded, subscriptionFor } from "../payment/purchase.ts";
import { localDay } from "../time/calendar.ts";
import type { Refund } from "./refund.ts";

const LEAD = "This refund does not cancel the subscription";

export function isMade({ status }: Pick<Refund, "status">): boolean {
  return status === "pending" || status === "succeeded";
}

/** Undefined before the refund is made, if nothing more will be billed, or if the caller may not see the subscription. */
export function subscriptionAfter(
  refund: Refund,
  payment: Payment,
  customerKeys: readonly string[] | null,
  timeZone: string,
): string | undefined {
  const subscription = subscriptionFor(payment, customerKeys);
  // A requested cancellation has words of its own, however it ends.
  if (refund.submitted.cancelSubscription || !isMade(refund) || !subscription || hasEnded(subscription))
    return undefined;
  const { status, renewsAt, endsAt } = subscription;
  if (status === "unknown") return `${LEAD}, so the customer may be billed again.`;
  if (renewsAt) return `${LEAD}: it goes on, and renews on ${localDay(renewsAt, timeZone)}.`;
  return endsAt ? undefined : `${LEAD}: it goes on, and is ${status.replaceAll("_", " ")}.`;
}
