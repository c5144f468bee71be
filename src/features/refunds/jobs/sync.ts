/** The job that makes up for lost webhooks. */

import type { JobPage } from "../../../platform/jobs/job.ts";
import { rangeOf } from "../../../platform/jobs/retry.ts";
import { withProvider } from "../../payments/connect.ts";
import { labelEach } from "../../payments/jobs/label-payments.ts";
import { loadPage } from "../../payments/jobs/load-payments.ts";
import { doubtWebhooks } from "../../payments/jobs/sync-pace.ts";
import { followProviderEvents } from "../provider-events.ts";

const AT_EVENTS = "events:";

/** Makes up for lost webhooks: first new payments, then what happened to older ones. */
export const syncPage: JobPage = async (services, connection, job) => {
  const isAtEvents = job.cursor?.startsWith(AT_EVENTS);
  if (connection.scope === "account" && !isAtEvents) {
    const { recorded, ...done } = await loadPage(services, connection, job);
    await labelEach(services, connection, recorded);
    if (done.count > 0) await doubtWebhooks(services, connection, job);
    return { ...done, cursor: done.cursor ?? AT_EVENTS };
  }
  // If the scope has just narrowed, the cursor is still a place among the payments.
  const range = rangeOf(job, (isAtEvents && job.cursor?.slice(AT_EVENTS.length)) || null);
  const page = await withProvider(services, connection, async (provider) => provider.listProviderEvents?.(range));
  if (page?.items.length) await doubtWebhooks(services, connection, job);
  await followProviderEvents(services, connection, page?.items ?? []);
  return { cursor: page?.cursor ? AT_EVENTS + page.cursor : null, count: 0 };
};
