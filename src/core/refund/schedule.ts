/** The time spans in a refund's life that are the same for every provider, and when to look at one next. */

import type { Connection, ProviderTimings } from "../policy/policy.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../time/calendar.ts";
import { isInDoubt, type Refund } from "./refund.ts";

export const PROVIDER_TIMEOUT_MS = 20 * SECOND_MS;
/** Long enough for a send and the read that may follow it. */
export const LEASE_MS = 3 * PROVIDER_TIMEOUT_MS;
/** A read older than this is no ground for a send. */
export const READ_LIFETIME_MS = 2 * MINUTE_MS;
/** How long a provider's figures may take to agree. After that the more cautious ones are used. */
export const SETTLING_MS = 2 * MINUTE_MS;
export const APPROVAL_LIFETIME_MS = DAY_MS;
/** Time for a send to finish at the provider and show in its dashboard. */
export const RESOLVE_AFTER_MS = HOUR_MS;
/** About as many checks as the back-off fits into a key's lifetime. */
export const MAX_REPLAYS = 20;
/** The queue's clock and ours may differ a little. */
const EARLY_TOLERANCE_MS = 250;

export function isDue(refund: Refund, now: number): boolean {
  return refund.dueAt !== null && refund.dueAt <= now + EARLY_TOLERANCE_MS;
}

/**
 * Waits grow with how long the refund has already waited, so they need no counter and repeats cannot inflate them.
 * The jitter comes from the id, which is a hash: refunds that failed together do not retry together.
 */
function backOff(refund: Pick<Refund, "id">, now: number, wantedMs: number, longestMs: number): number {
  const jitter = 0.75 + Number.parseInt(refund.id.slice(-2), 16) / 1024;
  return now + Math.round(Math.min(Math.max(wantedMs, SECOND_MS), longestMs) * jitter);
}

interface Watching {
  connection: Pick<Connection, "webhookSecretName">;
  timings: ProviderTimings;
}

/** A few reads over the watch period, the last at its end. They begin late where webhooks and the event log bring news sooner. */
export function nextWatch(
  refund: Pick<Refund, "id" | "statusSince" | "waitingOn" | "providerRefundId">,
  { connection, timings: { watchMs } }: Watching,
  now: number,
): number | null {
  const hasWebhooks = connection.webhookSecretName !== null;
  const endsAt = refund.statusSince + watchMs;
  const lastReadFailed = refund.waitingOn !== null;
  if (lastReadFailed && now < endsAt + watchMs) return backOff(refund, now, 6 * HOUR_MS, 6 * HOUR_MS);
  if (now + EARLY_TOLERANCE_MS >= endsAt) return null;
  const firstWithWebhooksMs = refund.providerRefundId === null ? HOUR_MS : 3 * DAY_MS;
  const firstMs = hasWebhooks ? firstWithWebhooksMs : 10 * SECOND_MS;
  return Math.min(endsAt, backOff(refund, now, Math.max(firstMs, 4 * (now - refund.statusSince)), watchMs));
}

export function nextDueAt(refund: Refund, watching: Watching, now: number): number | null {
  const { waitingOn } = refund;
  const ageMs = now - (waitingOn?.code === "reading_unsettled" ? waitingOn.since : refund.statusSince);
  const { attempt, leaseUntil, deferredUntil, doubtfulRefusal } = refund.sending;
  if (doubtfulRefusal && isInDoubt(refund.status)) return waitingOn ? backOff(refund, now, ageMs, HOUR_MS) : now;
  switch (refund.status) {
    case "awaiting_approval":
      return refund.expiresAt;
    case "approved": {
      if (waitingOn === null) return now;
      // A send that did not run begins the status anew, so those are counted instead.
      return backOff(refund, now, Math.max(ageMs / 4, SECOND_MS * 2 ** (attempt - 1)), 10 * MINUTE_MS);
    }
    case "submitting":
      return leaseUntil;
    case "outcome_unknown":
      return leaseUntil !== null && leaseUntil > now ? leaseUntil : backOff(refund, now, ageMs, DAY_MS);
    case "pending":
      return Math.min(backOff(refund, now, ageMs, 6 * HOUR_MS), deferredUntil ?? Number.POSITIVE_INFINITY);
    case "succeeded":
      return nextWatch(refund, watching, now);
    case "failed":
      return (refund.resolvedBy !== null || doubtfulRefusal) && refund.providerRefundId === null
        ? nextWatch(refund, watching, now)
        : null;
    case "rejected":
    case "expired":
    case "canceled":
      return null;
  }
}
