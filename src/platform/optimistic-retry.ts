/** Read, decide, and commit under guards. When a guard fails, someone else wrote first, so all three are done again. */

/** What an attempt returns when what it had read no longer holds. */
export const CONFLICT: unique symbol = Symbol("conflict");
export type Conflict = typeof CONFLICT;

export interface RetryPolicy<Result> {
  maxTries: number;
  /** The answer when the tries have run out. It may throw instead. */
  giveUp(): Result;
  /** Runs between tries. It may pause, and returns false to give up early. */
  beforeRetry?(triesMade: number): boolean | Promise<boolean>;
}

/** `attempt` must read afresh each time. An error that it throws is not retried, since its write may have happened. */
export async function retryOnConflict<Result>(
  { maxTries, giveUp, beforeRetry }: RetryPolicy<NoInfer<Result>>,
  attempt: () => Promise<Result | Conflict>,
): Promise<Result> {
  for (let triesMade = 1; ; triesMade++) {
    const result = await attempt();
    if (result !== CONFLICT) return result;
    if (triesMade >= maxTries || (await beforeRetry?.(triesMade)) === false) return giveUp();
  }
}
