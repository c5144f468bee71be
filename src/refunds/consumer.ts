/** The only code that sends a refund to a provider. It does what the refund's object tells it, and reports back. */

import pMap, { pMapSkip } from "p-map";
import type { Command, Observation, SendResult } from "../core/machine/types.ts";
import type { Refund } from "../core/refund.ts";
import { PROVIDER_TIMEOUT_MS } from "../core/schedule.ts";
import { withProvider } from "../payments/connect.ts";
import { recordReadings } from "../payments/record.ts";
import type { RefundHint } from "../protocol/hints.ts";
import type { Outcome } from "../protocol/refund-object.ts";
import { type Provider, ProviderProblem, RateLimited } from "../providers/provider.ts";
import { enqueue, logFailure, type Services } from "../services.ts";

const MAX_READS_PER_HINT = 4;
const MAX_RATE_LIMITED_TRIES = 6;
const RATE_LIMIT_PAUSE_MS = 100;

/** Null if there is no such refund. */
export async function tell(services: Services, refundId: string, command: Command): Promise<Outcome | null> {
  const reply = await services.refundObject(refundId).execute({ command });
  if (reply.refusal?.code === "refund_not_found") return null;
  if (reply.refusal) throw new Error(`The refund's object refused ${command.type}: ${reply.refusal.code}`);
  return reply;
}

export async function workOnRefund(services: Services, { refundId, cued = false, report }: RefundHint): Promise<void> {
  if (report) await tell(services, refundId, report);
  for (let reads = 0; reads < MAX_READS_PER_HINT; reads++) {
    const woken = await tell(services, refundId, { type: "wake", cued });
    if (!woken?.task) return;

    const readAt = services.now();
    const { provider, observation } = await readProvider(services, woken);
    const observed = await tell(services, refundId, {
      type: "observe",
      version: woken.refund.version,
      readAt,
      observation,
    });
    if (observed?.task === "send" && provider) return send(services, provider, observed);
    if (observed?.task !== "wake_again") return;
  }
  // It changed during every read, so it goes to the back of the queue.
  await enqueue(services.refundQueue, [{ refundId, cued }]);
}

async function readProvider(
  services: Services,
  outcome: Outcome,
  tries = 1,
): Promise<{ provider?: Provider; observation: Observation }> {
  try {
    return await withProvider(services, outcome.connection, async (provider) => {
      await refreshTwins(services, provider, outcome);
      return { provider, observation: await observe(provider, outcome) };
    });
  } catch (error) {
    if (error instanceof RateLimited && tries < MAX_RATE_LIMITED_TRIES) {
      // Waiting here, rather than in the queue, slows the whole consumer to the provider's pace.
      await services.sleep(RATE_LIMIT_PAUSE_MS * (tries + Math.random()));
      return readProvider(services, outcome, tries + 1);
    }
    if (error instanceof ProviderProblem) return { observation: { kind: "problem", cause: error.message } };
    throw error;
  }
}

/** Staff may have refunded the other half of a double charge a moment ago. */
async function refreshTwins(
  services: Services,
  provider: Provider,
  { twinsToRead = [], connection }: Outcome,
): Promise<void> {
  const readAt = services.now();
  const readings = await pMap(twinsToRead, async (id) => (await provider.readPayment(id)) ?? pMapSkip, {
    concurrency: 1,
  });
  await recordReadings(services, readings, { connection, readAt });
}

async function observe(provider: Provider, { refund, payment, task }: Outcome): Promise<Observation> {
  if (task === "look_up" && refund.providerRefundId !== null) {
    return { kind: "refund", refund: await provider.lookUp(refund, refund.providerRefundId) };
  }
  const reading = await provider.readPayment(payment.providerPaymentId);
  if (reading?.chargeId === payment.chargeId && reading.currency === payment.currency)
    return { kind: "payment", reading };
  return { kind: "problem", cause: "The provider cannot find this payment." };
}

/** The pause is checked here as well as at the claim, because an object can run on old settings for some minutes. */
function whyNotSend(services: Services, { sending }: Refund): string | null {
  if (services.settings.sendsPaused) return "Sending was paused before the send could start.";
  const endsWithinLease = services.now() + PROVIDER_TIMEOUT_MS <= (sending.leaseUntil ?? 0);
  return endsWithinLease ? null : "The claim ran out before the send could start.";
}

async function send(services: Services, provider: Provider, { refund, payment }: Outcome): Promise<void> {
  const message = whyNotSend(services, refund);
  const result: SendResult = message
    ? { outcome: "notRun", answer: { message } }
    : await provider.send(refund, payment);
  const report = { type: "report", attempt: refund.sending.attempt, result } as const;
  try {
    await tell(services, refund.id, report);
  } catch (error) {
    // The answer exists only here, and some providers cannot be asked again. The queue keeps it until it is taken.
    const providerRefundId = result.outcome === "created" ? result.refund.id : undefined;
    logFailure(services, "report.queued", error, { refundId: refund.id, outcome: result.outcome, providerRefundId });
    await enqueue(services.refundQueue, [{ refundId: refund.id, report }]);
  }
}
