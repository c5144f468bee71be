/** Payments come in by pages of the provider's list: the past on an owner's request, the last minutes all the time. */

import { withProvider } from "../payments/connect.ts";
import { recordReadings } from "../payments/record.ts";
import { followCues } from "../refunds/cues.ts";
import type { JobPage } from "./job.ts";

const AT_EVENTS = "events:";

export const backfillPage: JobPage = async (services, connection, { from, to, cursor }) => {
  const readAt = services.now();
  const page = await withProvider(services, connection, (provider) => provider.listPayments({ from, to, cursor }));
  const recorded = await recordReadings(services, page.items, { connection, readAt });
  return { cursor: page.cursor, count: recorded.length };
};

/** Makes up for lost webhooks: first new payments, then what happened to older ones. */
export const catchUpPage: JobPage = async (services, connection, job) => {
  if (connection.scope === "account" && !job.cursor?.startsWith(AT_EVENTS)) {
    const done = await backfillPage(services, connection, job);
    return { ...done, cursor: done.cursor ?? AT_EVENTS };
  }
  const range = { from: job.from, to: job.to, cursor: job.cursor?.slice(AT_EVENTS.length) || null };
  const page = await withProvider(services, connection, async (provider) => provider.listCues?.(range));
  await followCues(services, connection, page?.items ?? []);
  return { cursor: page?.cursor ? AT_EVENTS + page.cursor : null, count: 0 };
};
