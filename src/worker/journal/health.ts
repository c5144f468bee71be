/** What the journal remembers of its own troubles and of the sweeper, for `/health`. */
import { MINUTE_MS } from "../../core/time/calendar.ts";
import type { JournalFault } from "../../platform/journal/protocol.ts";
import type { KeyValues } from "./log.ts";

/** One or two are a bad write or a passing error. */
const FAILURES_IN_A_ROW = 3;
/** With no write to show that the trouble is over, it is forgotten after this. */
const FAILURES_COUNT_FOR_MS = 10 * MINUTE_MS;
const SWEEP_OVERDUE_MS = 5 * MINUTE_MS;
/** Cloudflare can take 15 minutes to start a new cron. */
const FIRST_SWEEP_OVERDUE_MS = 20 * MINUTE_MS;

interface State {
  failedCommits: number;
  lastFailedAt: number;
  isReplayFailing: boolean;
  sweepDueBy?: number;
}

export class Health {
  readonly #storage: KeyValues;
  /** The truth while the object lives, since its storage may be what is failing. */
  #cached: State | undefined;

  constructor(storage: KeyValues) {
    this.#storage = storage;
  }

  get #state(): State {
    this.#cached ??= this.#storage.get<State>("health");
    return this.#cached ?? { failedCommits: 0, lastFailedAt: 0, isReplayFailing: false };
  }

  #update(changesTo: (state: State) => Partial<State> | false): void {
    try {
      const changes = changesTo(this.#state);
      if (!changes) return;
      this.#cached = { ...this.#state, ...changes };
      this.#storage.put("health", this.#cached);
    } catch {
      // Failing to keep a note must not change the answer to a commit.
    }
  }

  committed(): void {
    this.#update(({ failedCommits }) => failedCommits > 0 && { failedCommits: 0 });
  }

  commitFailed(now: number): void {
    this.#update(({ failedCommits }) => ({ failedCommits: failedCommits + 1, lastFailedAt: now }));
  }

  replayTried({ isFailing }: { isFailing: boolean }): void {
    this.#update(({ isReplayFailing }) => isReplayFailing !== isFailing && { isReplayFailing: isFailing });
  }

  swept(now: number): void {
    this.#update(() => ({ sweepDueBy: now + SWEEP_OVERDUE_MS }));
  }

  fault(now: number): JournalFault | null {
    this.#update(({ sweepDueBy }) => sweepDueBy === undefined && { sweepDueBy: now + FIRST_SWEEP_OVERDUE_MS });
    const { failedCommits, lastFailedAt, isReplayFailing, sweepDueBy = now } = this.#state;
    if (isReplayFailing) return "replay_stalled";
    if (failedCommits >= FAILURES_IN_A_ROW && now < lastFailedAt + FAILURES_COUNT_FOR_MS) return "commits_failing";
    return now > sweepDueBy ? "sweep_overdue" : null;
  }
}
