/** Everything outside the code that the code touches. The Worker fills it from its bindings, the simulation by itself. */

import { DrizzleQueryError } from "drizzle-orm";
import type { Fetch } from "../providers/provider.ts";
import type { Ledger } from "./database/ledger.ts";
import type { JournalObject } from "./journal/protocol.ts";
import type { BackgroundWakeUp, RefundWakeUp } from "./queue/messages.ts";
import type { RefundObject } from "./refund-object.ts";
import type { Settings } from "./settings.ts";

export interface Producer<Body> {
  sendBatch(messages: { body: Body; delaySeconds?: number }[]): Promise<unknown>;
}

/** The part of Cloudflare's `send_email` binding that is used. A failure throws an error with a `code`. */
export interface EmailBinding {
  send(mail: { from: { name: string; email: string }; to: string; subject: string; text: string }): Promise<unknown>;
}

/** Ids and states only: never a secret, a person or a customer. */
export type LogEntry = { event: string } & Record<string, string | number | null | undefined>;

export interface Services {
  settings: Settings;
  /** For reads, and for the few writes that a restore may forget: leases, due times, cursors, health and refusals. */
  ledger: Ledger;
  journal(): JournalObject;
  refundObject(refundId: string): RefundObject;
  refundQueue: Producer<RefundWakeUp>;
  backgroundQueue: Producer<BackgroundWakeUp>;
  /** Only a deployment that has a sender has it. */
  email?: EmailBinding;
  fetch: Fetch;
  now(): number;
  sleep(ms: number): Promise<void>;
  /** Ends a wait for other work. Unlike `sleep`, a test may let it never fire. */
  timer(ms: number): Promise<void>;
  log(entry: LogEntry): void;
  /** Lets work finish after the answer has gone. It may be lost, and must not reject. */
  defer(work: Promise<unknown>): void;
}

/** Drizzle's message lists the query's values, a parser's quotes its input, and a provider's may repeat an address. */
export function loggable(error: unknown): string {
  if (error instanceof DrizzleQueryError) return loggable(error.cause);
  if (error instanceof SyntaxError) return error.name;
  return error instanceof Error ? `${error.name}: ${error.message.replace(/\S+@\S+/g, "(address)")}` : "unknown";
}

export function logFailure(
  services: Pick<Services, "log">,
  event: string,
  error: unknown,
  ids: Record<string, string | undefined> = {},
): void {
  services.log({ event, ...ids, error: loggable(error) });
}

/** A Worker has six connections open at once. A seventh call would spend its time-out waiting for one. */
export const OPEN_CONNECTIONS = 6;

const MAX_MESSAGES_PER_SEND = 100;

export async function enqueue<Body>(
  queue: Producer<Body>,
  bodies: readonly Body[],
  delaySecondsOf = (_index: number): number => 0,
): Promise<void> {
  const messages = bodies.map((body, index) => ({ body, delaySeconds: delaySecondsOf(index) }));
  for (let start = 0; start < messages.length; start += MAX_MESSAGES_PER_SEND) {
    await queue.sendBatch(messages.slice(start, start + MAX_MESSAGES_PER_SEND));
  }
}

/** Anything due later than this is left to the sweeper. */
const WAKE_UP_HORIZON_SECONDS = 120;

/** Null if no wake-up message is wanted. */
export function wakeUpDelaySeconds(dueAt: number | null, now: number): number | null {
  const seconds = Math.ceil(((dueAt ?? Number.POSITIVE_INFINITY) - now) / 1000);
  return seconds <= WAKE_UP_HORIZON_SECONDS ? Math.max(0, seconds) : null;
}
