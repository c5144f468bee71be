/** Writes the batches that a restore took from the ledger again, without their guards. */

import { stopWhereSetAside } from "../../features/review/queries/set-aside.ts";
import { violatesConstraint } from "../../platform/database/errors.ts";
import { ABORT, isGuardFailure } from "../../platform/database/guards.ts";
import { isHeadMismatch, type Mark, moveHead } from "../../platform/database/head.ts";
import type { Query } from "../../platform/database/ledger.ts";
import type { JournalServices } from "./chain.ts";
import type { Batch, Log } from "./log.ts";
import { type ReplayedWrite, replayedWrites, setAside } from "./set-aside.ts";

/** Bounds the time for which one step holds the database. */
const MAX_STATEMENTS = 1000;
/** A quarter of the 32 MiB that D1 takes in one call. */
const MAX_BYTES = 8 * 1024 * 1024;

/** At worst a character travels as two bytes. */
function bytesOf({ sql, params }: Query): number {
  return 2 * params.reduce<number>((length, value) => length + String(value).length, sql.length);
}

const queriesOf = (writes: readonly ReplayedWrite[]): Query[] => writes.flatMap(({ queries }) => queries);

export class Replay {
  readonly #services: JournalServices;
  readonly #log: Log;
  /** Halved after a step fails, down to a single batch, and doubled after one commits. */
  #maxBatches = MAX_STATEMENTS;

  constructor(services: JournalServices, log: Log) {
    this.#services = services;
    this.#log = log;
  }

  /** Moves the ledger on from `head`, or prepares a next step that has a better chance. Throws if it can do neither. */
  async step(head: Mark): Promise<void> {
    const { last, count, statements } = this.#nextBatches(head);
    const ending = last.id === this.#log.confirmed.id ? stopWhereSetAside() : [];
    try {
      await this.#services.ledger.batch([moveHead(head.id, last, "replaying"), ...statements, ...ending]);
      this.#maxBatches = Math.min(MAX_STATEMENTS, 2 * this.#maxBatches);
    } catch (error) {
      if (count > 1) this.#maxBatches = Math.floor(count / 2);
      else if (violatesConstraint(error) && !isHeadMismatch(error)) await this.#setAsideFirstFailure(last, error);
      else throw error;
    }
  }

  #nextBatches(head: Mark): { last: Batch; count: number; statements: Query[] } {
    const statements: Query[] = [];
    let bytes = 0;
    let last: Batch | undefined;
    for (let count = 0; ; count++) {
      const isFull = count >= this.#maxBatches || statements.length >= MAX_STATEMENTS;
      if (last && (isFull || last.id === this.#log.confirmed.id)) return { last, count, statements };
      const next = this.#log.after(last ?? head);
      if (!next) throw new Error("The journal's chain is broken");
      const more = queriesOf(replayedWrites(next));
      bytes += more.reduce((sum, each) => sum + bytesOf(each), 0);
      if (last && bytes > MAX_BYTES) return { last, count, statements };
      statements.push(...more);
      last = next;
    }
  }

  /** D1 does not say which statement failed, so a binary search finds the write. */
  async #setAsideFirstFailure(batch: Batch, error: unknown): Promise<void> {
    const writes = replayedWrites(batch);
    let passing = 0;
    let failing = writes.length + 1;
    while (failing - passing > 1) {
      const middle = Math.floor((passing + failing) / 2);
      if (await this.#wouldPass(batch, writes.slice(0, middle))) passing = middle;
      else failing = middle;
    }
    const position = writes[passing]?.position;
    if (!position) throw error;
    setAside(this.#log, batch, position, this.#services.now());
    this.#services.log({ event: "journal.set_aside", batch: batch.number, entry: position.entry });
  }

  /** Runs the writes in a transaction that always rolls back. */
  async #wouldPass(batch: Batch, writes: readonly ReplayedWrite[]): Promise<boolean> {
    const statements = [moveHead(batch.previousId, batch, "replaying"), ...queriesOf(writes), ABORT];
    const error: unknown = await this.#services.ledger.batch(statements).catch((thrown: unknown) => thrown);
    if (!violatesConstraint(error) || isHeadMismatch(error)) throw error;
    return isGuardFailure(error);
  }
}
