import type { Connection } from "../../core/policy/policy.ts";
import { SECOND_MS } from "../../core/time/calendar.ts";
import type { Pace } from "../../platform/queue/messages.ts";
import type { Services } from "../../platform/services.ts";
import type { SendCost } from "../../providers/provider.ts";
import { providerKind } from "../../providers/registry.ts";

/** A platform's connected accounts share its allowance, and so its pace. */
export function paceOf({ provider, mode, accountId, platformAccountId }: Connection, cost: SendCost): Pace {
  return {
    account: `${provider}:${mode}:${platformAccountId ?? accountId}`,
    intervalMs: SECOND_MS / providerKind(provider).limits.refundsPerSecond(mode, cost),
  };
}

/** Without the journal nothing can be sent, so its failure is left for the work to report. */
export async function waitForTurn(services: Services, pace: Pace): Promise<void> {
  const waitMs = await services
    .journal()
    .reserveStart(pace)
    .catch(() => 0);
  if (waitMs > 0) await services.sleep(waitMs);
}
