/** What a reviewer must be warned of. Any one of them bars automatic approval. */

import { sumMinor } from "../money/money.ts";
import { balanceOf, type OutsideRefund } from "../payment/balance.ts";
import { type BrokenTerm, brokenTerms } from "../payment/method-terms.ts";
import type { Payment, RelatedPayment } from "../payment/payment.ts";
import { keyOfSignal, type Signal } from "../payment/signals.ts";
import type { CancelTime } from "./follow-ups.ts";
import { type Refund, type Sibling, statusAt, takesFromPayment } from "./refund.ts";
import { canReadAllAgain, hasSecondCharge } from "./related-payments.ts";

/** `keys` name the facts behind it, so that an approval can be bound to them. */
export type Concern = { keys: string[] } & (
  | { code: "already_refunded"; oursMinor: number; outsideMinor: number; isLikelyDuplicate: boolean }
  | { code: "turned_down" }
  | { code: "failed_before" }
  | { code: "twin"; related: RelatedPayment }
  | { code: "no_second_charge" }
  | { code: "disputed" }
  | { code: "cancels_subscription"; when: CancelTime }
  | Signal
  | BrokenTerm
  | { code: "cannot_see"; what: "earlier_refunds" | "released_hold" | "related_payments" | "erased" }
);

/** The refund that is judged, which may not be stored yet. */
export type Asked = Pick<Refund, "amountMinor" | "submitted" | "agentId">;

export interface ConcernFacts {
  payment: Payment;
  siblings: readonly Sibling[];
  outside: readonly OutsideRefund[];
  relatedPayments: readonly RelatedPayment[];
  /** Whether another request of ours has a bearing on this one. */
  counts(other: Sibling): boolean;
}

function alreadyRefunded(ours: readonly Sibling[], outside: readonly OutsideRefund[], amountMinor: number): Concern {
  return {
    code: "already_refunded",
    keys: [...ours.map(({ id }) => id), ...outside.map(({ key }) => key)],
    oursMinor: sumMinor(ours),
    outsideMinor: sumMinor(outside),
    isLikelyDuplicate: [...ours, ...outside].some((other) => other.amountMinor === amountMinor),
  };
}

export function concernsOf(around: ConcernFacts, { amountMinor, submitted }: Asked, now: number): Concern[] {
  const { payment, siblings, outside, relatedPayments, counts } = around;
  const isOpenOrPaid = (other: Sibling): boolean => counts(other) && takesFromPayment(statusAt(other, now));
  const counted = siblings.filter(counts);
  const failedElsewhere = payment.listedRefunds.filter(
    ({ id, state }) => state === "failed" && !siblings.some(({ providerRefundId }) => providerRefundId === id),
  );
  const failed = [...counted.filter(({ status }) => status === "failed"), ...failedElsewhere];
  const refundKeysOf = (related: RelatedPayment): string[] => [
    ...related.refunds.filter(isOpenOrPaid).map(({ id }) => id),
    ...balanceOf(related, related.refunds, now).outside.map(({ key }) => `${related.id}:${key}`),
  ];
  const lacksSecondCharge = submitted.reason === "duplicate" && !hasSecondCharge(payment, relatedPayments);
  const { cancelSubscription: when, subscriptionId } = submitted;

  const candidates: Concern[] = [
    ...(when ? [{ code: "cancels_subscription" as const, when, keys: [`cancel:${subscriptionId}:${when}`] }] : []),
    alreadyRefunded(siblings.filter(isOpenOrPaid), outside, amountMinor),
    { code: "turned_down", keys: counted.filter((other) => other.wasTurnedDown).map(({ id }) => `refused:${id}`) },
    { code: "failed_before", keys: failed.map(({ id }) => `failed:${id}`) },
    ...relatedPayments.map((related): Concern => ({ code: "twin", related, keys: refundKeysOf(related) })),
    { code: "no_second_charge", keys: lacksSecondCharge ? ["no_second_charge"] : [] },
    { code: "disputed", keys: payment.disputed ? ["disputed"] : [] },
    ...(payment.signals?.found ?? []).map((signal) => ({ ...signal, keys: [keyOfSignal(signal)] })),
    ...brokenTerms(payment, amountMinor, now).map((term) => ({ ...term, keys: [term.code] })),
    { code: "cannot_see", what: "earlier_refunds", keys: payment.outsideRefundsVisible ? [] : ["unreported"] },
    { code: "cannot_see", what: "released_hold", keys: payment.releaseUnclear ? ["release"] : [] },
    {
      code: "cannot_see",
      what: "related_payments",
      keys: canReadAllAgain(payment, relatedPayments) ? [] : ["related"],
    },
    { code: "cannot_see", what: "erased", keys: payment.erasedAt ? ["erased"] : [] },
  ];
  return candidates.filter(({ keys }) => keys.length > 0);
}
