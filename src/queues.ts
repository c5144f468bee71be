/** Hands each queue message to its worker. One message's failure touches no other. */

import pMap from "p-map";
import { MINUTE_MS } from "./core/calendar.ts";
import { runJob, sweepJobs } from "./jobs/run.ts";
import { postpone } from "./ledger/upkeep.ts";
import { deliverNotice, sweepNotices } from "./notices/deliver.ts";
import { backgroundHint, refundHint } from "./protocol/hints.ts";
import { workOnRefund } from "./refunds/consumer.ts";
import { refreshPayment } from "./refunds/cues.ts";
import { sweepRefunds } from "./refunds/sweeper.ts";
import { logFailure, OPEN_CONNECTIONS, type Services } from "./services.ts";

const DEAD_LETTER_PAUSE_MS = 5 * MINUTE_MS;

export interface Delivery {
  body: unknown;
  attempts: number;
  ack(): void;
  retry(options: { delaySeconds: number }): void;
}

async function handle(services: Services, body: unknown): Promise<void> {
  const forRefund = refundHint.safeParse(body).data;
  if (forRefund) return workOnRefund(services, forRefund);
  const hint = backgroundHint.safeParse(body).data;
  switch (hint?.type) {
    case "notice":
      return deliverNotice(services, hint.id);
    case "job":
      return runJob(services, hint);
    case "payment":
      return refreshPayment(services, hint);
    case undefined:
      return services.log({ event: "message.unreadable" });
  }
}

/** A provider's answer goes round again. A mere hint is dropped: its refund says what is wrong, and the sweeper returns. */
async function handleDeadLetter(services: Services, body: unknown): Promise<void> {
  const hint = refundHint.safeParse(body).data;
  services.log({ event: "message.dead", refundId: hint?.refundId });
  if (!hint) return;
  if (hint.report) {
    await services.refundQueue.sendBatch([{ body: hint, delaySeconds: 60 }]);
    return;
  }
  const now = services.now();
  await services.ledger.run(postpone(hint.refundId, { code: "keeps_failing" }, now, now + DEAD_LETTER_PAUSE_MS));
}

export async function consume(
  services: Services,
  batch: { queue: string; messages: readonly Delivery[] },
): Promise<void> {
  const work = batch.queue.endsWith("dead-letters") ? handleDeadLetter : handle;
  const consumeOne = async (message: Delivery): Promise<void> => {
    try {
      await work(services, message.body);
      message.ack();
    } catch (error) {
      logFailure(services, "message.failed", error, { refundId: refundHint.safeParse(message.body).data?.refundId });
      message.retry({ delaySeconds: 2 ** (message.attempts - 1) });
    }
  };
  await pMap(batch.messages, consumeOne, { concurrency: OPEN_CONNECTIONS });
}

/** Runs every minute. While the ledger is behind or closed, what it says is due may have been done. */
export async function sweep(services: Services): Promise<void> {
  if (await services.journal().check()) return;
  await pMap([sweepRefunds, sweepJobs, sweepNotices], (sweepOne) => sweepOne(services), { stopOnError: false });
}
