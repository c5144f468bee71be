/**
 * Stripe allows a quiet account 10,000 reads a month, and a catch-up takes two. Webhooks count as working from the
 * arrival of one until a catch-up finds news that none brought. Silence alone says nothing against them.
 */

import type { Connection } from "../../../core/policy/policy.ts";
import { HOUR_MS, MINUTE_MS } from "../../../core/time/calendar.ts";
import type { Job } from "../../../platform/jobs/queries.ts";
import type { Services } from "../../../platform/services.ts";
import { forgetWebhookBefore, LAST_WEBHOOK_PRECISION_MS } from "../queries/connections.ts";

export const CATCH_UP_PACE = {
  everyMs: 10 * MINUTE_MS,
  /** Once working webhooks have been silent this long, it is also the time between catch-ups. */
  quietMs: HOUR_MS,
  /** A provider's lists may lag, so each catch-up begins a little before the last one ended. */
  overlapMs: 2 * MINUTE_MS,
};

/** Call when a catch-up has found something. */
export async function doubtWebhooks(services: Services, connection: Connection, { from }: Job): Promise<void> {
  const expectedSince = from - LAST_WEBHOOK_PRECISION_MS;
  if (connection.lastWebhookAt === null || connection.lastWebhookAt >= expectedSince) return;
  await services.ledger.run(forgetWebhookBefore(connection.id, expectedSince));
}
