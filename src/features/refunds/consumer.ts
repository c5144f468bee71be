/** The only code that sends a refund to a provider. It does what the refund's object tells it, and reports back. */

import { fingerprintOf } from "../../core/payment/payment.ts";
import type { Observation, ProviderRead, SendResult } from "../../core/refund/machine/types.ts";
import type { Refund } from "../../core/refund/refund.ts";
import { PROVIDER_TIMEOUT_MS } from "../../core/refund/schedule.ts";
import { SECOND_MS } from "../../core/time/calendar.ts";
import type { RefundWakeUp } from "../../platform/queue/messages.ts";
import type { Outcome } from "../../platform/refund-object.ts";
import { enqueue, logFailure, type Services } from "../../platform/services.ts";
import type { Provider } from "../../providers/provider.ts";
import { noteSend } from "../payments/health.ts";
import { readProvider, tell } from "./provider-reads.ts";
import { reschedule } from "./queries/due.ts";

const MAX_READS_PER_WAKE_UP = 4;
/** Work that outlasts its batch gets 30 seconds, and a send must fit into what is left of them. */
const LATEST_SEND_MS = 8 * SECOND_MS;
const TOO_SLOW: Observation = { kind: "problem", problem: { code: "too_slow_to_send" } };

export async function workOnRefund(services: Services, wakeUp: RefundWakeUp): Promise<void> {
  const { refundId, connectionId, mayHaveNews = false, report } = wakeUp;
  const startedAt = services.now();
  if (report) await tell(services, refundId, report);
  for (let reads = 0; reads < MAX_READS_PER_WAKE_UP; reads++) {
    const given = reads === 0 ? wakeUp.providerRead : undefined;
    const providerRead = given ?? (await tell(services, refundId, { type: "wake", mayHaveNews }))?.providerRead;
    if (!providerRead) return;

    const readAt = services.now();
    const { provider, observation } = await readProvider(services, refundId, providerRead);
    if (await endQuietWatch(services, refundId, providerRead, observation)) return;
    const isLate = observation.kind === "payment" && services.now() - startedAt > LATEST_SEND_MS;
    const observed = await tell(services, refundId, {
      type: "observe",
      version: providerRead.version,
      readAt,
      observation: isLate ? TOO_SLOW : observation,
    });
    if (observed?.task === "send" && provider) {
      return noteSend(services, providerRead.connection, await send(services, provider, observed));
    }
    if (observed?.task !== "wake_again") return;
  }
  // The refund changed during every read, so it goes to the back of the queue.
  await enqueue(services.refundQueue, [{ refundId, connectionId, mayHaveNews }]);
}

/** A watch that brings no news only moves the time of the next, which needs no call to the object. */
async function endQuietWatch(
  services: Services,
  id: string,
  providerRead: ProviderRead,
  observation: Observation,
): Promise<boolean> {
  const watch = providerRead.kind === "look_up" ? providerRead.watch : undefined;
  const seen = observation.kind === "refund" ? observation.refund : null;
  if (!watch || !seen || fingerprintOf(seen.status, seen.atBank) !== watch.fingerprint) return false;
  await services.ledger.run(reschedule({ id, version: providerRead.version, dueAt: watch.nextDueAt, waitingOn: null }));
  return true;
}

/** The pause is checked here as well as at the claim, because an object can run on old settings for some minutes. */
function whyNotSend(services: Services, { sending }: Refund): string | null {
  if (services.settings.sendsPaused) return "Sending was paused before the send could start.";
  const endsWithinLease = services.now() + PROVIDER_TIMEOUT_MS <= (sending.leaseUntil ?? 0);
  return endsWithinLease ? null : "The claim ran out before the send could start.";
}

async function send(services: Services, provider: Provider, { refund, payment }: Outcome): Promise<SendResult> {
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
    await enqueue(services.refundQueue, [{ refundId: refund.id, connectionId: refund.connectionId, report }]);
  }
  return result;
}
