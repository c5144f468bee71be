/**
 * Keeps the ledger on the log's chain. A batch is stored first, and commits only on the head that it was stored after,
 * so nothing is ever written on a rewound ledger. The caller runs one method at a time.
 */
import { type Entry, statementsOf, writesOf } from "../ledger/entries.ts";
import { isMissingFromSchema, isUnavailable, wasRolledBack } from "../ledger/errors.ts";
import { isGuardFailure } from "../ledger/guards.ts";
import {
  type Closure,
  type Head,
  isHeadMismatch,
  markClosed,
  moveHead,
  readHead,
  replaceHead,
  SCHEMA_VERSION,
} from "../ledger/head.ts";
import type { Query } from "../ledger/ledger.ts";
import type { Proposal } from "../protocol/journal.ts";
import type { Services } from "../services.ts";
import { type Batch, entriesOf, type Log } from "./log.ts";

const MAX_TRIES = 3;
const RETRY_PAUSE_MS = 50;
/** Bounds the time for which one step of a replay holds the database. */
const REPLAY_STATEMENTS = 1000;

export type Surroundings = Pick<Services, "ledger" | "now" | "sleep" | "log">;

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
  readonly #services: Surroundings;
  readonly #log: Log;

  constructor(services: Surroundings, log: Log) {
    this.#services = services;
    this.#log = log;
  }

  /** Finishes whatever a crash, an error or a restore left undone. Throws `Closed` if nothing may be committed. */
  async open(): Promise<void> {
    const log = this.#log;
    if (!log.hasBegun || log.lostSince !== undefined) await this.inspect();
    const { pending, lostSince } = log;
    if (pending) await this.#run(pending, entriesOf(pending).flatMap(statementsOf), true);
    if (lostSince === undefined) return;

    log.lostSince = undefined;
    this.#store({ guards: [], writes: [["logRestore", this.#services.now(), lostSince]] });
    this.#services.log({ event: "journal.replayed" });
    await this.open();
  }

  /** `statements` are those of the proposals. Null once they are committed. */
  commit(proposals: readonly Proposal[], statements: Query[]): Promise<Rejection | null> {
    return this.#run(this.#log.append(proposals, this.#services.now()), statements, false);
  }

  /** Throws `Closed` unless the ledger's head is the log's. */
  async inspect(): Promise<void> {
    const head = await this.#readHead();
    const closure = this.#judge(head);
    if (head && head.closed !== closure) {
      await this.#services.ledger.run(markClosed(head, closure));
      this.#services.log({ event: closure ? "journal.closed" : "journal.opened", because: closure });
    }
    if (closure) throw new Closed(closure);
  }

  /** Writes the next lost batches again, without their guards. False if there is nothing to replay. */
  async replaySome(): Promise<boolean> {
    const head = await this.#readHead();
    if (!head || this.#judge(head) !== "replaying") return false;
    const { confirmed } = this.#log;
    const statements: Query[] = [];
    let last: Batch | undefined;
    while (last?.id !== confirmed.id && statements.length < REPLAY_STATEMENTS) {
      last = this.#log.after(last ?? head);
      if (!last) throw new Error("The journal's chain is broken");
      statements.push(...entriesOf(last).flatMap(writesOf));
    }
    await this.#services.ledger.batch([moveHead(head.id, last ?? head, "replaying"), ...statements]);
    return true;
  }

  /** Starts a new chain from the ledger as it stands, with nothing free to go out until people have looked. */
  async reconcile(email: string): Promise<boolean> {
    const head = await this.#readHead();
    if (this.#judge(head) !== "unknown_head") return false;
    const base = { number: Math.max(this.#log.confirmed.number + 1, head?.number ?? 0) + 1, id: crypto.randomUUID() };
    const stop = writesOf({ guards: [], writes: [["stopEverything", email, this.#services.now()]] });
    await this.#services.ledger.batch([replaceHead(base), ...stop]);
    this.#adopt(base);
    return true;
  }

  #store(entry: Entry): void {
    this.#log.append([entry], this.#services.now());
  }

  #adopt(head: Pick<Head, "number" | "id">): void {
    this.#log.begin(head);
    this.#store({ guards: [], writes: [["startHandOver", this.#services.now()]] });
  }

  async #readHead(): Promise<Head | null> {
    return this.#services.ledger.run(readHead()).catch((error: unknown) => {
      throw isMissingFromSchema(error) ? new Closed("schema_behind") : error;
    });
  }

  #judge(head: Head | null): Closure | null {
    const log = this.#log;
    if (!head) return "unknown_head";
    if (head.schemaVersion < SCHEMA_VERSION) return "schema_behind";
    if (!log.hasBegun) this.#adopt(head);
    const { pending } = log;
    if (pending?.id === head.id) log.confirm(pending);
    if (head.id === log.confirmed.id) return null;

    const firstLost = log.after(head);
    if (!firstLost) return "unknown_head";
    if (firstLost.at < (log.lostSince ?? Number.POSITIVE_INFINITY)) log.lostSince = firstLost.at;
    return "replaying";
  }

  /** A batch that may have run is never dropped for a wrong head, since a restore may be hiding that it committed. */
  async #run(batch: Batch, statements: Query[], hasBeenTried: boolean): Promise<Rejection | null> {
    const { ledger, sleep } = this.#services;
    let mayHaveRun = hasBeenTried;
    for (let tries = 1; ; tries++) {
      try {
        await ledger.batch([moveHead(batch.previousId, batch, null), ...statements]);
        this.#log.confirm(batch);
        return null;
      } catch (error) {
        if (!wasRolledBack(error) || (mayHaveRun && isUnavailable(error))) {
          mayHaveRun = true;
          if (tries >= MAX_TRIES) throw error;
          await sleep(tries * RETRY_PAUSE_MS);
        } else if (!isHeadMismatch(error)) {
          this.#log.drop(batch);
          return { error, isRace: isGuardFailure(error) };
        } else if (!mayHaveRun) {
          this.#log.drop(batch);
          await this.inspect();
          return { error, isRace: true };
        } else {
          await this.inspect();
          if (this.#log.confirmed.id === batch.id) return null;
          if (tries >= MAX_TRIES) throw error;
        }
      }
    }
  }
}
