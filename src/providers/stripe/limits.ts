/** What Stripe allows and how long it takes. The merchant's own code shares every allowance. */
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../core/time/calendar.ts";
import type { ProviderLimits } from "../provider.ts";

export const STRIPE_LIMITS: ProviderLimits = {
  timings: {
    // Stripe may forget a key after 24 hours, and would then run it as a new refund.
    keyLifetimeMs: 23 * HOUR_MS,
    // Stripe's own approval requests lapse after 14 days.
    deferralMs: 14 * DAY_MS,
    // Banks return refunds for up to 30 days.
    watchMs: 30 * DAY_MS,
  },
  // Just under the 25 that Stripe allows for one endpoint.
  refundsPerSecond: 24,
  // The smallest account may make 10,000 reads a month, which is about 330 a day.
  emptyLookupsPerDay: 120,
  // Ten pages a second are well inside the 25 calls that Stripe allows a test account.
  shortestPageMs: 100,
  // A sync takes two of those 10,000 reads.
  sync: { everyMs: 10 * MINUTE_MS, quietMs: HOUR_MS, overlapMs: 2 * MINUTE_MS },
  recheck: null,
};
