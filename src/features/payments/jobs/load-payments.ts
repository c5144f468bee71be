/** Payments come in by pages of the provider's list: the past on an owner's request, the last minutes all the time. */

import type { Connection } from "../../../core/policy/policy.ts";
import type { JobPage, PageDone } from "../../../platform/jobs/job.ts";
import type { Job } from "../../../platform/jobs/queries.ts";
import { rangeOf } from "../../../platform/jobs/retry.ts";
import type { Services } from "../../../platform/services.ts";
import { withProvider } from "../connect.ts";
import { type Recorded, recordSnapshots, whyNotRecordable } from "../record.ts";
import { thenLabels } from "./label-payments.ts";
import { storeOrLeaveOut } from "./leave-out.ts";

export async function loadPage(
  services: Services,
  connection: Connection,
  job: Job,
  onlyStored = false,
): Promise<PageDone & { recorded: Recorded[] }> {
  const readAt = services.now();
  const page = await withProvider(services, connection, (provider) => provider.listPayments(rangeOf(job)));
  const { stored: recorded, leftOut } = await storeOrLeaveOut(services, job, page.items, (some) =>
    recordSnapshots(services, some, { connection, readAt, onlyStored }),
  );
  const stored = new Set(recorded.map(({ payment }) => payment.chargeId));
  const skipped = page.items
    .filter((snapshot) => !onlyStored && !stored.has(snapshot.chargeId))
    .filter((snapshot) => whyNotRecordable(connection, snapshot)?.reason === "currency_not_recordable")
    .map(({ currency }) => currency);
  return {
    cursor: page.cursor,
    count: recorded.length,
    skipped,
    leftOut: [...(page.unreadable ?? []), ...leftOut],
    recorded,
  };
}

export const importHistoryPage: JobPage = thenLabels(loadPage);

/** Reads the stored payments again, and adds none. */
export const rereadPage: JobPage = thenLabels((services, connection, job) => loadPage(services, connection, job, true));
