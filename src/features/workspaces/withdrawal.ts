import pMap from "p-map";
import { OPEN_CONNECTIONS, type Services } from "../../platform/services.ts";
import { wakeRefunds } from "../refunds/jobs/sweeper.ts";
import { tell } from "../refunds/provider-reads.ts";
import { hastenWithdrawn, type Withdrawal } from "./queries/withdrawn.ts";

/** This many are canceled before the page answers, and the rest through the queue. None can be sent meanwhile. */
const CANCELED_AT_ONCE = 50;

/** Call it once the change is committed. Each refund then finds for itself that its permission is gone. */
export async function cancelWithdrawn(services: Services, withdrawal: Withdrawal): Promise<void> {
  if (withdrawal.connectionIds.length === 0 || withdrawal.currencies?.length === 0) return;
  const unsent = await services.ledger.run(hastenWithdrawn(withdrawal, services.now()));
  await wakeRefunds(services, unsent.slice(CANCELED_AT_ONCE));
  await pMap(unsent.slice(0, CANCELED_AT_ONCE), ({ id }) => tell(services, id, { type: "wake", mayHaveNews: false }), {
    concurrency: OPEN_CONNECTIONS,
  });
}
