/** How much of a payment is left, given the provider's last word and our own refunds. */
import { sumMinor } from "./money.ts";
import type { ListedRefund, PaymentReading, PaymentState } from "./payment.ts";
import { mayBePaid, type Sibling, statusAt, takesFromPayment } from "./refund.ts";

export interface OutsideRefund {
  /** The provider's id, or a stand-in that changes with the amount when there is none. */
  key: string;
  amountMinor: number;
}

export interface Balance {
  outside: OutsideRefund[];
  /** Held, spent and outside. */
  takenMinor: number;
  /** Negative when outside refunds have overtaken our holds. */
  remainingMinor: number;
}

export function isSameRefund(ours: Sibling, theirs: ListedRefund): boolean {
  if (ours.providerRefundId !== null) return ours.providerRefundId === theirs.id;
  return ours.id === theirs.refundId && ours.amountMinor === theirs.amountMinor;
}

/** The balance of a payment against the given refunds of ours. Each provider refund is counted exactly once. */
export function balanceOf(payment: PaymentState, refunds: readonly Sibling[], now: number): Balance {
  const ours = refunds.filter((refund) => takesFromPayment(statusAt(refund, now)));
  // A refund that knows its provider id is watched by itself, so its status outranks the payment's older list.
  const accountedFor = [...ours, ...refunds.filter((refund) => refund.providerRefundId !== null)];
  const outside = payment.listedRefunds
    .filter((listed) => !accountedFor.some((refund) => isSameRefund(refund, listed)))
    .map((listed) => ({ key: listed.id, amountMinor: listed.amountMinor }));
  if (payment.unlistedMinor > 0) {
    outside.push({ key: `unlisted:${payment.unlistedMinor}`, amountMinor: payment.unlistedMinor });
  }
  const takenMinor = sumMinor(ours) + sumMinor(outside);
  return { outside, takenMinor, remainingMinor: payment.amountMinor - takenMinor };
}

export function refundableMinor(payment: PaymentState, refunds: readonly Sibling[], now: number): number {
  return payment.obstacle === null ? Math.max(0, balanceOf(payment, refunds, now).remainingMinor) : 0;
}

/** What a read says of a payment. `refunds` must have been loaded after the read, so that it has all we sent before. */
export function stateFrom(
  reading: PaymentReading,
  readAt: number,
  previous: PaymentState | null,
  refunds: readonly Sibling[],
): PaymentState {
  const listedRefunds = (reading.refunds ?? [])
    .filter((refund) => refund.state !== "failed")
    .map(({ id, refundId, amountMinor }) => ({ id, refundId, amountMinor }));
  const refundedMinor = reading.refundedMinor ?? 0;
  // Without a list, a total that lags behind one of ours would hide an outside refund, so the figure never falls.
  const unlistedMinor = reading.refunds
    ? Math.max(0, refundedMinor - sumMinor(listedRefunds))
    : Math.max(
        previous?.unlistedMinor ?? 0,
        refundedMinor - sumMinor(refunds.filter((ours) => mayBePaid(ours.status))),
      );
  return {
    amountMinor: reading.capturedMinor,
    obstacle: reading.obstacle,
    disputed: reading.disputed,
    listedRefunds,
    unlistedMinor,
    outsideRefundsVisible: reading.refunds !== null || reading.refundedMinor !== null,
    readAt,
  };
}
