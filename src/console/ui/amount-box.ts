/** The amount of one payment or refund, as it was typed. */
import { currencyNamedIn } from "../../core/money/typed-amounts.ts";
import { invalid } from "../../platform/operations/operation.ts";
import { FormReader } from "../form-reader.ts";
import type { Typed, Visit } from "../visit.ts";
import { currenciesInHistory } from "../workspaces/frame.tsx";

/** In minor units. `advice` is for someone who typed zero. */
export function amountAboveZero(typed: Typed, currency: string, advice = ""): number {
  const amountMinor = new FormReader(typed).amount("amount", currency);
  if (amountMinor === 0) throw invalid("amount", `must be above zero. ${advice}`.trim());
  return amountMinor;
}

/** The one chosen; or, for an amount, the one that it names or the only one in use. */
export function currencySought(visit: Visit): string | undefined {
  const { currency, amount } = visit.query;
  if (currency?.trim()) return currency.trim().toLowerCase();
  if (!amount?.trim()) return undefined;
  const inUse = currenciesInHistory(visit);
  return inUse.length === 1 ? inUse[0] : currencyNamedIn(amount, inUse);
}

export function moneySought(visit: Visit): { amountMinor?: number; currency?: string } {
  const amount = visit.query.amount?.trim();
  const sought = currencySought(visit);
  if (!sought) {
    if (amount) throw invalid("amount", "needs a currency. Choose one, or type it with the amount.");
    return {};
  }
  const currency = new FormReader({ currency: sought }).currency();
  return { currency, amountMinor: amount ? amountAboveZero({ amount }, currency) : undefined };
}
