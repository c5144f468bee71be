/**
 * Keeps the ledger on the log's chain. A batch is stored first, and commits only on the head that it was stored after,
 * so nothing is ever written on a rewound ledger. The caller runs one method at a time.
 */
import { SECOND_MS } from "../../core/time/calendar.ts";
import { isMissingFromSchema, violatesConstraint } from "../../platform/database/errors.ts";
import { isGuardFailure } from "../../platform/database/guards.ts";
import {
  type Closure,
  type Head,
  isHeadMismatch,
  type Mark,
  markClosed,
  moveHead,
  readHead,
  replaceHead,
  SCHEMA_VERSION,
} from "../../platform/database/head.ts";
import type { Query } from "../../platform/database/ledger.ts";
import type { Entry } from "../../platform/journal/entry.ts";
import type { Proposal } from "../../platform/journal/protocol.ts";
import { logFailure, type Services } from "../../platform/services.ts";
import { statementsOf, writesOf } from "./entries.ts";
import { type Batch, entriesOf, type Log } from "./log.ts";

const MAX_TRIES = 3;
const RETRY_PAUSE_MS = 50;
/** Every other write waits meanwhile, so a batch that fails slowly is not tried again. */
const RETRY_WITHIN_MS = 5 * SECOND_MS;

export type JournalServices = Pick<Services, "ledger" | "now" | "sleep" | "log">;

export class Closed extends Error {
  readonly because: Closure;

  constructor(because: Closure) {
    super(`The ledger is closed: ${because}`);
    this.because = because;
  }
}

/** The ledger certainly did not take the batch, and never will. */
export interface Rejection {
  error: unknown;
  isRace: boolean;
}

export class Chain {
  readonly #services: JournalServices;
  readonly #log: Log;

  constructor(services: JournalServices, log: Log) {
    this.#services = services;
    this.#log = log;
  }

  /** Finishes whatever a crash, an error or a restore left undone. Throws `Closed` if nothing may be committed. */
  async open(): Promise<void> {
    const log = this.#log;
    if (!log.hasBegun || log.lostSince !== undefined) await this.inspect();
    const { pending } = log;
    if (pending) await this.#run(pending, entriesOf(pending).flatMap(statementsOf), true);
  }

