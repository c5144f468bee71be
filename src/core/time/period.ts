/** The whole local days that a report covers. */
import { addDays, DAY_MS, nextPeriodStart, startOfDay } from "./calendar.ts";

/** Both days are included. */
export interface Period {
  from: string;
  to: string;
}

/** Instants. `until` is not included. */
export interface Span {
  since: number;
  until: number;
}

/** How many characters of a day name each unit: "2027-03-10", "2027-03", "2027". */
export const UNIT_LENGTHS = { day: 10, month: 7, year: 4 } as const;
export type Unit = keyof typeof UNIT_LENGTHS;

/** `month` is "YYYY-MM". */
export function monthPeriod(month: string): Period {
  const from = `${month}-01`;
  return { from, to: addDays(nextPeriodStart("month", from), -1) };
}

export function monthBefore(month: string): string {
  return addDays(`${month}-01`, -1).slice(0, UNIT_LENGTHS.month);
}

export function dayCount({ from, to }: Period): number {
  return (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;
}

export function spanOf({ from, to }: Period, timeZone: string): Span {
  return { since: startOfDay(from, timeZone), until: startOfDay(addDays(to, 1), timeZone) };
}

/** The finest that keeps a chart readable. */
export function unitFor(period: Period): Unit {
  const days = dayCount(period);
  if (days <= 62) return "day";
  return days <= 3 * 366 ? "month" : "year";
}

/** Each day, month or year that the period touches. */
export function unitsOf({ from, to }: Period, unit: Unit): string[] {
  const names = new Set<string>();
  for (let day = from; day <= to; day = unit === "day" ? addDays(day, 1) : nextPeriodStart("month", day))
    names.add(day.slice(0, UNIT_LENGTHS[unit]));
  return [...names];
}
