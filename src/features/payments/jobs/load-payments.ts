/** Payments come in by pages of the provider's list: the past on an owner's request, the last minutes all the time. */

import type { Connection } from "../../../core/policy/policy.ts";
import type { JobPage, PageDone } from "../../../platform/jobs/job.ts";
import type { Job } from "../../../platform/jobs/queries.ts";
import { rangeOf } from "../../../platform/jobs/retry.ts";
import type { Services } from "../../../platform/services.ts";
import { followCues } from "../../refunds/provider-events.ts";
import { withProvider } from "../connect.ts";
import { type Recorded, recordReadings, whyNotRecordable } from "../record.ts";
import { labelEach, thenLabels } from "./label-payments.ts";
import { storeOrLeaveOut } from "./leave-out.ts";
import { doubtWebhooks } from "./sync-pace.ts";

const AT_EVENTS = "events:";

async function loadPage(
  services: Services,
  connection: Connection,
  job: Job,
  onlyStored = false,
): Promise<PageDone & { recorded: Recorded[] }> {
  const readAt = services.now();
  const page = await withProvider(services, connection, (provider) => provider.listPayments(rangeOf(job)));
  const { stored: recorded, leftOut } = await storeOrLeaveOut(services, job, page.items, (some) =>
    recordReadings(services, some, { connection, readAt, onlyStored }),
  );
  const stored = new Set(recorded.map(({ payment }) => payment.chargeId));
  const skipped = page.items
    .filter((reading) => !onlyStored && !stored.has(reading.chargeId))
    .filter((reading) => whyNotRecordable(connection, reading)?.code === "currency_not_allowed")
    .map(({ currency }) => currency);
  return {
    cursor: page.cursor,
    count: recorded.length,
    skipped,
    leftOut: [...(page.unreadable ?? []), ...leftOut],
    recorded,
  };
}

export const backfillPage: JobPage = thenLabels(loadPage);

/** Reads the stored payments again, and adds none. */
export const rereadPage: JobPage = thenLabels((services, connection, job) => loadPage(services, connection, job, true));

/** Makes up for lost webhooks: first new payments, then what happened to older ones. */
export const catchUpPage: JobPage = async (services, connection, job) => {
  const isAtEvents = job.cursor?.startsWith(AT_EVENTS);
  if (connection.scope === "account" && !isAtEvents) {
    const { recorded, ...done } = await loadPage(services, connection, job);
    await labelEach(services, connection, recorded);
    if (done.count > 0) await doubtWebhooks(services, connection, job);
    return { ...done, cursor: done.cursor ?? AT_EVENTS };
  }
  // If the scope has just narrowed, the cursor is still a place among the payments.
  const range = rangeOf(job, (isAtEvents && job.cursor?.slice(AT_EVENTS.length)) || null);
  const page = await withProvider(services, connection, async (provider) => provider.listCues?.(range));
  if (page?.items.length) await doubtWebhooks(services, connection, job);
  await followCues(services, connection, page?.items ?? []);
  return { cursor: page?.cursor ? AT_EVENTS + page.cursor : null, count: 0 };
};
