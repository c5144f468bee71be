/** When a refund needs its provider read, and what the consumer must know to read it. */
import { isByRule, isUnsent } from "../refund.ts";
import { canReadAllAgain } from "../related-payments.ts";
import { isDue } from "../schedule.ts";
import { whyFirstSendWaits } from "./sending.ts";
import { lookAgainLater, unchanged } from "./step.ts";
import type { Accepted, Errand, Existing, WakeCommand } from "./types.ts";

/** If they cannot all be read, the judgement sends the refund back to a person anyway. */
export function twinsToRead({ refund, payment, twins }: Existing): string[] {
  const isAutomatic = refund.status === "approved" && isByRule(refund);
  return isAutomatic && canReadAllAgain(payment, twins) ? twins.map(({ providerPaymentId }) => providerPaymentId) : [];
}

function errandFor(situation: Existing): Errand {
  const { version, amountMinor, providerRefundId } = situation.refund;
  const { providerPaymentId, chargeId, currency } = situation.payment;
  const { connection } = situation.policy;
  if (providerRefundId !== null) return { kind: "look_up", version, connection, amountMinor, providerRefundId };
  const twins = twinsToRead(situation);
  const skipsSignals = !isUnsent(situation.refund.status);
  return { kind: "read_payment", version, connection, providerPaymentId, chargeId, currency, twins, skipsSignals };
}

export function wake(situation: Existing, { cued, onlyLooks }: WakeCommand, now: number): Accepted {
  const { refund } = situation;
  if (!cued && !isDue(refund, now)) return unchanged(situation);
  if (!cued && refund.status === "awaiting_approval") return lookAgainLater(situation, null, now);
  const cause = refund.status === "approved" && !onlyLooks ? whyFirstSendWaits(situation) : null;
  return cause ? lookAgainLater(situation, cause, now) : { ...unchanged(situation), errand: errandFor(situation) };
}

/** What waking it now would give, so that its hint can save the consumer that call. */
export function errandAtOnce(situation: Existing, now: number): Errand | undefined {
  return wake(situation, { type: "wake", cued: false }, now).errand;
}
