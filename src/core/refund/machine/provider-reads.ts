/** When a refund needs its provider read, and what the consumer must know to read it. */
import { isByRule, isUnsent } from "../refund.ts";
import { canReadAllAgain } from "../related-payments.ts";
import { isDue } from "../schedule.ts";
import { whyFirstSendWaits } from "./sending.ts";
import { lookAgainLater, unchanged } from "./step.ts";
import type { Accepted, Existing, ProviderRead, WakeCommand } from "./types.ts";

/** If they cannot all be read, the judgement sends the refund back to a person anyway. */
export function relatedIdsToRead({ refund, payment, relatedPayments }: Existing): string[] {
  const isAutomatic = refund.status === "approved" && isByRule(refund);
  return isAutomatic && canReadAllAgain(payment, relatedPayments)
    ? relatedPayments.map(({ providerPaymentId }) => providerPaymentId)
    : [];
}

function providerReadFor(context: Existing): ProviderRead {
  const { version, amountMinor, providerRefundId } = context.refund;
  const { providerPaymentId, chargeId, currency } = context.payment;
  const { connection } = context.policy;
  if (providerRefundId !== null) return { kind: "look_up", version, connection, amountMinor, providerRefundId };
  const relatedPayments = relatedIdsToRead(context);
  const skipsSignals = !isUnsent(context.refund.status);
  return {
    kind: "read_payment",
    version,
    connection,
    providerPaymentId,
    chargeId,
    currency,
    relatedPayments,
    skipsSignals,
  };
}

export function wake(context: Existing, { mayHaveNews, onlyLooks }: WakeCommand, now: number): Accepted {
  const { refund } = context;
  if (!mayHaveNews && !isDue(refund, now)) return unchanged(context);
  if (!mayHaveNews && refund.status === "awaiting_approval") return lookAgainLater(context, null, now);
  const cause = refund.status === "approved" && !onlyLooks ? whyFirstSendWaits(context) : null;
  return cause
    ? lookAgainLater(context, cause, now)
    : { ...unchanged(context), providerRead: providerReadFor(context) };
}

/** What waking it now would give, so that its wake-up message can save the consumer that call. */
export function providerReadAtOnce(context: Existing, now: number): ProviderRead | undefined {
  return wake(context, { type: "wake", mayHaveNews: false }, now).providerRead;
}
