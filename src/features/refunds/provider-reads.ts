/** Reading a provider for a refund's object, and sending that object commands. Nothing here can send. */

import pMap from "p-map";
import type { Command, Observation, ProviderRead } from "../../core/refund/machine/types.ts";
import { Refused } from "../../core/refusal.ts";
import type { Outcome } from "../../platform/refund-object.ts";
import { enqueue, type Services } from "../../platform/services.ts";
import { type Provider, ProviderProblem, RateLimited } from "../../providers/provider.ts";
import { withProvider } from "../payments/connect.ts";
import { recordSnapshots } from "../payments/record.ts";
import { paceOf, waitForTurn } from "./pace.ts";

const MAX_RATE_LIMITED_TRIES = 6;
const RATE_LIMIT_PAUSE_MS = 100;

/** Null if there is no such refund. */
export async function tell(services: Services, refundId: string, command: Command): Promise<Outcome | null> {
  const reply = await services.refundObject(refundId).execute({ command });
  if (reply.refusal?.reason === "refund_not_found") return null;
  if (reply.refusal) throw Refused.from(reply.refusal);
  return reply;
}

async function read(
  services: Services,
  provider: Provider,
  id: string,
  providerRead: ProviderRead,
): Promise<Observation> {
  if (providerRead.kind === "look_up") {
    return {
      kind: "refund",
      refund: await provider.lookUp({ id, amountMinor: providerRead.amountMinor }, providerRead.providerRefundId),
    };
  }
  // Staff may have refunded the other half of a double charge a moment ago.
  const readAt = services.now();
  const relatedPayments = await pMap(providerRead.relatedPayments, (related) => provider.readPayment(related), {
    concurrency: 1,
  });
  const whole = relatedPayments.flatMap((related) => (related && !related.isIncomplete ? related : []));
  await recordSnapshots(services, whole, { connection: providerRead.connection, readAt });
  if (whole.length < relatedPayments.length)
    return { kind: "problem", problem: { code: "related_payment_incomplete" } };

  const snapshot = await provider.readPayment(providerRead.providerPaymentId, { signals: !providerRead.skipsSignals });
  const isThatPayment = snapshot?.chargeId === providerRead.chargeId && snapshot.currency === providerRead.currency;
  return isThatPayment
    ? { kind: "payment", snapshot, relatedIds: providerRead.relatedPayments }
    : { kind: "problem", problem: { code: "payment_missing" } };
}

export async function readProvider(
  services: Services,
  refundId: string,
  providerRead: ProviderRead,
  tries = 1,
): Promise<{ provider?: Provider; observation: Observation }> {
  try {
    return await withProvider(services, providerRead.connection, async (provider) => ({
      provider,
      observation: await read(services, provider, refundId, providerRead),
    }));
  } catch (error) {
    if (error instanceof RateLimited && tries < MAX_RATE_LIMITED_TRIES) {
      // The next try takes its turn among the account's refunds, so a backlog slows down for it.
      const relatedReads = providerRead.kind === "read_payment" ? providerRead.relatedPayments.length : 0;
      await services.sleep(RATE_LIMIT_PAUSE_MS * tries);
      await waitForTurn(services, paceOf(providerRead.connection, { hasSavedCustomer: true, relatedReads }));
      return readProvider(services, refundId, providerRead, tries + 1);
    }
    if (error instanceof ProviderProblem) return { observation: { kind: "problem", problem: error.problem } };
    throw error;
  }
}

/**
 * Reads the provider for a person, pause or no pause, and throws if it could not. Any send is left to the queue. False
 * if the snapshot was not used, because the refund moved on meanwhile.
 */
export async function lookNow(services: Services, refundId: string): Promise<boolean> {
  const providerRead = (await tell(services, refundId, { type: "wake", mayHaveNews: true, onlyLooks: true }))
    ?.providerRead;
  if (!providerRead) return false;
  const readAt = services.now();
  const { observation } = await readProvider(services, refundId, providerRead);
  if (observation.kind === "problem") throw new ProviderProblem(observation.problem);
  const { version, connection } = providerRead;
  const seen = await tell(services, refundId, { type: "observe", version, readAt, observation, onlyLooks: true });
  if (seen?.refund.status === "approved" || seen?.task === "wake_again") {
    await enqueue(services.refundQueue, [{ refundId, connectionId: connection.id, mayHaveNews: true }]);
  }
  return seen !== null && seen.task !== "wake_again";
}
