import { listDueRefundIds } from "../ledger/upkeep.ts";
import { enqueue, type Services } from "../services.ts";

/** The ledger is the outbox: whatever is overdue gets a new hint, so no lost message can strand a refund. */
export async function sweepRefunds(services: Services): Promise<void> {
  const refundIds = await services.ledger.run(listDueRefundIds(services.now()));
  await enqueue(
    services.refundQueue,
    refundIds.map((refundId) => ({ refundId })),
  );
}
