/** Dates as people spell them. One that could be read two ways is refused. */
import { addDays, localDay } from "./calendar.ts";

export type When = { day: string } | { instant: number } | { problem: string };

const MONTHS = "january february march april may june july august september october november december".split(" ");
const NOT_A_DATE = { problem: "must be a date such as 2027-01-31, or a time such as 2027-01-31T09:00:00Z." };

function dayOf(year: number, month: number, dayOfMonth: number): When {
  const date = new Date(Date.UTC(year, month - 1, dayOfMonth));
  const exists = date.getUTCMonth() === month - 1 && date.getUTCDate() === dayOfMonth && year >= 1970 && year < 3000;
  return exists ? { day: date.toISOString().slice(0, 10) } : { problem: "is not a day in the calendar." };
}

function parseTime(typed: string): When | null {
  // A "+" in a query string arrives as a space.
  const [, day, time, zone] =
    /^(\d{4}-\d\d-\d\d)[t ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(z|[ +-]\d\d:?\d\d)?$/.exec(typed) ?? [];
  if (day === undefined) return null;
  if (zone === undefined) return { problem: "has a time but no zone. Add Z or an offset, or give the date alone." };
  const instant = Date.parse(`${day}T${time}${zone.replace(" ", "+").toUpperCase()}`);
  return Number.isNaN(instant) || "problem" in parseDay(day) ? NOT_A_DATE : { instant };
}

function parseDay(typed: string): When {
  const parts = typed.replace(/(\d)(st|nd|rd|th)\b/, "$1").split(/[\s,./-]+/);
  const year = parts.find((part) => /^\d{4}$/.test(part));
  const [first, second] = parts.filter((part) => part !== year);
  if (parts.length !== 3 || year === undefined || first === undefined || second === undefined) return NOT_A_DATE;

  const monthNamed = (word: string): number =>
    word.length < 3 ? 0 : MONTHS.findIndex((name) => name.startsWith(word)) + 1;
  if (monthNamed(first)) return dayOf(Number(year), monthNamed(first), Number(second));
  if (monthNamed(second)) return dayOf(Number(year), monthNamed(second), Number(first));
  if (!/^\d\d? \d\d?$/.test(`${first} ${second}`)) return NOT_A_DATE;

  const [left, right] = [Number(first), Number(second)];
  if (parts[0] === year || right > 12 || left === right) return dayOf(Number(year), left, right);
  if (left > 12) return dayOf(Number(year), right, left);
  return { problem: `could be read two ways, month first or day first. Write it as ${year}-MM-DD.` };
}

export function parseWhen(text: string, timeZone: string, now: number): When {
  const typed = text.trim().toLowerCase();
  if (typed === "today") return { day: localDay(now, timeZone) };
  if (typed === "yesterday") return { day: addDays(localDay(now, timeZone), -1) };
  return parseTime(typed) ?? parseDay(typed);
}
