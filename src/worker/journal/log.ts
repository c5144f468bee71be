/** The journal's own storage, which a restore of the ledger cannot reach: a chain of batches, and every claim. */

import { DAY_MS } from "../../core/time/calendar.ts";
import type { Erasure } from "../../features/privacy/queries/erasure.ts";
import type { Mark } from "../../platform/database/head.ts";
import type { Entry } from "../../platform/journal/entry.ts";
import type { Claim, Proposal } from "../../platform/journal/protocol.ts";
import { BatchStore } from "./batch-store.ts";
import { ENTRY_FORMAT, withCurrentNames } from "./entries.ts";
import { afterErasure, erasuresIn, paymentsExposedBy } from "./personal.ts";

/** D1 can be restored to 30 days back. */
const KEEP_MS = 35 * DAY_MS;
/** More than can be written in the minute between two prunings. */
const MAX_PRUNED = 10_000;

/** A Durable Object's synchronous storage. */
export interface KeyValues {
  get<Value>(key: string): Value | undefined;
  put(key: string, value: unknown): void;
  delete(key: string): unknown;
  /** If `work` throws, none of its writes is kept. */
  transaction(work: () => void): void;
  bytes(): number;
}

/** Of a write in its batch. */
export interface Position {
  entry: number;
  write: number;
}

export interface SetAsideWrite extends Position {
  /** When a replay first found that it does not fit. */
  foundAt: number;
}

export interface Batch extends Mark {
  previousId: string;
  at: number;
  format: number;
  /** JSON. */
  entries: string;
  claims: Claim[];
  /** The payments about which it was written with something personal. */
  exposes?: string[];
  erasures?: Erasure[];
  /** It tells staff of the latest restore. */
  reportsRestore?: boolean;
  /** The id of an empty batch that was sent in its place. At most one of the two can commit. */
  fenceId?: string;
  /** What a replay found not to fit the restored ledger. */
  setAside?: SetAsideWrite[];
}

interface State {
  /** The last batch that is known to have reached the ledger. At most one more is stored. */
  confirmed: Mark;
  /** Where the ledger stood when it was adopted. No earlier head can be replayed from. */
  base: number;
  oldest: number;
  /** When the first lost batch was written, from the discovery of a restore until staff have been told. */
  lostSince?: number;
}

/** Holds the numbers of the batches that expose this payment. */
const exposureKey = (paymentId: string): string => `about:${paymentId}`;
const claimKey = (refundId: string): string => `sent:${refundId}`;

export function entriesOf({ format, entries }: Batch): Entry[] {
  if (format !== ENTRY_FORMAT)
    throw new Error(`The journal holds entries of format ${format}, which this code cannot read`);
  return (JSON.parse(entries) as Entry[]).map(withCurrentNames);
}

export class Log {
  readonly #storage: KeyValues;
  readonly #batches: BatchStore;

  constructor(storage: KeyValues) {
    this.#storage = storage;
    this.#batches = new BatchStore(storage);
  }

  transaction(work: () => void): void {
    this.#storage.transaction(work);
  }

  get hasBegun(): boolean {
    return this.#storage.get("state") !== undefined;
  }

