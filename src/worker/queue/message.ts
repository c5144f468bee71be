/** What the consumer needs to know of a message, and how it goes back on its queue. */

import * as z from "zod";
import { DAY_MS, SECOND_MS } from "../../core/time/calendar.ts";
import {
  type BackgroundWakeUp,
  backgroundWakeUp,
  type RefundWakeUp,
  refundWakeUp,
} from "../../platform/queue/messages.ts";
import { logFailure, type Services } from "../../platform/services.ts";

const PROVIDER_EVENT_LIFETIME_MS = 30 * DAY_MS;
const LONGEST_ROUND_SECONDS = 3600;

export interface Delivery {
  body: unknown;
  attempts: number;
  ack(): void;
  retry(options: { delaySeconds: number }): void;
}

/** Extra fields in the body of a message that was put back. */
const travels = z.object({
  waitedSeconds: z.number().optional(),
  goingRoundSince: z.number().optional(),
  /** Names the detached work for which this message is the spare. */
  spareFor: z.string().optional(),
  /** Failures of earlier copies, which the queue's own count of attempts leaves out. */
  failures: z.number().optional(),
});
type Travels = z.infer<typeof travels>;

export interface Message {
  delivery: Delivery;
  wakeUp: RefundWakeUp | BackgroundWakeUp;
  travels: Travels;
  /** Messages of one lane wait on the same outside party. */
  lane: string;
  refundId?: string;
  /** No sweeper would make up for its loss. */
  mustArrive: boolean;
}

export interface PutBack {
  message: Message;
  delaySeconds: number;
  travels?: Travels;
}

/** Null if the body is not a wake-up message. */
export function readMessage(delivery: Delivery): Message | null {
  const wakeUp = refundWakeUp.safeParse(delivery.body).data ?? backgroundWakeUp.safeParse(delivery.body).data;
  if (!wakeUp) return null;
  const read = { delivery, wakeUp, travels: travels.safeParse(delivery.body).data ?? {} };
  if ("refundId" in wakeUp) {
    const mustArrive = Boolean(wakeUp.mayHaveNews || wakeUp.report);
    return { ...read, lane: `refund:${wakeUp.connectionId}`, refundId: wakeUp.refundId, mustArrive };
  }
  if (wakeUp.type === "bulk") return { ...read, lane: `bulk:${wakeUp.id}`, mustArrive: false };
  if (wakeUp.type === "announce") return { ...read, lane: `announce:${wakeUp.workspaceId}`, mustArrive: false };
  const party = wakeUp.type === "notice" ? wakeUp.targetId : wakeUp.connectionId;
  return { ...read, lane: `${wakeUp.type}:${party}`, mustArrive: wakeUp.type === "payment" };
}

/** Another try, with a delay that grows with its age. Null for a provider event that is too old; a report never is. */
export function nextRound(services: Services, message: Message, soonestSeconds: number): PutBack | null {
  const { goingRoundSince = services.now() } = message.travels;
  const ageMs = services.now() - goingRoundSince;
  if ("report" in message.wakeUp && message.wakeUp.report) return { message, delaySeconds: soonestSeconds };
  if (ageMs >= PROVIDER_EVENT_LIFETIME_MS) {
    services.log({ event: "cue.abandoned", lane: message.lane, refundId: message.refundId });
    return null;
  }
  const delaySeconds = Math.min(Math.max(soonestSeconds, Math.ceil(ageMs / SECOND_MS / 4)), LONGEST_ROUND_SECONDS);
  return { message, delaySeconds, travels: { goingRoundSince } };
}

/** Sends each anew with its body whole, because `retry` would count as a failure. All come from one batch. */
export async function putBack(services: Services, putBacks: readonly PutBack[]): Promise<void> {
  const sendTo = async (queue: Services["refundQueue" | "backgroundQueue"], group: PutBack[]): Promise<void> => {
    if (group.length === 0) return;
    const copies = group.map(({ message, delaySeconds, travels }) => ({
      body: { ...(message.delivery.body as RefundWakeUp & BackgroundWakeUp), ...travels },
      delaySeconds,
    }));
    try {
      await queue.sendBatch(copies);
      for (const { message } of group) message.delivery.ack();
    } catch (error) {
      logFailure(services, "message.not_put_back", error);
      retryAll(group);
    }
  };
  const forRefunds = putBacks.filter(({ message }) => message.refundId);
  const others = putBacks.filter(({ message }) => !message.refundId);
  await sendTo(services.refundQueue, forRefunds);
  await sendTo(services.backgroundQueue, others);
}

/** Needs no connection, but uses up one of each message's attempts. */
export function retryAll(putBacks: readonly PutBack[]): void {
  for (const { message, delaySeconds } of putBacks) message.delivery.retry({ delaySeconds });
}
