/** Reading a provider for a refund's object, and telling it things. Nothing here can send. */

import pMap from "p-map";
import type { Command, Errand, Observation } from "../../core/refund/machine/types.ts";
import { Refused } from "../../core/refusal.ts";
import type { Outcome } from "../../platform/refund-object.ts";
import { enqueue, type Services } from "../../platform/services.ts";
import { type Provider, ProviderProblem, RateLimited } from "../../providers/provider.ts";
import { withProvider } from "../payments/connect.ts";
import { recordReadings } from "../payments/record.ts";

const MAX_RATE_LIMITED_TRIES = 6;
const RATE_LIMIT_PAUSE_MS = 100;

/** Null if there is no such refund. */
export async function tell(services: Services, refundId: string, command: Command): Promise<Outcome | null> {
  const reply = await services.refundObject(refundId).execute({ command });
  if (reply.refusal?.code === "refund_not_found") return null;
  if (reply.refusal) throw Refused.from(reply.refusal);
  return reply;
}

async function read(services: Services, provider: Provider, id: string, errand: Errand): Promise<Observation> {
  if (errand.kind === "look_up") {
    return {
      kind: "refund",
      refund: await provider.lookUp({ id, amountMinor: errand.amountMinor }, errand.providerRefundId),
    };
  }
  // Staff may have refunded the other half of a double charge a moment ago.
  const readAt = services.now();
  const twins = await pMap(errand.twins, (twin) => provider.readPayment(twin), { concurrency: 1 });
  const whole = twins.flatMap((twin) => (twin && !twin.isIncomplete ? twin : []));
  await recordReadings(services, whole, { connection: errand.connection, readAt });
  if (whole.length < twins.length)
    return { kind: "problem", cause: "The provider cannot show a related payment in full." };

  const reading = await provider.readPayment(errand.providerPaymentId, { signals: !errand.skipsSignals });
  const isThatPayment = reading?.chargeId === errand.chargeId && reading.currency === errand.currency;
  return isThatPayment
    ? { kind: "payment", reading, relatedIds: errand.twins }
    : { kind: "problem", cause: "The provider cannot find this payment." };
}

export async function runErrand(
  services: Services,
  refundId: string,
  errand: Errand,
  tries = 1,
): Promise<{ provider?: Provider; observation: Observation }> {
  try {
    return await withProvider(services, errand.connection, async (provider) => ({
      provider,
      observation: await read(services, provider, refundId, errand),
    }));
  } catch (error) {
    if (error instanceof RateLimited && tries < MAX_RATE_LIMITED_TRIES) {
      // Waiting here, rather than in the queue, slows the whole consumer to the provider's pace.
      await services.sleep(RATE_LIMIT_PAUSE_MS * (tries + Math.random()));
      return runErrand(services, refundId, errand, tries + 1);
    }
    if (error instanceof ProviderProblem) return { observation: { kind: "problem", cause: error.message } };
    throw error;
  }
}

/**
 * Reads the provider for a person, pause or no pause, and throws if it could not. Any send is left to the queue.
 * False if the reading was not used, because the refund moved on meanwhile.
 */
export async function lookNow(services: Services, refundId: string): Promise<boolean> {
  const errand = (await tell(services, refundId, { type: "wake", cued: true, onlyLooks: true }))?.errand;
  if (!errand) return false;
  const readAt = services.now();
  const { observation } = await runErrand(services, refundId, errand);
  if (observation.kind === "problem") throw new ProviderProblem(observation.cause, false);
  const { version, connection } = errand;
  const seen = await tell(services, refundId, { type: "observe", version, readAt, observation, onlyLooks: true });
  if (seen?.refund.status === "approved" || seen?.task === "wake_again") {
    await enqueue(services.refundQueue, [{ refundId, connectionId: connection.id, cued: true }]);
  }
  return seen !== null && seen.task !== "wake_again";
}
