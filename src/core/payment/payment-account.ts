/** Every refund of a payment, with what each takes from it. The lines add up to `balanceOf`. */

import { isUnsent, type Sibling, type Status, statusAt, takesFromPayment } from "../refund/refund.ts";
import { balanceOf, outsideRecordsOf } from "./balance.ts";
import type { PaymentState } from "./payment.ts";

export const TAKINGS = ["paid", "sent", "held", "elsewhere"] as const;
export type Taking = (typeof TAKINGS)[number];

export interface AccountLine {
  amountMinor: number;
  /** Null if it takes nothing. */
  takes: Taking | null;
  /** A provider's bare total has no status, time or id. */
  status?: Status;
  at?: number;
  providerRefundId?: string;
  /** Absent if it was made directly at the provider. */
  ours?: Sibling;
}

function takingOf(status: Status): Taking | null {
  if (!takesFromPayment(status)) return null;
  if (status === "succeeded") return "paid";
  return isUnsent(status) ? "held" : "sent";
}

/** Newest first, and those without a time last. */
export function accountOf(payment: PaymentState, refunds: readonly Sibling[], now: number): AccountLine[] {
  const here = refunds.map((ours): AccountLine => {
    const status = statusAt(ours, now);
    return { amountMinor: ours.amountMinor, takes: takingOf(status), status, at: ours.createdAt, ours };
  });
  const counted = new Set(balanceOf(payment, refunds, now).outside.map(({ key }) => key));
  const notOurs = new Set(outsideRecordsOf(payment, refunds).map(({ id }) => id));
  // The balance also counts one that bears our id, if ours was closed as never made.
  const elsewhere = payment.listedRefunds
    .filter(({ id }) => counted.has(id) || notOurs.has(id))
    .map(
      ({ id, amountMinor, state, createdAt }): AccountLine => ({
        amountMinor,
        takes: counted.has(id) ? "elsewhere" : null,
        status: state,
        at: createdAt,
        providerRefundId: id,
      }),
    );
  if (payment.unlistedMinor > 0) elsewhere.push({ amountMinor: payment.unlistedMinor, takes: "elsewhere" });
  return [...here, ...elsewhere].sort((one, other) => (other.at ?? 0) - (one.at ?? 0));
}
