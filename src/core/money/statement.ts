/** A period's statement. Money is booked on the day that it moved, so a late failure never changes an earlier day. */

import { DAY_MS, HOUR_MS, MINUTE_MS } from "../time/calendar.ts";
import { byCurrency } from "./totals.ts";

/** The kinds of row. Reversals are negative. Each row of `elsewhere_pending` is also one of `elsewhere`. */
export type Part =
  "refunded" | "reversed" | "elsewhere" | "elsewhere_pending" | "elsewhere_reversed" | "pending" | "unknown";

export const LINES = [
  "refunded",
  "reversed",
  "net",
  "elsewhere",
  "elsewhere_pending",
  "elsewhere_reversed",
  "total",
  "pending",
  "unknown",
] as const;
export type Line = (typeof LINES)[number];

/** A line's figure, its list of rows and the export are all made of these. */
export function partsOf(line: Line): Part[] {
  if (line === "net") return ["refunded", "reversed"];
  return line === "total" ? [...partsOf("net"), "elsewhere", "elsewhere_reversed"] : [line];
}

export interface Sum {
  count: number;
  amountMinor: number;
}

export interface PartSum extends Sum {
  currency: string;
  part: Part | "rejected";
}

export interface Statement {
  currency: string;
  lines: Record<Line, Sum>;
}

/** How long a person took to decide. The names are stored in tallies. */
export const WAITS = [
  { name: "5m", belowMs: 5 * MINUTE_MS },
  { name: "1h", belowMs: HOUR_MS },
  { name: "4h", belowMs: 4 * HOUR_MS },
  { name: "1d", belowMs: DAY_MS },
  { name: "longer", belowMs: Number.MAX_SAFE_INTEGER },
] as const;
export type Wait = (typeof WAITS)[number]["name"];

/** One agent's steps of one kind, in one day, month or year. */
export interface Tally extends PartSum {
  part: "refunded" | "reversed" | "rejected";
  when: string;
  agentId: string;
  reason: string | null;
  /** Null if a rule approved. */
  wait: Wait | null;
}

export function sumOf(sums: readonly PartSum[], parts: readonly PartSum["part"][]): Sum {
  const total = { count: 0, amountMinor: 0 };
  for (const { part, count, amountMinor } of sums) {
    if (!parts.includes(part)) continue;
    total.count += count;
    total.amountMinor += amountMinor;
  }
  return total;
}

export function statementsOf(sums: readonly PartSum[]): Statement[] {
  return byCurrency(sums.filter(({ part, count }) => part !== "rejected" && count > 0)).map(([currency, own]) => ({
    currency,
    lines: Object.fromEntries(LINES.map((line) => [line, sumOf(own, partsOf(line))])) as Statement["lines"],
  }));
}
