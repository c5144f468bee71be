/** What a reviewer must be warned of. Any one of them bars approval by rule. */

import { sumMinor } from "../money/money.ts";
import { balanceOf, type OutsideRefund } from "../payment/balance.ts";
import { type BrokenTerm, brokenTerms } from "../payment/method-terms.ts";
import type { Payment, Twin } from "../payment/payment.ts";
import { keyOfSignal, type Signal } from "../payment/signals.ts";
import { type Refund, type Sibling, statusAt, takesFromPayment } from "./refund.ts";
import { canReadAllAgain, hasSecondCharge } from "./related-payments.ts";

/** `keys` name the facts behind it, so that an approval can be bound to them. */
export type Concern = { keys: string[] } & (
  | { code: "already_refunded"; oursMinor: number; outsideMinor: number; isLikelyDuplicate: boolean }
  | { code: "turned_down" }
  | { code: "failed_before" }
  | { code: "twin"; twin: Twin }
  | { code: "no_second_charge" }
  | { code: "disputed" }
  | Signal
  | BrokenTerm
  | { code: "cannot_see"; what: "earlier_refunds" | "released_hold" | "related_payments" | "erased" }
);

/** The refund that is judged, which may not be stored yet. */
export type Asked = Pick<Refund, "amountMinor" | "submitted">;

export interface Surroundings {
  payment: Payment;
  siblings: readonly Sibling[];
  outside: readonly OutsideRefund[];
  twins: readonly Twin[];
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

export function concernsOf(around: Surroundings, { amountMinor, submitted }: Asked, now: number): Concern[] {
  const { payment, siblings, outside, twins, counts } = around;
  const isOpenOrPaid = (other: Sibling): boolean => counts(other) && takesFromPayment(statusAt(other, now));
  const counted = siblings.filter(counts);
  const failedElsewhere = payment.listedRefunds.filter(
    ({ id, state }) => state === "failed" && !siblings.some(({ providerRefundId }) => providerRefundId === id),
  );
  const failed = [...counted.filter(({ status }) => status === "failed"), ...failedElsewhere];
  const refundKeysOf = (twin: Twin): string[] => [
    ...twin.refunds.filter(isOpenOrPaid).map(({ id }) => id),
    ...balanceOf(twin, twin.refunds, now).outside.map(({ key }) => `${twin.id}:${key}`),
  ];
  const lacksSecondCharge = submitted.reason === "duplicate" && !hasSecondCharge(payment, twins);

  const candidates: Concern[] = [
    alreadyRefunded(siblings.filter(isOpenOrPaid), outside, amountMinor),
    { code: "turned_down", keys: counted.filter((other) => other.wasTurnedDown).map(({ id }) => `refused:${id}`) },
    { code: "failed_before", keys: failed.map(({ id }) => `failed:${id}`) },
    ...twins.map((twin): Concern => ({ code: "twin", twin, keys: refundKeysOf(twin) })),
    { code: "no_second_charge", keys: lacksSecondCharge ? ["no_second_charge"] : [] },
    { code: "disputed", keys: payment.disputed ? ["disputed"] : [] },
    ...(payment.signals?.found ?? []).map((signal) => ({ ...signal, keys: [keyOfSignal(signal)] })),
    ...brokenTerms(payment, amountMinor, now).map((term) => ({ ...term, keys: [term.code] })),
    { code: "cannot_see", what: "earlier_refunds", keys: payment.outsideRefundsVisible ? [] : ["unreported"] },
    { code: "cannot_see", what: "released_hold", keys: payment.releaseUnclear ? ["release"] : [] },
    { code: "cannot_see", what: "related_payments", keys: canReadAllAgain(payment, twins) ? [] : ["related"] },
    { code: "cannot_see", what: "erased", keys: payment.erasedAt ? ["erased"] : [] },
  ];
  return candidates.filter(({ keys }) => keys.length > 0);
}
