/** Commits what is waiting, one batch at a time. The Durable Object is a shell around this. */

import { SECOND_MS } from "../../core/time/calendar.ts";
import { type Closure, readHead } from "../../platform/database/head.ts";
import type { Query } from "../../platform/database/ledger.ts";
import type { Condition } from "../../platform/journal/entry.ts";
import type { Claim, JournalObject, JournalStatus, Proposal, Verdict } from "../../platform/journal/protocol.ts";
import type { Pace } from "../../platform/queue/messages.ts";
import { logFailure } from "../../platform/services.ts";
import { Pacer } from "../queue/pacer.ts";
import { Chain, Closed, type JournalServices } from "./chain.ts";
import { isUnmet, statementsOf } from "./entries.ts";
import { Health } from "./health.ts";
import { type KeyValues, Log } from "./log.ts";
import { Replay } from "./replay.ts";

const MAX_GROUP = 50;
/** Of a batch's JSON. In any encoding it fits the 2 MB that a value may have, both here and in D1. */
export const MAX_BATCH_LENGTH = 600_000;
const REMEMBERED_TURNS = 1000;
const ALARM_WORK_MS = 20 * SECOND_MS;
const ALARM_RETRY_MS = 5 * SECOND_MS;

interface Waiter extends Omit<PromiseWithResolvers<Verdict>, "promise"> {
  proposal: Proposal;
  statements: Query[];
  length: number;
}

/** Takes as many from the front of the line as fit into one batch. */
function takeGroup(line: Waiter[], most: number): Waiter[] {
  let length = 0;
  const firstLeft = line.findIndex((waiter, index) => {
    length += waiter.length;
    return index >= most || length > MAX_BATCH_LENGTH;
  });
  return line.splice(0, firstLeft === -1 ? line.length : firstLeft);
}

export class JournalKeeper implements JournalObject {
  readonly #services: JournalServices;
  readonly #setAlarm: (at: number) => void;
  readonly #log: Log;
  readonly #storage: KeyValues;
  readonly #chain: Chain;
  readonly #replay: Replay;
  readonly #health: Health;
  readonly #pacer = new Pacer();
  readonly #decisions: Waiter[] = [];
  readonly #imports: Waiter[] = [];
  /**
   * Lets the losers of a race be answered without a trip to the ledger. Otherwise each is found by halving its group,
   * and 25 requests that race on one payment take seconds, and slow every other write.
   */
  readonly #usedTurns = new Set<string>();
  /** Awaiting D1 lets other calls into the object, so work queues behind this promise. */
  #lock: Promise<unknown> = Promise.resolve();
  #isReplaying = false;

  constructor(services: JournalServices, storage: KeyValues, setAlarm: (at: number) => void) {
    this.#services = services;
    this.#setAlarm = setAlarm;
    this.#log = new Log(storage);
    this.#chain = new Chain(services, this.#log);
    this.#replay = new Replay(services, this.#log);
    this.#health = new Health(storage);
    this.#storage = storage;
  }

