import { Refused } from "../core/refusal.ts";
import { listDueRefundIds } from "../ledger/upkeep.ts";
import { logFailure, type Services } from "../services.ts";

/** Open to anyone, so it says which setting is missing and nothing else. */
export async function checkHealth(services: Services): Promise<void> {
  services.settings.checkAll();
  await services.ledger.run(listDueRefundIds(0)).catch((error: unknown) => {
    logFailure(services, "health.failed", error);
    throw new Refused("not_configured", "The database cannot be read. Check that its migrations have been applied.");
  });
}
