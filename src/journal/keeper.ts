/** Commits what is waiting, one batch at a time. The Durable Object is a shell around this. */
import { SECOND_MS } from "../core/calendar.ts";
import { statementsOf } from "../ledger/entries.ts";
import type { Closure } from "../ledger/head.ts";
import type { Query } from "../ledger/ledger.ts";
import type { Claim, JournalObject, Proposal, Verdict } from "../protocol/journal.ts";
import { logFailure } from "../services.ts";
import { Chain, Closed, type Surroundings } from "./chain.ts";
import { type KeyValues, Log } from "./log.ts";

/** With one import beside them, this many stay well under the 2 MB that a stored value may have. */
const MAX_GROUP = 50;
const REMEMBERED_TURNS = 1000;
const ALARM_WORK_MS = 20 * SECOND_MS;
const ALARM_RETRY_MS = 5 * SECOND_MS;

interface Waiter extends Omit<PromiseWithResolvers<Verdict>, "promise"> {
  proposal: Proposal;
  statements: Query[];
}

export class JournalKeeper implements JournalObject {
  readonly #services: Surroundings;
  readonly #setAlarm: (at: number) => void;
  readonly #log: Log;
  readonly #chain: Chain;
  readonly #decisions: Waiter[] = [];
  readonly #imports: Waiter[] = [];
  /** Lets the losers of a race be answered without a trip to the ledger. */
  readonly #usedTurns = new Set<string>();
  /** Awaiting D1 lets other calls into the object, so work queues behind this promise. */
  #lock: Promise<unknown> = Promise.resolve();
  #isReplaying = false;

  constructor(services: Surroundings, storage: KeyValues, setAlarm: (at: number) => void) {
    this.#services = services;
    this.#setAlarm = setAlarm;
    this.#log = new Log(storage);
    this.#chain = new Chain(services, this.#log);
  }

  async commit(proposal: Proposal): Promise<Verdict> {
    if (this.#isReplaying) return { outcome: "closed", because: "replaying" };
    const { promise, resolve, reject } = Promise.withResolvers<Verdict>();
    const line = proposal.isImport ? this.#imports : this.#decisions;
    line.push({ proposal, statements: statementsOf(proposal), resolve, reject });
    void this.#exclusively(() => this.#commitWaiting());
    return promise;
  }

  check(): Promise<Closure | null> {
    return this.#exclusively(async () => {
      try {
        await this.#chain.inspect();
        await this.#chain.open();
        this.#isReplaying = false;
        this.#log.prune(this.#services.now());
        return null;
      } catch (error) {
        if (!(error instanceof Closed)) throw error;
        return this.#noteClosed(error);
      }
    });
  }

  async position(): Promise<number> {
    return this.#log.confirmed.number;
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
      while (now() < stopAt && (await this.#exclusively(() => this.#chain.replaySome())));
      await this.check();
    } catch (error) {
      logFailure(this.#services, "journal.replay_failed", error);
      this.#setAlarm(now() + ALARM_RETRY_MS);
    }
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
    const group = [...this.#decisions.splice(0, MAX_GROUP), ...this.#imports.splice(0, 1)];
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
    }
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
      for (const waiter of group) this.#acknowledge(waiter);
    } else if (group.length > 1) {
      const half = Math.floor(group.length / 2);
      await this.#commitGroup(group.slice(0, half));
      await this.#commitGroup(group.slice(half));
    } else if (rejection.isRace) {
      first.resolve({ outcome: "lost_race" });
    } else {
      first.reject(rejection.error);
    }
  }

  #acknowledge({ proposal, resolve }: Waiter): void {
    if (this.#usedTurns.size >= REMEMBERED_TURNS) this.#usedTurns.clear();
    if (proposal.turn !== undefined) this.#usedTurns.add(proposal.turn);
    resolve({ outcome: "committed" });
  }
}
