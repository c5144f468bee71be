/** The Worker's background entry points: a batch from a queue, and the cron's sweep. */

import pMap from "p-map";
import { sweepBulks } from "./jobs/bulk.ts";
import { sweepGrants } from "./jobs/grants.ts";
import { sweepErasures } from "./jobs/retention.ts";
import { sweepJobs } from "./jobs/run.ts";
import { sweepNotices } from "./notices/deliver.ts";
import { sweepErasedRefunds } from "./payments/erased-refunds.ts";
import { reindexPayments } from "./payments/reindex.ts";
import { sweepRefunds } from "./refunds/sweeper.ts";
import type { Services } from "./services.ts";

export { consume } from "./queues/consume.ts";

/** Runs every minute. While the ledger is behind or closed, what it says is due may have been done. */
export async function sweep(services: Services): Promise<void> {
  if (await services.journal().check()) return;
  const sweeps = [
    sweepRefunds,
    sweepJobs,
    sweepBulks,
    sweepNotices,
    sweepErasures,
    sweepErasedRefunds,
    sweepGrants,
    reindexPayments,
  ];
  await pMap(sweeps, async (sweepOne) => void (await sweepOne(services)), {
    stopOnError: false,
  });
  await services.journal().noteSweep();
}
