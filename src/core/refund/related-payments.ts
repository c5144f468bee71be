/** What the other payments of an order, and possible double charges, mean for a refund. */

import { sumMinor } from "../money/money.ts";
import { balanceOf } from "../payment/balance.ts";
import type { Payment, RelatedPayment } from "../payment/payment.ts";
import type { Sibling } from "./refund.ts";

/** Each is read at the provider before an automatic send, and those reads must fit into a few seconds. */
export const MAX_RELATED_READS = 10;

/**
 * Whether a refund made directly at the provider would be noticed on every one of them before a send. Only the
 * payment's own connection is read then, so that another provider's outage holds nothing up.
 */
export function canReadAllAgain(payment: Payment, related: readonly RelatedPayment[]): boolean {
  const isReadable = (other: RelatedPayment): boolean =>
    other.connectionId === payment.connectionId && other.outsideRefundsVisible;
  return related.length <= MAX_RELATED_READS && related.every(isReadable);
}

export function hasSecondCharge(payment: Payment, related: readonly RelatedPayment[]): boolean {
  return related.some(
    (other) =>
      !other.isOtherCustomer && other.amountMinor === payment.amountMinor && other.currency === payment.currency,
  );
}

/** What is refunded or requested on the order's other payments in this currency. */
export function restOfOrderMinor(
  payment: Payment,
  related: readonly RelatedPayment[],
  counts: (refund: Sibling) => boolean,
  now: number,
): number {
  const refunds = related
    .filter((other) => other.isSameOrder && !other.isOtherCustomer && other.currency === payment.currency)
    .flatMap((other) => [...other.refunds.filter(counts), ...balanceOf(other, other.refunds, now).outside]);
  return sumMinor(refunds);
}
