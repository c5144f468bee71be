import { listDueRefundIds } from "../ledger/upkeep.ts";
import { enqueue, type Services } from "../services.ts";

export function hintRefunds(services: Services, refundIds: readonly string[], cued?: boolean): Promise<void> {
  return enqueue(
    services.refundQueue,
    refundIds.map((refundId) => ({ refundId, cued })),
  );
}

/** The ledger is the outbox: whatever is overdue gets a new hint, so no lost message can strand a refund. */
export async function sweepRefunds(services: Services): Promise<void> {
  await hintRefunds(services, await services.ledger.run(listDueRefundIds(services.now())));
}
