/** What was bought, as people and agents read it. */
import { addDays, DAY_MS, localDay } from "../time/calendar.ts";
import type { Payment } from "./payment.ts";
import { type Item, summaryOf } from "./purchase.ts";

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** "Nov 1 to 30". The day on which a period ends is the first of the next, and is left out. */
export function periodWords({ from, to }: NonNullable<Item["period"]>, timeZone: string): string {
  const first = localDay(from, timeZone);
  const last = to - from > DAY_MS ? addDays(localDay(to, timeZone), -1) : first;
  const date = (day: string): number => Number(day.slice(8));
  const monthAndDate = (day: string): string => `${MONTHS[Number(day.slice(5, 7)) - 1]} ${date(day)}`;
  if (first === last) return monthAndDate(first);
  if (first.slice(0, 7) === last.slice(0, 7)) return `${monthAndDate(first)} to ${date(last)}`;
  if (first.slice(0, 4) === last.slice(0, 4)) return `${monthAndDate(first)} to ${monthAndDate(last)}`;
  return [first, last].map((day) => `${monthAndDate(day)}, ${day.slice(0, 4)}`).join(" to ");
}

/** Short enough for a list. An invoice's payment is described by the provider, and says nothing of what was bought. */
export function descriptionOf({ details, labels, purchase }: Payment, timeZone: string): string | undefined {
  const own = details?.description;
  const summary = labels?.summary ?? summaryOf(purchase?.items ?? []);
  if (!summary || (own && !labels?.invoiceNumber)) return own;
  const period = summary.period ? `, ${periodWords(summary.period, timeZone)}` : "";
  return summary.description + period + (summary.hasOthers ? " and more" : "");
}

/** The items, and a last line for any difference, so that with the shipping they always add up to what was paid. */
export function itemsOf({ purchase, amountMinor }: Pick<Payment, "purchase" | "amountMinor">): Item[] {
  if (!purchase || purchase.items.length === 0) return [];
  const items = purchase.items.map((item) => ({ ...item, description: item.description || "Unnamed item" }));
  const totalMinor = items.reduce((rest, item) => rest - item.totalMinor, amountMinor - (purchase.shippingMinor ?? 0));
  if (totalMinor === 0) return items;
  const unexplained = totalMinor < 0 ? "Paid in another way, or not charged" : "Not itemized";
  return [...items, { description: purchase.hasMoreItems ? "All further items" : unexplained, totalMinor }];
}
