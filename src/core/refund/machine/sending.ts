/** When a refund may go to the provider: the first send, and replays of the same key. */

import { balanceOf } from "../../payment/balance.ts";
import type { PaymentSnapshot } from "../../payment/payment.ts";
import { signalKeysOf } from "../../payment/signals.ts";
import type { Policy } from "../../policy/policy.ts";
import type { Cause } from "../causes.ts";
import { judge } from "../judgement.ts";
import { isByRule, isInDoubt, type Refund, type Sending } from "../refund.ts";
import { isDue, LEASE_MS, MAX_REPLAYS } from "../schedule.ts";
import { disputeStageOf } from "./disputes.ts";
import { returnToPerson } from "./people.ts";
import { change, lookAgainLater, unchanged } from "./step.ts";
import type { Accepted, Existing, Step } from "./types.ts";

export function pauseCause(policy: Pick<Policy, "sendsPaused" | "workspace">): Cause | null {
  if (policy.sendsPaused) return { code: "paused", scope: "deployment" };
  return policy.workspace.pausedBy === null ? null : { code: "paused", scope: "workspace" };
}

export function whyFirstSendWaits({ siblings, policy }: Existing): Cause | null {
  const inDoubt = siblings.find((sibling) => isInDoubt(sibling.status));
  return pauseCause(policy) ?? (inDoubt ? { code: "sibling_in_doubt", refundId: inDoubt.id } : null);
}

function hasNewOutsideRefund({ refund, payment, siblings }: Existing, now: number): boolean {
  const shown = refund.review.approval?.outsideKeys ?? [];
  return balanceOf(payment, [...siblings, refund], now).outside.some(({ key }) => !shown.includes(key));
}

function hasNewSignal({ refund, payment }: Existing): boolean {
  const shown = refund.review.approval?.signalKeys ?? [];
  return signalKeysOf(payment.signals).some((key) => !shown.includes(key));
}

function claim(context: Existing, changes: Partial<Sending>, now: number): Step {
  const { refund } = context;
  const isFirst = refund.status === "approved";
  const attempt = refund.sending.attempt + 1;
  const sending = { ...refund.sending, ...changes, attempt, claimedAt: now, leaseUntil: now + LEASE_MS };
  const happening = { type: isFirst ? "sent" : "replayed", facts: { attempt } } as const;
  const claimed = change(context, { status: isFirst ? "submitting" : refund.status, sending }, happening, now);
  return { ...claimed, task: "send" };
}

/** Decides an approved refund on a payment that has just been read. */
export function sendFirst(context: Existing, { instructionsEmail }: PaymentSnapshot, now: number): Accepted {
  const { refund } = context;
  const waitingOn = whyFirstSendWaits(context);
  if (waitingOn) return lookAgainLater(context, waitingOn, now);

  const { ruling, blocker } = judge(context, refund, now);
  if (blocker?.code === "not_refundable" || blocker?.code === "too_little_left") {
    const happening = { type: "not_refundable", facts: { cause: blocker } } as const;
    return change(context, { status: "failed", failure: blocker, attention: "failed" }, happening, now);
  }
  if (hasNewOutsideRefund(context, now)) return returnToPerson(context, { code: "refunded_outside_since" }, now);
  if (hasNewSignal(context)) return returnToPerson(context, { code: "new_concern" }, now);
  if (blocker || (isByRule(refund) && ruling.tier !== "by_rule")) {
    return returnToPerson(context, { code: "rule_no_longer_holds", ruling }, now);
  }
  const knownDispute = disputeStageOf(context.payment);
  const claimed = claim(context, { firstSentAt: now, knownDispute, instructionsEmail }, now);
  return { ...claimed, guards: isByRule(refund) ? ["related_unchanged"] : [] };
}

/** Whether the same key could still be sent again, now or later. */
function hasReplaysLeft(refund: Refund, keyLifetimeMs: number, now: number): boolean {
  const { firstSentAt, replays, replayBarred } = refund.sending;
  return !replayBarred && replays < MAX_REPLAYS && firstSentAt !== null && now < firstSentAt + keyLifetimeMs;
}

/** Decides an unknown outcome after a lookup found nothing, which proves nothing. */
export function replay(context: Existing, now: number): Accepted {
  const { refund, policy } = context;
  const isInFlight = now < (refund.sending.leaseUntil ?? 0);
  if (isInFlight || !isDue(refund, now)) return unchanged(context);
  if (!hasReplaysLeft(refund, policy.timings.keyLifetimeMs, now)) {
    return lookAgainLater(context, { code: "needs_resolution" }, now);
  }
  // If the first send never arrived and someone has since refunded by hand, a replay would pay the customer twice.
  if (hasNewOutsideRefund(context, now)) {
    return lookAgainLater(context, { code: "replay_could_pay_twice" }, now);
  }
  const paused = pauseCause(policy);
  if (paused) return lookAgainLater(context, paused, now);
  return claim(context, { replays: refund.sending.replays + 1 }, now);
}
