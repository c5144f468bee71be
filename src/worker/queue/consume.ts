/** Hands each queue message to its worker. One message's failure touches no other. */

import { deliverNotification } from "../../features/notifications/deliver.ts";
import { workOnRefund } from "../../features/refunds/consumer.ts";
import { workOnFollowUp } from "../../features/refunds/follow-ups/consumer.ts";
import { refreshPayment } from "../../features/refunds/provider-events.ts";
import { announceAtOnce } from "../../features/review/announcements/announce.ts";
import { runBulk } from "../../features/review/jobs/bulk.ts";
import type { Services } from "../../platform/services.ts";
import { runJob } from "../jobs.ts";
import { BatchRun } from "./batch.ts";
import { consumeDeadLetters } from "./dead-letters.ts";
import { DetachedWork } from "./detached.ts";
import { type Delivery, type Message, readMessage } from "./message.ts";

const detachedInThisIsolate = new DetachedWork();

async function handle(services: Services, { wakeUp }: Message): Promise<void> {
  if ("refundId" in wakeUp) return workOnRefund(services, wakeUp);
  switch (wakeUp.type) {
    case "notice":
      return deliverNotification(services, wakeUp.id);
    case "follow_up":
      return workOnFollowUp(services, wakeUp.id);
    case "announce":
      return announceAtOnce(services, wakeUp.workspaceId, wakeUp.topic);
    case "bulk":
      return runBulk(services, wakeUp.id);
    case "job":
      return runJob(services, wakeUp);
    case "payment":
      return refreshPayment(services, wakeUp);
  }
}

export async function consume(
  services: Services,
  batch: { queue: string; messages: readonly Delivery[] },
  detached = detachedInThisIsolate,
): Promise<void> {
  const messages = batch.messages.flatMap((delivery) => {
    const message = readMessage(delivery);
    if (message) return [message];
    services.log({ event: "message.unreadable" });
    delivery.ack();
    return [];
  });
  if (batch.queue.endsWith("dead-letters")) return consumeDeadLetters(services, messages);
  await new BatchRun(services, detached, (message) => handle(services, message)).run(messages);
}
