/** One payment that can never be stored must not stop the rest. */
import { paymentIdFor } from "../../../core/ids.ts";
import type { LeftOut } from "../../../core/job-problem.ts";
import { lastReadAt } from "../../../core/payment/payment.ts";
import { Refused } from "../../../core/refusal.ts";
import { type Job, listJobs } from "../../../platform/jobs/queries.ts";
import { commitWrites } from "../../../platform/journal/commit.ts";
import { logFailure, type Services } from "../../../platform/services.ts";
import { findPayments, findPaymentsKnownAs } from "../queries/search.ts";

/** By then the page has been failing for minutes, and is as small as the provider can make it. */
const TRIES_BEFORE_LEAVING_OUT = 5;
const MAX_IDS_KEPT = 10;

/** Stores the items together. If that has kept failing it stores them one by one, and names those that still fail. */
export async function storeOrLeaveOut<Item extends { providerPaymentId: string }, Result>(
  services: Services,
  job: Job,
  items: Item[],
  store: (some: Item[]) => Promise<Result[]>,
): Promise<{ stored: Result[]; leftOut: string[] }> {
  if (job.tries < TRIES_BEFORE_LEAVING_OUT || job.problem?.code !== "internal_error")
    return { stored: await store(items), leftOut: [] };

  const stored: Result[] = [];
  const leftOut: string[] = [];
  for (const item of items) {
    try {
      stored.push(...(await store([item])));
    } catch (error) {
      if (error instanceof Refused) throw error;
      // If even an empty entry fails, the payment is not to blame, and the page is tried again.
      await commitWrites(services, []);
      logFailure(services, "job.payment_left_out", error, { providerPaymentId: item.providerPaymentId });
      leftOut.push(item.providerPaymentId);
    }
  }
  return { stored, leftOut };
}

/** A later import that covers them all has read them, even those whose ids were not kept. */
function hasReadAll({ kind, dueAt, leftOut, from, to }: Job, { madeSince, at }: LeftOut): boolean {
  return kind === "backfill" && dueAt === null && leftOut === null && from <= madeSince && to > at;
}

/** A sync never starts afresh, as other jobs do. So its list loses each payment that anything has read since. */
async function stillLeftOut(services: Services, { kind, connectionId, leftOut }: Job): Promise<LeftOut | null> {
  if (!leftOut || kind !== "catch_up") return leftOut;
  const [jobs, byPaymentId, byChargeId] = await services.ledger.batch([
    listJobs([connectionId]),
    findPaymentsKnownAs({ names: leftOut.ids, connectionId }),
    findPayments({ ids: leftOut.ids.map((id) => paymentIdFor(connectionId, id)) }),
  ]);
  if (jobs.some((other) => hasReadAll(other, leftOut))) return null;
  const read = [...byPaymentId, ...byChargeId]
    .filter(({ payment }) => lastReadAt(payment) > leftOut.at)
    .flatMap(({ payment }) => [payment.providerPaymentId, payment.chargeId]);
  const ids = leftOut.ids.filter((id) => !read.includes(id));
  const count = leftOut.count - (leftOut.ids.length - ids.length);
  return count > 0 ? { ...leftOut, count, ids } : null;
}

/** The job's list after a page that left out `found`. */
export async function leftOutAfter(services: Services, job: Job, found: string[]): Promise<LeftOut | null> {
  const known = await stillLeftOut(services, job);
  if (found.length === 0) return known;
  const fresh = found.filter((id) => !known?.ids.includes(id));
  return {
    count: (known?.count ?? 0) + fresh.length,
    ids: [...(known?.ids ?? []), ...fresh].slice(-MAX_IDS_KEPT),
    madeSince: Math.min(known?.madeSince ?? job.from, job.from),
    at: services.now(),
  };
}
