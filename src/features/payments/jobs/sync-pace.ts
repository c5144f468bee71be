/**
 * Syncs are rarer while webhooks work, to spare the provider's allowance of reads. Webhooks count as working from the
 * arrival of one until a sync finds news that none brought. Silence alone says nothing against them.
 */

import type { Connection } from "../../../core/policy/policy.ts";
import type { Job } from "../../../platform/jobs/queries.ts";
import type { Services } from "../../../platform/services.ts";
import { forgetWebhookBefore, LAST_WEBHOOK_PRECISION_MS } from "../queries/connections.ts";

/** Call when a sync has found something. */
export async function doubtWebhooks(services: Services, connection: Connection, { from }: Job): Promise<void> {
  const expectedSince = from - LAST_WEBHOOK_PRECISION_MS;
  if (connection.lastWebhookAt === null || connection.lastWebhookAt >= expectedSince) return;
  await services.ledger.run(forgetWebhookBefore(connection.id, expectedSince));
}
