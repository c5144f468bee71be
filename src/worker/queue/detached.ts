/** What one isolate remembers of work that outlived its batch. To forget it costs time, never a message. */

import { MINUTE_MS, SECOND_MS } from "../../core/time/calendar.ts";

/** `waitUntil` has ended the work by then, perhaps without a word. */
const LONGEST_WORK_MS = 35 * SECOND_MS;
/** A healthy refund takes about two seconds at Stripe, with its reads. */
const OVERDUE_MS = 3 * SECOND_MS;
/** Fewer may be bad luck on a healthy connection. */
const OVERDUE_TO_STALL = 3;
const REMEMBER_SUCCESS_MS = 10 * MINUTE_MS;

export class DetachedWork {
  readonly #running = new Map<string, { lane: string; startedAt: number }>();
  readonly #succeededAt = new Map<string, number>();

  /** Returns the work's id. */
  add(lane: string, startedAt: number): string {
    const id = crypto.randomUUID();
    this.#running.set(id, { lane, startedAt });
    return id;
  }

  end(id: string): void {
    this.#running.delete(id);
  }

  rememberSuccess(id: string, now: number): void {
    this.#succeededAt.set(id, now);
  }

  hasSucceeded(id: string | undefined): boolean {
    return id !== undefined && this.#succeededAt.has(id);
  }

  expire(now: number): void {
    for (const [id, { startedAt }] of this.#running) if (now - startedAt > LONGEST_WORK_MS) this.#running.delete(id);
    for (const [id, at] of this.#succeededAt) if (now - at > REMEMBER_SUCCESS_MS) this.#succeededAt.delete(id);
  }

  hasRunning(lane: string): boolean {
    return [...this.#running.values()].some((work) => work.lane === lane);
  }

  /** Null if the lane is moving. */
  stalledForMs(lane: string, now: number): number | null {
    const overdueMs = [...this.#running.values()]
      .filter((work) => work.lane === lane && now - work.startedAt >= OVERDUE_MS)
      .map(({ startedAt }) => now - startedAt)
      .sort((a, b) => b - a);
    return overdueMs[OVERDUE_TO_STALL - 1] ?? null;
  }
}