  get #state(): State {
    return this.#storage.get<State>("state") ?? { confirmed: { number: 0, id: "" }, base: 0, oldest: 0 };
  }

  #update(changes: Partial<State>): void {
    this.#storage.put("state", { ...this.#state, ...changes });
  }

  get confirmed(): Mark {
    return this.#state.confirmed;
  }

  get lostSince(): number | undefined {
    return this.#state.lostSince;
  }

  /** A report that is still pending was written before this restore, so staff are owed another. */
  noteLoss(since: number): void {
    const { pending, lostSince = Number.POSITIVE_INFINITY } = this;
    if (pending?.reportsRestore) this.#batches.put({ ...pending, reportsRestore: undefined });
    if (since < lostSince) this.#update({ lostSince: since });
  }

  begin({ number, id }: Mark): void {
    // It will never be confirmed, so no erasure would find it.
    if (this.pending) this.drop(this.pending);
    const oldest = this.hasBegun ? this.#state.oldest : number + 1;
    this.#update({ confirmed: { number, id }, base: number, oldest, lostSince: undefined });
  }

  /** Undefined if that head is not on this chain. */
  after({ number, id }: Mark): Batch | undefined {
    const next = number >= this.#state.base ? this.#batches.get(number + 1) : undefined;
    return next?.previousId === id ? next : undefined;
  }

  *confirmedAfter(mark: Mark): Generator<Batch> {
    const last = this.confirmed.number;
    for (let next = this.after(mark); next && next.number <= last; next = this.after(next)) yield next;
  }

  setAside(batch: Batch, positions: Position[], foundAt: number): void {
    const found = positions.map((position) => ({ ...position, foundAt }));
    if (found.length > 0) this.#batches.put({ ...batch, setAside: [...(batch.setAside ?? []), ...found] });
  }

  /** Stored, and perhaps committed. */
  get pending(): Batch | undefined {
    return this.after(this.confirmed);
  }

  append(proposals: readonly Proposal[], at: number): Batch {
    const previous = this.confirmed;
    const batch: Batch = {
      number: previous.number + 1,
      id: crypto.randomUUID(),
      previousId: previous.id,
      at,
      format: ENTRY_FORMAT,
      entries: JSON.stringify(proposals.map(({ guards, writes }): Entry => ({ guards, writes }))),
      claims: proposals.flatMap(({ claim }) => claim ?? []),
      exposes: [...new Set(proposals.flatMap(paymentsExposedBy))],
      erasures: proposals.flatMap(erasuresIn),
      reportsRestore: proposals.some(({ writes }) => writes.some(([name]) => name === "logRestore")) || undefined,
    };
    this.#batches.put(batch);
    return batch;
  }

  /** Names an empty batch that may take the pending one's place. */
  fence(): Mark {
    const { pending } = this;
    if (!pending) throw new Error("No batch is pending");
    const fenceId = pending.fenceId ?? crypto.randomUUID();
    if (!pending.fenceId) this.#batches.put({ ...pending, fenceId });
    return { number: pending.number, id: fenceId };
  }

  /** Takes the id of a head that the ledger has reached. */
  confirmIfPending(id: string): void {
    const { pending } = this;
    if (pending?.id === id) this.transaction(() => this.#confirm(pending));
    if (pending?.fenceId !== id) return;
    const { number, previousId, at, format } = pending;
    const empty: Batch = { number, id, previousId, at, format, entries: "[]", claims: [] };
    this.transaction(() => {
      this.#batches.put(empty);
      this.#confirm(empty);
    });
  }

  #confirm({ number, id, claims, exposes = [], erasures = [], reportsRestore }: Batch): void {
    this.#update({ confirmed: { number, id }, ...(reportsRestore && { lostSince: undefined }) });
    this.rememberClaims(claims);
    for (const paymentId of exposes) this.#setExposures(paymentId, [...this.#exposures(paymentId), number]);
    for (const erasure of erasures) this.#erase(erasure);
  }

  #exposures(paymentId: string): number[] {
    return this.#storage.get<number[]>(exposureKey(paymentId)) ?? [];
  }

  #setExposures(paymentId: string, numbers: number[]): void {
    if (numbers.length > 0) this.#storage.put(exposureKey(paymentId), numbers);
    else this.#storage.delete(exposureKey(paymentId));
  }

  #erase(erasure: Erasure): void {
    for (const number of new Set(erasure.ids.flatMap((id) => this.#exposures(id)))) {
      const batch = this.#batches.get(number);
      if (!batch) continue;
      const entries = JSON.stringify(entriesOf(batch).map((entry) => afterErasure(entry, erasure)));
      this.#batches.put({ ...batch, entries });
    }
    for (const id of erasure.ids) this.#setExposures(id, []);
  }

  drop({ number }: Batch): void {
    this.#batches.remove([number]);
  }

  lastAttempt(refundId: string): number {
    return this.#storage.get<number>(claimKey(refundId)) ?? 0;
  }

  rememberClaims(claims: readonly Claim[]): void {
    for (const { refundId, attempt } of claims) {
      if (attempt > this.lastAttempt(refundId)) this.#storage.put(claimKey(refundId), attempt);
    }
  }

  prune(now: number): void {
    const { oldest, confirmed } = this.#state;
    const expired: number[] = [];
    for (let number = oldest; number <= confirmed.number && number < oldest + MAX_PRUNED; number++) {
      const batch = this.#batches.get(number);
      if (batch && batch.at > now - KEEP_MS) break;
      for (const id of batch?.exposes ?? []) {
        const later = this.#exposures(id).filter((each) => each > number);
        this.#setExposures(id, later);
      }
      expired.push(number);
    }
    this.#batches.remove(expired);
    if (expired.length > 0) this.#update({ oldest: oldest + expired.length });
  }
}
