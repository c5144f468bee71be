/** What Stripe allows and how long it takes. The merchant's own code shares every allowance. */
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../core/time/calendar.ts";
import type { ProviderLimits } from "../provider.ts";

/** Just under the 25 that Stripe allows for one endpoint, since calls do not arrive evenly. */
const ENDPOINT_CALLS_PER_SECOND = 23.5;
/** Three quarters of the 100 that Stripe allows an account in all, and of the 25 in test mode. */
const CALLS_PER_SECOND = { live: 75, test: 18.75 };

export const STRIPE_LIMITS: ProviderLimits = {
  timings: {
    // Stripe may forget a key after 24 hours, and would then run it as a new refund.
    keyLifetimeMs: 23 * HOUR_MS,
    // Stripe's own approval requests lapse after 14 days.
    deferralMs: 14 * DAY_MS,
    // Banks return refunds for up to 30 days.
    watchMs: 30 * DAY_MS,
  },
  refundsPerSecond(mode, { hasSavedCustomer, relatedReads }) {
    const paymentReads = 1 + relatedReads;
    // Then come its fraud warnings, a saved customer's invoice, and the refund itself.
    const calls = paymentReads + (hasSavedCustomer ? 3 : 2);
    return Math.min(ENDPOINT_CALLS_PER_SECOND / paymentReads, CALLS_PER_SECOND[mode] / calls);
  },
  // The smallest account may make 10,000 reads a month, which is about 330 a day.
  emptyLookupsPerDay: 120,
  // Ten pages a second are well inside the 25 calls that Stripe allows a test account.
  shortestPageMs: 100,
  // A sync takes two of those 10,000 reads.
  sync: { everyMs: 10 * MINUTE_MS, quietMs: HOUR_MS, overlapMs: 2 * MINUTE_MS },
  recheck: null,
};
