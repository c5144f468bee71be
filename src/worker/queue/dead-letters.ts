/** Messages that have used up their attempts. What must arrive goes round again; the sweeper returns for the rest. */

import { MINUTE_MS } from "../../core/time/calendar.ts";
import { postpone } from "../../features/refunds/queries/due.ts";
import { logFailure, type Services } from "../../platform/services.ts";
import { type Message, nextRound, putBack } from "./message.ts";

const PAUSE_MS = 5 * MINUTE_MS;
const SOONEST_ROUND_SECONDS = 60;

/** The ledger may be the very thing that is down, and then the next dead letter says it. */
async function sayItKeepsFailing(services: Services, refundId: string): Promise<void> {
  const now = services.now();
  try {
    await services.ledger.run(postpone(refundId, { code: "keeps_failing" }, now, now + PAUSE_MS));
  } catch (error) {
    logFailure(services, "message.failed", error, { refundId });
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
