/** Searches whose text holds an amount, as "Jo Park $100.00" does. */
import { and, sql } from "drizzle-orm";
import { amountsIn } from "../../../core/payment/search/pasted-text.ts";
import { inList } from "../../../platform/database/fragments.ts";
import type { IndexRange } from "../../../platform/database/page-queries.ts";
import { payments } from "../../../platform/database/schema.ts";

export interface Sought {
  query?: string;
  amountMinor?: number;
}

/** The ranges must join `payments`. The text is also tried whole, since an order's number can look like an amount. */
export function withAmountInQuery<Range extends IndexRange>(
  { query, amountMinor }: Sought,
  currenciesInUse: readonly string[],
  rangesOf: (sought: Sought) => Range[],
): Range[] {
  const asTyped = rangesOf({ query, amountMinor });
  const amounts = amountsIn(query ?? "", currenciesInUse);
  const rest = amounts[0]?.rest;
  if (amounts.length === 0) return asTyped;
  const withAmount = amounts
    .filter((amount) => amount.amountMinor === (amountMinor ?? amount.amountMinor))
    .flatMap((amount) =>
      rangesOf({ query: rest, amountMinor: amount.amountMinor }).map((range) => ({
        ...range,
        where: and(range.where, sql`+${inList(payments.currency, amount.currencies)}`),
      })),
    );
  const isExact = ({ isLoose }: Range): boolean => !isLoose;
  const withOtherAmount = rest === undefined ? [] : rangesOf({ query: rest, amountMinor }).filter(isExact);
  return [...asTyped.filter(isExact), ...withAmount, ...withOtherAmount.map((range) => ({ ...range, isLoose: true }))];
}
