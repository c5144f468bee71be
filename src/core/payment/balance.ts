/** How much of a payment is left, given the provider's last word and our own refunds. */
import { sumMinor } from "../money/money.ts";
import { mayBePaid, type Share, statusAt, takesFromPayment } from "../refund/refund.ts";
import type { ListedRefund, PaymentSnapshot, PaymentState } from "./payment.ts";
import { latestSignals } from "./signals.ts";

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

export const UNLISTED = "unlisted:";

/** How much was unlisted when these were a payment's outside refunds. */
export function unlistedAmong(outsideKeys: readonly string[]): number {
  return Number(outsideKeys.find((key) => key.startsWith(UNLISTED))?.slice(UNLISTED.length) ?? 0);
}

const notFailed = <Listed extends ListedRefund>(refunds: readonly Listed[]): Listed[] =>
  refunds.filter(({ state }) => state !== "failed");

export function isSameRefund(ours: Share, theirs: ListedRefund): boolean {
  if (ours.providerRefundId !== null) return ours.providerRefundId === theirs.id;
  return ours.id === theirs.refundId && ours.amountMinor === theirs.amountMinor;
}

/** The balance of a payment against the given refunds of ours. Each provider refund is counted exactly once. */
export function balanceOf(
  payment: Pick<PaymentState, "amountMinor" | "listedRefunds" | "unlistedMinor">,
  refunds: readonly Share[],
  now: number,
): Balance {
  const ours = refunds.filter((refund) => takesFromPayment(statusAt(refund, now)));
  // A refund that knows its provider id is watched by itself, so its status outranks the payment's older list.
  const accountedFor = [...ours, ...refunds.filter((refund) => refund.providerRefundId !== null)];
  const outside = notFailed(payment.listedRefunds)
    .filter((listed) => !accountedFor.some((refund) => isSameRefund(refund, listed)))
    .map((listed) => ({ key: listed.id, amountMinor: listed.amountMinor }));
  if (payment.unlistedMinor > 0) {
    outside.push({ key: UNLISTED + payment.unlistedMinor, amountMinor: payment.unlistedMinor });
  }
  const takenMinor = sumMinor(ours) + sumMinor(outside);
  return { outside, takenMinor, remainingMinor: payment.amountMinor - takenMinor };
}

/**
 * Every refund that was made directly at the provider, failed ones too. A provider that gives only a total leaves most
 * of it unsaid.
 */
export function outsideRecordsOf(
  { listedRefunds, unlistedMinor }: Pick<PaymentState, "listedRefunds" | "unlistedMinor">,
  refunds: readonly Share[],
): (Partial<ListedRefund> & { amountMinor: number })[] {
  const listed = listedRefunds.filter((each) => !refunds.some((ours) => isSameRefund(ours, each)));
  return unlistedMinor > 0 ? [...listed, { amountMinor: unlistedMinor }] : listed;
}

export function refundableMinor(payment: PaymentState, refunds: readonly Share[], now: number): number {
  return payment.obstacle === null ? Math.max(0, balanceOf(payment, refunds, now).remainingMinor) : 0;
}

/** Our refunds that the provider has made, and that its list does not show yet. */
function missingFrom(listed: readonly ListedRefund[], refunds: readonly Share[]): Share[] {
  return refunds.filter(
    (ours) =>
      ours.providerRefundId !== null && mayBePaid(ours.status) && !listed.some((each) => isSameRefund(ours, each)),
  );
}

/** False if a part is missing or its figures contradict each other, as they do while a list lags. */
export function addsUp(
  { isIncomplete, refunds: listed, refundedMinor }: PaymentSnapshot,
  refunds: readonly Share[],
): boolean {
  if (isIncomplete) return false;
  if (listed === null) return true;
  const listedMinor = sumMinor(notFailed(listed));
  return (refundedMinor ?? listedMinor) === listedMinor && missingFrom(listed, refunds).length === 0;
}

/** What a read says of a payment. `refunds` must have been loaded after the read, so that it has all we sent before. */
export function stateFrom(
  snapshot: PaymentSnapshot,
  readAt: number,
  previous: PaymentState | null,
  refunds: readonly Share[],
): PaymentState {
  const listedRefunds = (snapshot.refunds ?? []).map(({ id, refundId, amountMinor, state, createdAt }) => ({
    id,
    refundId,
    amountMinor,
    state,
    createdAt,
  }));
  const refundedMinor = snapshot.refundedMinor ?? 0;
  // Without a list, a total that lags behind one of ours would hide an outside refund, so the figure never falls.
  const unlistedMinor = snapshot.refunds
    ? Math.max(0, refundedMinor - sumMinor(notFailed(listedRefunds)) - sumMinor(missingFrom(listedRefunds, refunds)))
    : Math.max(
        previous?.unlistedMinor ?? 0,
        refundedMinor - sumMinor(refunds.filter((ours) => mayBePaid(ours.status))),
      );
  return {
    amountMinor: snapshot.capturedMinor,
    obstacle: snapshot.obstacle,
    disputed: snapshot.disputed,
    listedRefunds,
    unlistedMinor,
    refundedMinor: snapshot.refundedMinor,
    outsideRefundsVisible: snapshot.refunds !== null || snapshot.refundedMinor !== null,
    releaseUnclear: snapshot.releaseUnclear ?? false,
    methodTerms: snapshot.methodTerms ?? null,
    signals: latestSignals(previous?.signals ?? null, snapshot.signals, readAt),
    readAt,
  };
}