  /** Writes a finished replay into the audit log. If the ledger refuses that, the next call tries again. */
  async reportRestore(): Promise<void> {
    const { lostSince } = this.#log;
    if (lostSince === undefined) return;
    const entry: Entry = { guards: [], writes: [["logRestore", this.#services.now(), lostSince]] };
    if (!(await this.commit([entry], statementsOf(entry)))) this.#services.log({ event: "journal.replayed" });
  }

  /** `statements` are those of the proposals. Null once they are committed. */
  commit(proposals: readonly Proposal[], statements: Query[]): Promise<Rejection | null> {
    return this.#run(this.#log.append(proposals, this.#services.now()), statements, false);
  }

  /** Throws `Closed` unless the ledger's head is the log's. */
  async inspect(): Promise<void> {
    const head = await this.#readHead();
    const closure = this.#compare(head);
    if (head && head.closed !== closure) {
      await this.#services.ledger.run(markClosed(head, closure));
      this.#services.log({ event: closure ? "journal.closed" : "journal.opened", because: closure });
    }
    if (closure) throw new Closed(closure);
  }

  /** The ledger's head, if it was restored and still lacks batches that the log has. */
  async headToReplayFrom(): Promise<Mark | null> {
    const head = await this.#readHead();
    return this.#compare(head) === "replaying" ? head : null;
  }

  /** Starts a new chain from the ledger as it stands, with nothing free to go out until people have looked. */
  async reconcile(email: string): Promise<boolean> {
    const head = await this.#readHead();
    if (this.#compare(head) !== "unknown_head") return false;
    const base = { number: Math.max(this.#log.confirmed.number + 1, head?.number ?? 0) + 1, id: crypto.randomUUID() };
    const stop = writesOf({ guards: [], writes: [["stopEverything", email, this.#services.now()]] });
    await this.#services.ledger.batch([replaceHead(base), ...stop]);
    this.#adopt(base);
    return true;
  }

  #store(entry: Entry): void {
    this.#log.append([entry], this.#services.now());
  }

  #adopt(head: Mark): void {
    this.#log.transaction(() => {
      this.#log.begin(head);
      this.#store({ guards: [], writes: [["startHandOver", this.#services.now()]] });
    });
  }

  async #readHead(): Promise<Head | null> {
    return this.#services.ledger.run(readHead()).catch((error: unknown) => {
      throw isMissingFromSchema(error) ? new Closed("schema_behind") : error;
    });
  }

  /** Also learns from the head what became of the pending batch. */
  #compare(head: Head | null): Closure | null {
    const log = this.#log;
    if (!head) return "unknown_head";
    if (head.schemaVersion < SCHEMA_VERSION) return "schema_behind";
    if (!log.hasBegun) this.#adopt(head);
    log.confirmIfPending(head.id);
    if (head.id === log.confirmed.id) return null;

    const firstLost = log.after(head);
    if (!firstLost) return "unknown_head";
    log.noteLoss(firstLost.at);
    return "replaying";
  }

  /** Gives only the ledger's error, so that a failure of the log's own storage is never taken for a rollback. */
  async #send(previousId: string, mark: Mark, statements: Query[]): Promise<{ error: unknown } | null> {
    try {
      await this.#services.ledger.batch([moveHead(previousId, mark, null), ...statements]);
      return null;
    } catch (error) {
      return { error };
    }
  }

  /** The ledger has the batch. If the log cannot note that at a second try, the batch stays pending. */
  #confirm(id: string): void {
    try {
      this.#log.confirmIfPending(id);
    } catch (error) {
      logFailure(this.#services, "journal.storage_failed", error);
      this.#log.confirmIfPending(id);
    }
  }

  /** A batch that may have run is never dropped for a wrong head, since a restore may be hiding that it committed. */
  async #run(batch: Batch, statements: Query[], hasBeenTried: boolean): Promise<Rejection | null> {
    const { now, sleep } = this.#services;
    const startedAt = now();
    for (let tries = 1; ; tries++) {
      const failure = await this.#send(batch.previousId, batch, statements);
      if (!failure) {
        this.#confirm(batch.id);
        return null;
      }
      const { error } = failure;
      const mayHaveRun = hasBeenTried || tries > 1;
      if (isHeadMismatch(error)) {
        if (!mayHaveRun) this.#log.drop(batch);
        await this.inspect();
        if (!this.#log.pending) return this.#log.confirmed.id === batch.id ? null : { error, isRace: true };
      } else if (violatesConstraint(error)) {
        // An empty batch that was sent in its place may yet arrive, and the log must then know that head.
        if (batch.fenceId) return this.#fence(batch, error);
        this.#log.drop(batch);
        return { error, isRace: isGuardFailure(error) };
      }
      if (tries >= MAX_TRIES || now() - startedAt > RETRY_WITHIN_MS) return this.#fence(batch, error);
      await sleep(tries * RETRY_PAUSE_MS);
      // An instance that was replaced finds out at its storage. Its successor may have ruled this batch out.
      if (this.#log.pending?.id !== batch.id) throw error;
    }
  }

  /**
   * No list of D1's errors says which of them rolled back. But only one batch can commit on a head, so an empty one
   * that does so shows that this one is not in the ledger, and keeps it out. Until either has, this one stays pending.
   */
  async #fence(batch: Batch, error: unknown): Promise<Rejection | null> {
    const fence = this.#log.fence();
    const failure = await this.#send(batch.previousId, fence, []);
    if (!failure) this.#confirm(fence.id);
    else if (isHeadMismatch(failure.error)) await this.inspect();
    // A head that was wrong, and then right again, was restored. That is no fault of the batch.
    const wasRestored = [error, failure?.error].some(isHeadMismatch);
    if (this.#log.pending) throw wasRestored ? new Closed("replaying") : (failure?.error ?? error);
    return this.#log.confirmed.id === batch.id ? null : { error, isRace: isHeadMismatch(error) };
  }
}
