/** Amounts in different currencies are never added together. */
import { andList } from "../english.ts";
import { formatMoney, sumMinor } from "./money.ts";

export interface Total {
  currency: string;
  count: number;
  amountMinor: number;
}

/** In the order of the alphabet, so that a currency keeps its place from one period to the next. */
export function byCurrency<Item extends { currency: string }>(items: readonly Item[]): [string, Item[]][] {
  return [...Map.groupBy(items, ({ currency }) => currency)].sort(([a], [b]) => a.localeCompare(b));
}

export function totalsOf(items: readonly Omit<Total, "count">[]): Total[] {
  return byCurrency(items).map(([currency, own]) => ({ currency, count: own.length, amountMinor: sumMinor(own) }));
}

export function countOf(totals: readonly Total[]): number {
  return totals.reduce((sum, { count }) => sum + count, 0);
}

/** "$75.00 and ¥500". */
export function formatTotals(totals: readonly Total[]): string {
  return andList(totals.map((total) => formatMoney(total.amountMinor, total.currency)));
}
