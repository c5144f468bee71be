/** Amounts in different currencies are never added together. */
import { formatMoney, sumMinor } from "./money.ts";

export interface Total {
  currency: string;
  count: number;
  amountMinor: number;
}

export function totalsOf(items: readonly Omit<Total, "count">[]): Total[] {
  return [...Map.groupBy(items, ({ currency }) => currency)]
    .map(([currency, own]) => ({ currency, count: own.length, amountMinor: sumMinor(own) }))
    .sort((a, b) => a.currency.localeCompare(b.currency));
}

export function countOf(totals: readonly Total[]): number {
  return totals.reduce((sum, { count }) => sum + count, 0);
}

/** "$75.00 and ¥500". */
export function formatTotals(totals: readonly Total[]): string {
  return new Intl.ListFormat("en-US").format(totals.map((total) => formatMoney(total.amountMinor, total.currency)));
}
