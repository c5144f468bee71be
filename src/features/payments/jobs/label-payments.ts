/** Stored payments gain what their invoices and Checkout Sessions call them. */

import pMap from "p-map";
import type { Connection } from "../../../core/policy/policy.ts";
import type { JobPage } from "../../../platform/jobs/job.ts";
import { rangeOf } from "../../../platform/jobs/retry.ts";
import type { Services } from "../../../platform/services.ts";
import type { Labelled } from "../../../providers/provider.ts";
import { withProvider } from "../connect.ts";
import { type Recorded, recordLabels } from "../record.ts";
import { storeOrLeaveOut } from "./leave-out.ts";

const AT_LABELS = "labels:";
const PAYMENTS_AT_ONCE = 2;

/** Follows the pages of payments with the provider's lists of labels, which cost a call for each hundred. */
export function thenLabels(paymentsPage: JobPage): JobPage {
  return async (services, connection, job) => {
    if (!job.cursor?.startsWith(AT_LABELS)) {
      const done = await paymentsPage(services, connection, job);
      return { ...done, cursor: done.cursor ?? AT_LABELS };
    }
    const range = rangeOf(job, job.cursor.slice(AT_LABELS.length) || null);
    const page = await withProvider(services, connection, async (provider) => provider.listLabels?.(range));
    const { leftOut } = await storeOrLeaveOut(services, job, page?.items ?? [], (some) =>
      recordLabels(services, connection, some),
    );
    return { cursor: page?.cursor ? AT_LABELS + page.cursor : null, count: 0, leftOut };
  };
}

/** For a few new payments, whose invoices may be months old, asking about each is cheaper than the lists. */
export async function labelEach(services: Services, connection: Connection, recorded: Recorded[]): Promise<void> {
  const ids = recorded.flatMap(({ payment }) => (payment.labels ? [] : payment.providerPaymentId));
  if (ids.length === 0) return;
  const found: Labelled[] = [];
  try {
    await withProvider(services, connection, (provider) =>
      pMap(
        ids,
        async (providerPaymentId) => {
          const labels = await provider.readLabels?.(providerPaymentId);
          if (labels) found.push({ providerPaymentId, labels });
        },
        { concurrency: PAYMENTS_AT_ONCE },
      ),
    );
  } finally {
    // A page that is cut short by a rate limit has less to do the next time.
    await recordLabels(services, connection, [...found]);
  }
}
