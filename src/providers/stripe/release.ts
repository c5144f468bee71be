/**
 * A partial capture made under an API version before 2025-03-31 counts the released part of the hold as refunded.
 * It is left out only on lasting evidence, so that a later read gives the same verdict.
 */
import type Stripe from "stripe";
import { hasFailed, REFUND_ID_KEY } from "./objects.ts";

/** No hold lasts longer than this. */
const LONGEST_HOLD_SECONDS = 31 * 86_400;
/** A capture and its release are one call at Stripe, but are stamped apart. */
const SAME_CALL_SECONDS = 2;
/** A refund this soon after the capture could still be either. */
const SOON_SECONDS = 60;

export interface Release {
  /** How much of `amount_refunded` is certainly no refund. */
  amountMinor: number;
  /** The Refund that stands for it, if one is listed. */
  refundId?: string;
  isUnclear?: boolean;
}

/** The capture's balance transaction. Null if it cannot be had. */
export type ReadCapture = () => Promise<Stripe.BalanceTransaction | null>;

const NO_RELEASE: Release = { amountMinor: 0 };
const UNCLEAR: Release = { amountMinor: 0, isUnclear: true };

/** `refunds` is newest first. */
export async function findRelease(
  charge: Stripe.Charge,
  refunds: Stripe.Refund[],
  readCapture: ReadCapture,
): Promise<Release> {
  const uncaptured = charge.amount - charge.amount_captured;
  const isRestOnHold = !charge.captured && charge.amount_captured > 0;
  if (!(uncaptured > 0) || isRestOnHold) return NO_RELEASE;

  const oldest = refunds.at(-1);
  const looksLikeRelease =
    oldest?.amount === uncaptured &&
    !hasFailed(oldest) &&
    !oldest.reason &&
    !oldest.metadata?.[REFUND_ID_KEY] &&
    oldest.created - charge.created <= LONGEST_HOLD_SECONDS;
  const suspect = looksLikeRelease ? oldest : undefined;
  const listed = refunds.reduce((sum, refund) => sum + (hasFailed(refund) ? 0 : refund.amount), 0);
  const mayBeUnlisted = charge.amount_refunded - listed >= uncaptured;
  if (!suspect && !mayBeUnlisted) return NO_RELEASE;

  // No real refund is larger than the capture.
  if (uncaptured > charge.amount_captured) return { amountMinor: uncaptured, refundId: suspect?.id };

  const capture = await readCapture();
  if (!capture) return UNCLEAR;
  const secondsLater = suspect ? suspect.created - capture.created : Number.POSITIVE_INFINITY;
  const madeAtCapture = secondsLater <= SOON_SECONDS ? suspect : undefined;
  if (!madeAtCapture && !mayBeUnlisted) return NO_RELEASE;
  // Only the older style books the whole hold.
  const isBookedWhole = capture.currency === charge.currency && capture.amount === charge.amount;
  const isRelease = isBookedWhole || secondsLater <= SAME_CALL_SECONDS;
  return isRelease ? { amountMinor: uncaptured, refundId: madeAtCapture?.id } : UNCLEAR;
}
