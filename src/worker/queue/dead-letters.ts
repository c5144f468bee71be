/** Messages that have used up their attempts. What must arrive goes round again; the sweeper returns for the rest. */

import { MINUTE_MS } from "../../core/time/calendar.ts";
import { postpone } from "../../features/refunds/queries/due.ts";
import type { RefundWakeUp } from "../../platform/queue/messages.ts";
import { logFailure, type Services } from "../../platform/services.ts";
import { type Message, nextRound, putBack } from "./message.ts";

const PAUSE_MS = 5 * MINUTE_MS;
const SOONEST_ROUND_SECONDS = 60;
/** The first attempt, and the refund queue's `max_retries` in wrangler.toml. */
const MAX_ATTEMPTS = 4;

/** The ledger may be the very thing that is down, and then the next dead letter says it. */
async function sayItKeepsFailing(services: Services, refundId: string): Promise<void> {
  const now = services.now();
  try {
    await services.ledger.run(postpone(refundId, { code: "keeps_failing" }, now, now + PAUSE_MS));
  } catch (error) {
    logFailure(services, "message.failed", error, { refundId });
  }
}

/** The queue cannot retry a refund's message that was acknowledged before its work failed, so this does. Never rejects. */
export async function retryAcknowledged(services: Services, { delivery, travels, refundId }: Message): Promise<void> {
  if (refundId === undefined) return;
  const failures = (travels.failures ?? 0) + delivery.attempts;
  if (failures >= MAX_ATTEMPTS) {
    services.log({ event: "message.dead", refundId });
    return sayItKeepsFailing(services, refundId);
  }
  const body = { ...(delivery.body as RefundWakeUp), failures };
  try {
    await services.refundQueue.sendBatch([{ body, delaySeconds: 2 ** (failures - 1) }]);
  } catch (error) {
    logFailure(services, "message.not_put_back", error, { refundId });
  }
}

export async function consumeDeadLetters(services: Services, messages: readonly Message[]): Promise<void> {
  for (const message of messages) {
    const { wakeUp, refundId } = message;
    services.log({ event: "message.dead", refundId });
    const again = message.mustArrive ? nextRound(services, message, SOONEST_ROUND_SECONDS) : null;
    if (again) await putBack(services, [again]);
    else message.delivery.ack();
    if ("refundId" in wakeUp && !wakeUp.report) await sayItKeepsFailing(services, wakeUp.refundId);
  }
}
