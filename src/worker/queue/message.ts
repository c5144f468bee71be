/** What the consumer needs to know of a message, and how it goes back on its queue. */

import { z } from "zod";
import { DAY_MS, SECOND_MS } from "../../core/time/calendar.ts";
import { type BackgroundHint, backgroundHint, type RefundHint, refundHint } from "../../platform/queue/messages.ts";
import { logFailure, type Services } from "../../platform/services.ts";

const CUE_LIFETIME_MS = 30 * DAY_MS;
const LONGEST_ROUND_SECONDS = 3600;

export interface Delivery {
  body: unknown;
  attempts: number;
  ack(): void;
  retry(options: { delaySeconds: number }): void;
}

/** Rides in the body, beside the hint, of a message that was put back. */
const travels = z.object({
  waitedSeconds: z.number().optional(),
  goingRoundSince: z.number().optional(),
  /** Names the detached work for which this message is the spare. */
  spareFor: z.string().optional(),
});
type Travels = z.infer<typeof travels>;

export interface Message {
  delivery: Delivery;
  hint: RefundHint | BackgroundHint;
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

/** Null if it is no hint. */
export function readMessage(delivery: Delivery): Message | null {
  const hint = refundHint.safeParse(delivery.body).data ?? backgroundHint.safeParse(delivery.body).data;
  if (!hint) return null;
  const read = { delivery, hint, travels: travels.safeParse(delivery.body).data ?? {} };
  if ("refundId" in hint) {
    const mustArrive = Boolean(hint.cued || hint.report);
    return { ...read, lane: `refund:${hint.connectionId}`, refundId: hint.refundId, mustArrive };
  }
  if (hint.type === "bulk") return { ...read, lane: `bulk:${hint.id}`, mustArrive: false };
  const party = hint.type === "notice" ? hint.targetId : hint.connectionId;
  return { ...read, lane: `${hint.type}:${party}`, mustArrive: hint.type === "payment" };
}

/** Another try, the later the longer it has been going round. Null for a cue that is too old; a report never is. */
export function nextRound(services: Services, message: Message, soonestSeconds: number): PutBack | null {
  const { goingRoundSince = services.now() } = message.travels;
  const ageMs = services.now() - goingRoundSince;
  if ("report" in message.hint && message.hint.report) return { message, delaySeconds: soonestSeconds };
  if (ageMs >= CUE_LIFETIME_MS) {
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
      body: { ...(message.delivery.body as RefundHint & BackgroundHint), ...travels },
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
