/** What Clip allows and how long it takes. Clip states no rate limit, so every pace here is our own choice. */
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../../core/time/calendar.ts";
import type { ProviderLimits } from "../provider.ts";

export const CLIP_LIMITS: ProviderLimits = {
  timings: {
    // Clip remembers a key for one minute, which a queue's delay can outlast.
    keyLifetimeMs: 0,
    // Clip approves or declines at once.
    deferralMs: 0,
    // Clip does not say whether an approved refund can fail later, so a card's bank is given a month to return it.
    watchMs: 30 * DAY_MS,
  },
  refundsPerSecond: () => 24,
  emptyLookupsPerDay: 120,
  shortestPageMs: 100,
  // Clip has no webhooks that can be trusted, so a sync is never put off.
  sync: { everyMs: 10 * MINUTE_MS, quietMs: 10 * MINUTE_MS, overlapMs: 2 * MINUTE_MS },
  recheck: {
    everyMs: 6 * HOUR_MS,
    // Nobody waits for a recheck, and the merchant's own code shares whatever limit there is.
    shortestPageMs: SECOND_MS,
    // Clip's 180 days, and a few more for a refund that was made on the last of them.
    oldestMs: 185 * DAY_MS,
    // Clip's lists may go by when a payment was begun, which can be days before it was paid.
    marginMs: 7 * DAY_MS,
  },
};
