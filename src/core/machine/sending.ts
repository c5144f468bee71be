/** When a refund may go to the provider: the first send, and replays of the same key. */

import { balanceOf } from "../balance.ts";
import { formatMoney } from "../money.ts";
import { OBSTACLE_WORDS } from "../obstacles.ts";
import type { Policy } from "../policy.ts";
import { isInDoubt, mayBePaid, type Refund, type Sending } from "../refund.ts";
import { isDue, LEASE_MS, MAX_REPLAYS } from "../schedule.ts";
import { returnToPerson } from "./people.ts";
import { change, lookAgainLater, unchanged } from "./step.ts";
import type { Accepted, Decision, Existing } from "./types.ts";

function pauseCause(policy: Policy): string | null {
  if (policy.sendsPaused) return "Sending is paused for the whole deployment (SENDS_PAUSED).";
  return policy.workspace.pausedBy === null ? null : "Sending is paused in this workspace.";
}

function firstSendObstacle({ siblings, policy }: Existing): string | null {
  const blocker = siblings.find((sibling) => isInDoubt(sibling.status));
  return pauseCause(policy) ?? (blocker ? `Refund ${blocker.id} of the same payment must be settled first.` : null);
}

function hasNewOutsideRefund({ refund, payment, siblings }: Existing, now: number): boolean {
  const shown = refund.review.approval?.outsideKeys ?? [];
  return balanceOf(payment, [...siblings, refund], now).outside.some(({ key }) => !shown.includes(key));
}

export function wake(situation: Existing, cued: boolean, now: number): Decision {
  const { refund } = situation;
  if (!cued && !isDue(refund, now)) return unchanged(situation);
  if (!cued && refund.status === "awaiting_approval") return lookAgainLater(situation, null, now);
  const obstacle = refund.status === "approved" ? firstSendObstacle(situation) : null;
  if (obstacle) return lookAgainLater(situation, obstacle, now);
  return { ...unchanged(situation), task: refund.providerRefundId === null ? "read_payment" : "look_up" };
}

function claim(situation: Existing, changes: Partial<Sending>, now: number): Accepted {
  const { refund } = situation;
  const isFirst = refund.status === "approved";
  const attempt = refund.sending.attempt + 1;
  const sending = { ...refund.sending, ...changes, attempt, claimedAt: now, leaseUntil: now + LEASE_MS };
  const happening = { type: isFirst ? "sent" : "replayed", detail: `Attempt ${attempt}` } as const;
  const claimed = change(situation, { status: isFirst ? "submitting" : refund.status, sending }, happening, now);
  return { ...claimed, task: "send" };
}

/** Decides an approved refund on a payment that has just been read. */
export function sendFirst(situation: Existing, now: number): Accepted {
  const { refund, payment, siblings } = situation;
  const obstacle = firstSendObstacle(situation);
  if (obstacle) return lookAgainLater(situation, obstacle, now);

  const paid = siblings.filter((sibling) => mayBePaid(sibling.status));
  const { remainingMinor } = balanceOf(payment, paid, now);
  if (payment.obstacle !== null || remainingMinor < refund.amountMinor) {
    const remaining = formatMoney(Math.max(0, remainingMinor), refund.currency);
    const failureReason = payment.obstacle
      ? OBSTACLE_WORDS[payment.obstacle]
      : `The provider shows only ${remaining} left to refund on this payment.`;
    return change(
      situation,
      { status: "failed", failureReason },
      { type: "not_refundable", detail: failureReason },
      now,
    );
  }
  if (hasNewOutsideRefund(situation, now)) {
    return returnToPerson(situation, "Someone refunded this payment outside Refundgate after the approval.", now);
  }
  return claim(situation, { firstSentAt: now }, now);
}

/** Whether the same key could still be sent again, now or later. */
function hasReplaysLeft(refund: Refund, keyLifetimeMs: number, now: number): boolean {
  const { firstSentAt, replays, replayBarred } = refund.sending;
  return !replayBarred && replays < MAX_REPLAYS && firstSentAt !== null && now < firstSentAt + keyLifetimeMs;
}

/** Decides an unknown outcome after a lookup found nothing, which proves nothing. */
export function replay(situation: Existing, now: number): Accepted {
  const { refund, policy } = situation;
  const isInFlight = now < (refund.sending.leaseUntil ?? 0);
  if (isInFlight || !isDue(refund, now)) return unchanged(situation);
  if (!hasReplaysLeft(refund, policy.keyLifetimeMs, now)) {
    return lookAgainLater(situation, "An administrator must check with the provider and resolve it.", now);
  }
  // If the first send never arrived and someone has since refunded by hand, a replay would pay the customer twice.
  if (hasNewOutsideRefund(situation, now)) {
    return lookAgainLater(
      situation,
      "The payment was refunded outside Refundgate. An administrator must resolve it.",
      now,
    );
  }
  const paused = pauseCause(policy);
  if (paused) return lookAgainLater(situation, paused, now);
  return claim(situation, { replays: refund.sending.replays + 1 }, now);
}
