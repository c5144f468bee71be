/** Spaces out the refunds of one provider account, however many consumers send them. To forget costs one burst at worst. */
export class Pacer {
  readonly #freeAt = new Map<string, number>();

  /** Takes the account's next free moment, and returns how long to wait for it. */
  reserve(account: string, intervalMs: number, now: number): number {
    const startAt = Math.max(now, this.#freeAt.get(account) ?? now);
    this.#freeAt.set(account, startAt + intervalMs);
    return startAt - now;
  }
}
