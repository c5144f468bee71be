/** What crosses the boundary of a refund's Durable Object. */
import type { Command, Task } from "../core/machine/types.ts";
import type { Payment } from "../core/payment.ts";
import type { Connection } from "../core/policy.ts";
import type { Refund } from "../core/refund.ts";
import type { Refusal } from "../core/refusal.ts";

export interface Call {
  command: Command;
  /** Who is asking: a refund of any other workspace does not exist for them. Absent for Refundgate's own work. */
  workspace?: { id: string; timeZone: string };
}

export interface Outcome {
  refusal?: undefined;
  refund: Refund;
  payment: Payment;
  connection: Connection;
  /** Whether the command itself changed the refund. */
  changed: boolean;
  task?: Task;
  twinsToRead?: string[];
}

/** Refusals are values, because an exception loses its class on the way. */
export type Reply = Outcome | { refusal: Refusal };

export interface RefundObject {
  execute(call: Call): Promise<Reply>;
  /** Returns once the refund is past this version, or the time is up. */
  waitForChange(version: number, timeoutMs: number): Promise<void>;
}
