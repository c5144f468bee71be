import type { ImportKind } from "../core/storage.ts";
import { withGrantedPermissions } from "../features/payments/connect.ts";
import { leftOutAfter } from "../features/payments/jobs/leave-out.ts";
import { importHistoryPage, rereadPage } from "../features/payments/jobs/load-payments.ts";
import { recheckPage } from "../features/payments/jobs/recheck.ts";
import { findConnection } from "../features/payments/queries/connections.ts";
import { findShortage } from "../features/payments/storage.ts";
import { handOverPage } from "../features/refunds/jobs/hand-over.ts";
import { syncPage } from "../features/refunds/jobs/sync.ts";
import { deletionPage } from "../features/workspaces/jobs/delete-payments.ts";
import { databaseBytes } from "../platform/database/size.ts";
import type { JobPage } from "../platform/jobs/job.ts";
import {
  claimJob,
  type Job,
  type JobKey,
  listDueJobs,
  reportJob,
  startRechecks,
  startSyncs,
} from "../platform/jobs/queries.ts";
import { afterFailure, LONGEST_WAIT_MS, nextPageSize } from "../platform/jobs/retry.ts";
import { wakeJobs } from "../platform/jobs/wake.ts";
import { logFailure, type Services } from "../platform/services.ts";
import { ProviderProblem } from "../providers/provider.ts";
import { PROVIDERS, providerKind } from "../providers/registry.ts";

const PAGES: Record<Job["kind"], JobPage> = {
  hand_over: handOverPage,
  backfill: importHistoryPage,
  reread: rereadPage,
  catch_up: syncPage,
  recheck: recheckPage,
  deletion: deletionPage,
};

/** The other jobs add next to nothing, or make room. */
const IMPORTS: Partial<Record<Job["kind"], ImportKind>> = {
  backfill: "history",
  reread: "history",
  catch_up: "new_payments",
};

function withSkipped(job: Job, currencies: string[]): Job["skipped"] {
  const counts = { ...job.skipped };
  for (const currency of currencies) counts[currency] = (counts[currency] ?? 0) + 1;
  return counts;
}

function shortestPageMs({ kind }: Job, provider: string): number {
  const { limits } = providerKind(provider);
  return kind === "recheck" && limits.recheck ? limits.recheck.shortestPageMs : limits.shortestPageMs;
}

/** One page for each message, and one message at a time for each job. */
export async function runJob(services: Services, key: JobKey): Promise<void> {
  const { ledger, now } = services;
  const [job, connection, size] = await ledger.batch([
    claimJob(key, now()),
    findConnection(key.connectionId),
    databaseBytes(),
  ]);
  if (!job || !connection) return;
  try {
    // A sync on a narrower scope follows only the payments that are stored.
    const importKind = job.kind === "catch_up" && connection.scope !== "account" ? undefined : IMPORTS[job.kind];
    const shortage = importKind && (await findShortage(services, importKind, size));
    if (shortage) {
      const problem = { code: "storage_low", ...shortage } as const;
      await ledger.run(reportJob(job, { problem, tries: 0, dueAt: now() + LONGEST_WAIT_MS }));
      return;
    }
    // An owner who has just added a permission starts an import to use it, so the key's permissions are checked again.
    const isStartOfLoad = job.cursor === null && (job.kind === "backfill" || job.kind === "reread");
    const current = isStartOfLoad ? await withGrantedPermissions(services, connection) : connection;
    const [{ cursor, count, skipped = [], leftOut = [] }] = await Promise.all([
      PAGES[job.kind](services, current, job),
      services.sleep(shortestPageMs(job, connection.provider)),
    ]);
    const dueAt = cursor === null ? null : now();
    const counts = {
      count: job.count + count,
      skipped: withSkipped(job, skipped),
      leftOut: await leftOutAfter(services, job, leftOut),
    };
    const nextTry = { problem: null, tries: 0, pageSize: cursor === null ? null : nextPageSize(job) };
    await ledger.run(reportJob(job, { cursor, ...counts, ...nextTry, dueAt, updatedAt: now() }));
    if (cursor === null) return;
  } catch (error) {
    if (!(error instanceof ProviderProblem))
      logFailure(services, "job.failed", error, { connectionId: job.connectionId, kind: job.kind });
    await ledger.run(reportJob(job, afterFailure(job, error, now())));
    return;
  }
  await wakeJobs(services, [key]);
}

export async function sweepJobs(services: Services): Promise<void> {
  const now = services.now();
  const starts = Object.entries(PROVIDERS).flatMap(([provider, { limits }]) => [
    startSyncs({ provider, now, ...limits.sync }),
    ...(limits.recheck ? [startRechecks({ provider, now, ...limits.recheck })] : []),
  ]);
  const due = (await services.ledger.batch([...starts, listDueJobs(now)])).at(-1) as JobKey[];
  await wakeJobs(services, due);
}
