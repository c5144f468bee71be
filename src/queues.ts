/** Hands each queue message to its worker. One message's failure touches no other. */
import pMap from "p-map";
import { z } from "zod";
import { isRefundId } from "./core/ids.ts";
import { workOnRefund } from "./refunds/consumer.ts";
import { logFailure, type Services } from "./services.ts";

/** A Worker has six connections open at once. A seventh call would spend its time-out waiting for one. */
const CONCURRENCY = 6;

const refundHint = z.object({ refundId: z.string().refine(isRefundId), cued: z.boolean().optional() });

export interface Delivery {
  body: unknown;
  attempts: number;
  ack(): void;
  retry(options: { delaySeconds: number }): void;
}

async function handle(services: Services, body: unknown): Promise<void> {
  const hint = refundHint.safeParse(body);
  if (hint.success) return workOnRefund(services, hint.data);
  services.log({ event: "message.unreadable" });
}

export async function consume(services: Services, messages: readonly Delivery[]): Promise<void> {
  const consumeOne = async (message: Delivery): Promise<void> => {
    try {
      await handle(services, message.body);
      message.ack();
    } catch (error) {
      logFailure(services, "message.failed", error);
      message.retry({ delaySeconds: 2 ** (message.attempts - 1) });
    }
  };
  await pMap(messages, consumeOne, { concurrency: CONCURRENCY });
}
