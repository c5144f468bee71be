/** One payment that can never be stored must not stop the rest. */
import type { LeftOut } from "../../../core/job-problem.ts";
import { Refused } from "../../../core/refusal.ts";
import type { Job } from "../../../platform/jobs/queries.ts";
import { commitWrites } from "../../../platform/journal/commit.ts";
import { logFailure, type Services } from "../../../platform/services.ts";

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

export function withLeftOut(known: LeftOut | null, found: string[]): LeftOut | null {
  const fresh = found.filter((id) => !known?.ids.includes(id));
  if (fresh.length === 0) return known;
  return { count: (known?.count ?? 0) + fresh.length, ids: [...(known?.ids ?? []), ...fresh].slice(-MAX_IDS_KEPT) };
}
