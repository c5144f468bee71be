/** Calendar arithmetic in a workspace's time zone. A day is "YYYY-MM-DD"; an instant is milliseconds since 1970. */

export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

export type CalendarPeriod = "day" | "week" | "month";

const dayFormats = new Map<string, Intl.DateTimeFormat>();

export function isoTime(instant: number): string {
  return new Date(instant).toISOString();
}

export function localDay(instant: number, timeZone: string): string {
  let format = dayFormats.get(timeZone);
  if (!format) {
    format = new Intl.DateTimeFormat("en-US", { timeZone, year: "numeric", month: "2-digit", day: "2-digit" });
    dayFormats.set(timeZone, format);
  }
  const [month, day, year] = format.format(instant).split("/");
  return `${year}-${month}-${day}`;
}

export function addDays(day: string, count: number): string {
  return isoTime(Date.parse(day) + count * DAY_MS).slice(0, 10);
}

/** The first instant of a local day. Searched for, because some zones skip midnight when their clocks change. */
export function startOfDay(day: string, timeZone: string): number {
  const stepMs = 15 * MINUTE_MS;
  let before = (Date.parse(day) - 15 * HOUR_MS) / stepMs;
  let within = (Date.parse(day) + 13 * HOUR_MS) / stepMs;
  while (within - before > 1) {
    const middle = Math.floor((before + within) / 2);
    if (localDay(middle * stepMs, timeZone) < day) before = middle;
    else within = middle;
  }
  return within * stepMs;
}

/** The first day of each period that contains this day. Weeks begin on Monday. */
export function periodStarts(day: string): Record<CalendarPeriod, string> {
  const daysSinceMonday = (new Date(day).getUTCDay() + 6) % 7;
  return { day, week: addDays(day, -daysSinceMonday), month: `${day.slice(0, 8)}01` };
}

export function nextPeriodStart(period: CalendarPeriod, day: string): string {
  const longestPeriodDays = { day: 1, week: 7, month: 31 }[period];
  return periodStarts(addDays(periodStarts(day)[period], longestPeriodDays))[period];
}
