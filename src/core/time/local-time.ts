const timeFormats = new Map<string, Intl.DateTimeFormat>();

export function localTime(at: number, timeZone: string): string {
  const format =
    timeFormats.get(timeZone) ??
    new Intl.DateTimeFormat("en-US", { timeZone, dateStyle: "medium", timeStyle: "short" });
  timeFormats.set(timeZone, format);
  return format.format(at);
}
