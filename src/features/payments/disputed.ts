import { isMade } from "../../core/refund/machine/disputes.ts";
import { enqueue, type Services } from "../../platform/services.ts";
import type { PaymentRecord } from "./queries/search.ts";

/**
 * A dispute can come months after a refund was last looked at, so the refund is woken to flag it. That is done on
 * every read of a disputed payment, not only the first, so that a retry makes up for a crash just before this.
 */
export async function wakeDisputedRefunds(services: Services, records: readonly PaymentRecord[]): Promise<void> {
  const messages = records
    .filter(({ payment }) => payment.disputed)
    .flatMap(({ payment: { connectionId }, refunds }) =>
      refunds.filter(isMade).map(({ id }) => ({ refundId: id, connectionId, mayHaveNews: true })),
    );
  await enqueue(services.refundQueue, messages);
}
