/**
 * A restore cancels the queries that D1 is running. A batch that was only just sent may still be on its way, and lands
 * afterwards. One that was overtaken by another on the same head has been on its way for too long for that.
 */
type Running = { id?: string; previousId?: string; wasOvertaken: boolean; isCanceled: boolean };

export class RunningBatches {
  readonly #running = new Set<Running>();

  /** A batch that moves the head does so first. */
  sent([{ sql, values }]): Running {
    const [, , id, previousId] = sql.startsWith('insert into "ledger_head"') ? values : [];
    const batch = { id, previousId, wasOvertaken: false, isCanceled: false };
    this.#running.add(batch);
    return batch;
  }

  ended(batch: Running) {
    this.#running.delete(batch);
  }

  committed({ id, previousId }: Running) {
    for (const other of this.#running) other.wasOvertaken ||= other.previousId === previousId && other.id !== id;
  }

  restored() {
    for (const batch of this.#running) batch.isCanceled = batch.wasOvertaken;
  }
}
