/**
 * A provider without webhooks never says that someone made a refund in its dashboard. So the stored payments that can
 * still be refunded are compared with its lists, a few times a day.
 */

import { paymentIdFor } from "../../../core/ids.ts";
import type { Payment } from "../../../core/payment/payment.ts";
import type { JobPage } from "../../../platform/jobs/job.ts";
import { rangeOf } from "../../../platform/jobs/retry.ts";
import { withProvider } from "../connect.ts";
import { withSnapshot } from "../merge.ts";
import { findPayments } from "../queries/search.ts";
import { recordSnapshots } from "../record.ts";
import { storeOrLeaveOut } from "./leave-out.ts";

const FIGURES = ["amountMinor", "refundedMinor", "unlistedMinor", "obstacle"] as const satisfies (keyof Payment)[];

/** Adds no payment, and writes only those whose figures have changed. */
export const recheckPage: JobPage = async (services, connection, job) => {
  const recording = { connection, readAt: services.now(), onlyStored: true };
  const page = await withProvider(services, connection, (provider) => provider.listPayments(rangeOf(job)));
  if (page.items.length === 0) return { cursor: page.cursor, count: 0 };

  const ids = page.items.map(({ chargeId }) => paymentIdFor(connection.id, chargeId));
  const stored = await services.ledger.run(findPayments({ ids }));
  const changed = page.items.filter((snapshot) => {
    const known = stored.find(({ payment }) => payment.chargeId === snapshot.chargeId);
    if (!known) return false;
    const fresh = withSnapshot(known, snapshot, recording);
    return FIGURES.some((name) => fresh[name] !== known.payment[name]);
  });
  const { stored: recorded, leftOut } = await storeOrLeaveOut(services, job, changed, (some) =>
    recordSnapshots(services, some, recording),
  );
  return { cursor: page.cursor, count: recorded.length, leftOut };
};
