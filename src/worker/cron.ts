/** The Worker's background entry points: a batch from a queue, and the cron's sweep. */

import pMap from "p-map";
import { sweepGrants } from "../features/auth/jobs/grants.ts";
import { confirmTrustedPasskey } from "../features/auth/operations/passkeys.ts";
import { sweepNotifications } from "../features/notifications/deliver.ts";
import { sweepErasedRefunds } from "../features/payments/erased-refunds.ts";
import { reindexPayments } from "../features/payments/jobs/reindex.ts";
import { sweepErasures } from "../features/privacy/jobs/retention.ts";
import { sweepFollowUps } from "../features/refunds/follow-ups/consumer.ts";
import { sweepRefunds } from "../features/refunds/jobs/sweeper.ts";
import { sweepAnnouncements } from "../features/review/announcements/announce.ts";
import { sweepBulks } from "../features/review/jobs/bulk.ts";
import type { Services } from "../platform/services.ts";
import { sweepJobs } from "./jobs.ts";

export { consume } from "./queue/consume.ts";

/** Runs every minute. While the ledger is behind or closed, what it says is due may have been done. */
export async function sweep(services: Services): Promise<void> {
  if (await services.journal().check()) return;
  const sweeps = [
    sweepRefunds,
    sweepFollowUps,
    sweepJobs,
    sweepBulks,
    sweepNotifications,
    sweepAnnouncements,
    sweepErasures,
    sweepErasedRefunds,
    sweepGrants,
    confirmTrustedPasskey,
    reindexPayments,
  ];
  await pMap(sweeps, async (sweepOne) => void (await sweepOne(services)), {
    stopOnError: false,
  });
  await services.journal().noteSweep();
}
