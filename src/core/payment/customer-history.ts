/** A customer's last 12 months, as staff read them. */

import { sumMinor } from "../money/money.ts";
import { type Sibling, type Status, statusAt, takesFromPayment } from "../refund/refund.ts";
import { DAY_MS } from "../time/calendar.ts";
import type { Payment, ProviderRefund } from "./payment.ts";

export const MAX_HISTORY_PAYMENTS = 50;
const YEAR_MS = 365 * DAY_MS;

export interface CustomerPayment {
  payment: Payment;
  ours: Sibling[];
  outside: { amountMinor: number; state: ProviderRefund["state"]; createdAt: number }[];
}

export type HistoryEntry = { payment: Payment; at: number; amountMinor: number } & (
  | { kind: "payment" }
  | { kind: "refund"; status: Status /** Null if it was made elsewhere. */; refundId: string | null }
);

export interface Tally {
  count: number;
  amountMinor: number;
}

export type CurrencyTotals = { currency: string } & Record<
  "paid" | "refunded" | "open" | "rejected" | "disputed",
  Tally
>;

export interface CustomerHistory {
  /** Newest first. */
  entries: HistoryEntry[];
  totals: CurrencyTotals[];
  /** The customer has more payments than were read. */
  isCut: boolean;
}

function entriesOf({ payment, ours, outside }: CustomerPayment, now: number): HistoryEntry[] {
  const refunds = [
    ...ours.map((refund) => ({ ...refund, status: statusAt(refund, now) })),
    ...outside.map((refund) => ({ ...refund, id: null, status: refund.state })),
  ];
  return [
    ...refunds.map(({ id, status, amountMinor, createdAt }): HistoryEntry => {
      return { kind: "refund", payment, at: createdAt, amountMinor, status, refundId: id };
    }),
    { kind: "payment", payment, at: payment.paidAt, amountMinor: payment.amountMinor },
  ];
}

function totalsIn(currency: string, all: HistoryEntry[]): CurrencyTotals {
  const entries = all.filter(({ payment }) => payment.currency === currency);
  const payments = entries.filter((entry) => entry.kind === "payment");
  const refunds = entries.filter((entry) => entry.kind === "refund");
  const tally = (some: HistoryEntry[]): Tally => ({
    count: some.length,
    amountMinor: sumMinor(some),
  });
  return {
    currency,
    paid: tally(payments),
    refunded: tally(refunds.filter(({ status }) => status === "succeeded")),
    open: tally(refunds.filter(({ status }) => status !== "succeeded" && takesFromPayment(status))),
    rejected: tally(refunds.filter(({ status }) => status === "rejected")),
    disputed: tally(payments.filter(({ payment }) => payment.disputed)),
  };
}

/** A refund counts by its own date, however old its payment is. */
export function historyOf(found: CustomerPayment[], now: number): CustomerHistory {
  const entries = found
    .slice(0, MAX_HISTORY_PAYMENTS)
    .flatMap((each) => entriesOf(each, now))
    .filter(({ at }) => at > now - YEAR_MS)
    .sort((one, other) => other.at - one.at);
  const currencies = [...new Set(entries.map(({ payment }) => payment.currency))].sort();
  return {
    entries,
    totals: currencies.map((currency) => totalsIn(currency, entries)),
    isCut: found.length > MAX_HISTORY_PAYMENTS,
  };
}
