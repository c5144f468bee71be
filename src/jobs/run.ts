import { MINUTE_MS } from "../core/calendar.ts";
import { findConnection } from "../ledger/connections.ts";
import {
  claimJob,
  type Job,
  type JobKey,
  listDueJobs,
  reportJob,
  startCatchUps,
  startRechecks,
} from "../ledger/jobs.ts";
import { withGrantedPermissions } from "../payments/connect.ts";
import { ProviderProblem } from "../providers/provider.ts";
import { enqueue, type Services } from "../services.ts";
import { CATCH_UP_PACE } from "./catch-up-pace.ts";
import { deletionPage } from "./delete-payments.ts";
import { handOverPage } from "./hand-over.ts";
import type { JobPage } from "./job.ts";
import { backfillPage, catchUpPage, rereadPage } from "./load-payments.ts";
import { RECHECK_PACE, RECHECKED_PROVIDERS, recheckPage } from "./recheck.ts";

const LEASE_MS = 2 * MINUTE_MS;
/** At most ten pages a second, well inside the 25 calls that Stripe allows a test account. */
const SHORTEST_PAGE_MS = 100;
const RETRY_MS = MINUTE_MS / 2;

const PAGES: Record<Job["kind"], JobPage> = {
  hand_over: handOverPage,
  backfill: backfillPage,
  reread: rereadPage,
  catch_up: catchUpPage,
  recheck: recheckPage,
  deletion: deletionPage,
};

export function hintJobs(services: Services, keys: readonly JobKey[]): Promise<void> {
  return enqueue(
    services.backgroundQueue,
    keys.map(({ connectionId, kind }) => ({ type: "job" as const, connectionId, kind })),
  );
}

function withSkipped(job: Job, currencies: string[]): Job["skipped"] {
  const counts = { ...job.skipped };
  for (const currency of currencies) counts[currency] = (counts[currency] ?? 0) + 1;
  return counts;
}

/** One page for each message, and one message at a time for each job. */
export async function runJob(services: Services, key: JobKey): Promise<void> {
  const { ledger, now } = services;
  const [job, connection] = await ledger.batch([
    claimJob(key, now(), now() + LEASE_MS),
    findConnection(key.connectionId),
  ]);
  if (!job || !connection) return;
  try {
    // An owner who has just added a permission starts one of these to gain by it.
    const isStartOfLoad = job.cursor === null && (job.kind === "backfill" || job.kind === "reread");
    const current = isStartOfLoad ? await withGrantedPermissions(services, connection) : connection;
    const [{ cursor, count, skipped = [] }] = await Promise.all([
      PAGES[job.kind](services, current, job),
      services.sleep(job.kind === "recheck" ? RECHECK_PACE.shortestPageMs : SHORTEST_PAGE_MS),
    ]);
    const dueAt = cursor === null ? null : now();
    const counts = { count: job.count + count, skipped: withSkipped(job, skipped) };
    await ledger.run(reportJob(job, { cursor, ...counts, problem: null, dueAt, updatedAt: now() }));
    if (cursor !== null) await hintJobs(services, [key]);
  } catch (error) {
    if (!(error instanceof ProviderProblem)) throw error;
    // A catch-up that waits for a person could otherwise spend the month's reads in days. A recheck is in no hurry.
    const mustWait = job.kind === "recheck" || (error.needsPerson && job.kind === "catch_up");
    const waitMs = mustWait ? CATCH_UP_PACE.everyMs : RETRY_MS;
    await ledger.run(reportJob(job, { problem: error.message, dueAt: now() + waitMs }));
  }
}

export async function sweepJobs(services: Services): Promise<void> {
  const now = services.now();
  const catchUps = startCatchUps({ now, ...CATCH_UP_PACE });
  const rechecks = startRechecks({ providers: RECHECKED_PROVIDERS, now, ...RECHECK_PACE });
  const [, , due] = await services.ledger.batch([catchUps, rechecks, listDueJobs(now)]);
  await hintJobs(services, due);
}