  async commit(proposal: Proposal): Promise<Verdict> {
    if (this.#isReplaying) return { outcome: "closed", because: "replaying" };
    const { length } = JSON.stringify(proposal);
    if (length > MAX_BATCH_LENGTH) throw new Error(`A write of ${length} characters is too large for the journal`);
    const { promise, resolve, reject } = Promise.withResolvers<Verdict>();
    const line = proposal.isBackground ? this.#imports : this.#decisions;
    line.push({ proposal, statements: statementsOf(proposal), length, resolve, reject });
    void this.#exclusively(() => this.#commitWaiting());
    return promise;
  }

  check(): Promise<Closure | null> {
    return this.#exclusively(async () => {
      try {
        await this.#chain.inspect();
        await this.#chain.open();
        this.#isReplaying = false;
        await this.#chain.reportRestore();
        this.#health.replayTried({ isFailing: false });
        this.#log.transaction(() => this.#log.prune(this.#services.now()));
        return null;
      } catch (error) {
        if (!(error instanceof Closed)) throw error;
        return this.#noteClosed(error);
      }
    });
  }

  verify(guards: Condition[]): Promise<Verdict> {
    return this.#exclusively(async () => {
      try {
        await this.#chain.open();
        const [head, ...unmet] = await this.#services.ledger.batch([readHead(), ...guards.map(isUnmet)]);
        if (head?.id === this.#log.confirmed.id) return { outcome: unmet.includes(true) ? "lost_race" : "committed" };
        await this.#chain.inspect();
        return { outcome: "lost_race" };
      } catch (error) {
        if (!(error instanceof Closed)) throw error;
        return { outcome: "closed", because: this.#noteClosed(error) };
      }
    });
  }

  async position(): Promise<number> {
    return this.#log.confirmed.number;
  }

  async status(): Promise<JournalStatus> {
    const { confirmed, pending } = this.#log;
    const fault = this.#health.fault(this.#services.now());
    return { position: confirmed.number, hasPending: pending !== undefined, fault, bytes: this.#storage.bytes() };
  }

  async noteSweep(): Promise<void> {
    this.#health.swept(this.#services.now());
  }

  async reserveStart({ account, intervalMs }: Pace): Promise<number> {
    return this.#pacer.reserve(account, intervalMs, this.#services.now());
  }

  async rememberClaims(claims: Claim[]): Promise<void> {
    this.#log.rememberClaims(claims);
  }

  reconcile(email: string): Promise<boolean> {
    return this.#exclusively(async () => {
      this.#usedTurns.clear();
      return this.#chain.reconcile(email);
    });
  }

  /** It sets itself again after a failure, because the runtime would give up after six. */
  async alarm(): Promise<void> {
    const { now } = this.#services;
    const stopAt = now() + ALARM_WORK_MS;
    try {
      while (now() < stopAt && (await this.#exclusively(() => this.#replaySome())));
      await this.check();
    } catch (error) {
      logFailure(this.#services, "journal.replay_failed", error);
      this.#health.replayTried({ isFailing: this.#isReplaying });
      this.#setAlarm(now() + ALARM_RETRY_MS);
    }
  }

  /** False if there is nothing to replay. */
  async #replaySome(): Promise<boolean> {
    const head = await this.#chain.headToReplayFrom();
    if (!head) return false;
    this.#isReplaying = true;
    await this.#replay.step(head);
    this.#health.replayTried({ isFailing: false });
    return true;
  }

  #exclusively<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#lock.then(work);
    this.#lock = result.catch(() => undefined);
    return result;
  }

  #noteClosed({ because }: Closed): Closure {
    this.#isReplaying = because === "replaying";
    if (this.#isReplaying) this.#setAlarm(this.#services.now());
    return because;
  }

  async #commitWaiting(): Promise<void> {
    // An import has a batch to itself, so that it fails alone.
    await this.#commitInTurn(takeGroup(this.#decisions, MAX_GROUP));
    await this.#commitInTurn(takeGroup(this.#imports, 1));
  }

  async #commitInTurn(group: readonly Waiter[]): Promise<void> {
    if (group.length === 0) return;
    try {
      await this.#chain.open();
      await this.#commitGroup(group);
    } catch (error) {
      // Those that already have their verdict keep it.
      for (const { resolve, reject } of group) {
        if (error instanceof Closed) resolve({ outcome: "closed", because: error.because });
        else reject(error);
      }
      if (error instanceof Closed) this.#noteClosed(error);
      else this.#noteFailure(group, error);
    }
  }

  /** An import that keeps failing shows on its own job, and is no fault of the whole gateway. */
  #noteFailure(group: readonly Waiter[], error: unknown): void {
    logFailure(this.#services, "journal.commit_failed", error);
    if (group.some(({ proposal }) => !proposal.isBackground)) this.#health.commitFailed(this.#services.now());
  }

  #knownVerdict({ turn, claim }: Proposal): Verdict | null {
    if (turn !== undefined && this.#usedTurns.has(turn)) return { outcome: "lost_race" };
    const attempt = claim ? this.#log.lastAttempt(claim.refundId) : 0;
    return claim && attempt >= claim.attempt ? { outcome: "already_sent", attempt } : null;
  }

  /** A group that the ledger refuses is halved until the proposal at fault stands alone. */
  async #commitGroup(waiting: readonly Waiter[]): Promise<void> {
    const group = waiting.filter(({ proposal, resolve }) => {
      const verdict = this.#knownVerdict(proposal);
      if (verdict) resolve(verdict);
      return verdict === null;
    });
    const [first] = group;
    if (!first) return;

    const rejection = await this.#chain.commit(
      group.map(({ proposal }) => proposal),
      group.flatMap(({ statements }) => statements),
    );
    if (!rejection) {
      this.#health.committed();
      for (const waiter of group) this.#acknowledge(waiter);
    } else if (group.length > 1) {
      const half = Math.floor(group.length / 2);
      await this.#commitGroup(group.slice(0, half));
      await this.#commitGroup(group.slice(half));
    } else if (rejection.isRace) {
      first.resolve({ outcome: "lost_race" });
    } else {
      this.#noteFailure(group, rejection.error);
      first.reject(rejection.error);
    }
  }

  #acknowledge({ proposal, resolve }: Waiter): void {
    if (this.#usedTurns.size >= REMEMBERED_TURNS) this.#usedTurns.clear();
    if (proposal.turn !== undefined) this.#usedTurns.add(proposal.turn);
    resolve({ outcome: "committed" });
  }
}
