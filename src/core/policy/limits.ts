import { formatMoney } from "../money/money.ts";
import { holdsLimits, type Refund } from "../refund/refund.ts";
import { localDay, nextPeriodStart, startOfDay } from "../time/calendar.ts";
import type { Limit, LimitUse } from "./policy.ts";

/** A change to the running totals from which every limit is summed. */
export interface UsageChange {
  heldMinor: number;
  openRequests: number;
  /** The local day on which a new request is counted. */
  requestedOn: string | null;
  /** Money that settled on a local day or, if negative, is taken back from the day it was credited to. */
  spent: { day: string; amountMinor: number } | null;
}

export function roomMinor(limit: LimitUse): number {
  return Math.max(0, limit.amountMinor - limit.heldMinor - limit.spentMinor);
}

export function resetsAt(limit: Limit, timeZone: string, now: number): number | null {
  if (limit.period === "total") return null;
  return startOfDay(nextPeriodStart(limit.period, localDay(now, timeZone)), timeZone);
}

/** "$5,000.00 a day". */
export function describeLimit(limit: Limit): string {
  const per = limit.period === "total" ? "in total" : `a ${limit.period}`;
  return `${formatMoney(limit.amountMinor, limit.currency)} ${per}`;
}

export function usageChange(before: Refund | null, after: Refund, today: string): UsageChange {
  const held = (refund: Refund | null): number => (refund && holdsLimits(refund.status) ? refund.amountMinor : 0);
  const open = (refund: Refund | null): number => (refund?.status === "awaiting_approval" ? 1 : 0);
  const dayBefore = before?.settledDay ?? null;
  let spent: UsageChange["spent"] = null;
  if (dayBefore === null && after.settledDay !== null)
    spent = { day: after.settledDay, amountMinor: after.amountMinor };
  if (dayBefore !== null && after.settledDay === null) spent = { day: dayBefore, amountMinor: -after.amountMinor };
  return {
    heldMinor: held(after) - held(before),
    openRequests: open(after) - open(before),
    requestedOn: before ? null : today,
    spent,
  };
}

export function covers(
  limit: Limit,
  { currency, connectionId, agentId }: Pick<Refund, "currency" | "connectionId" | "agentId">,
): boolean {
  return (
    limit.currency === currency &&
    (limit.connectionId ?? connectionId) === connectionId &&
    (limit.agentId ?? agentId) === agentId
  );
}
