/** Where batches lie, by number. Deleting a row is billed like writing one, so small batches share a row. */

import type { Batch, KeyValues } from "./log.ts";

const BATCHES_PER_PAGE = 8;
/** Each batch that joins a page writes all of it again, so a longer one has a row to itself. */
const MAX_SHARED_LENGTH = 8000;

const pageKey = (number: number): string => `batches:${Math.floor(number / BATCHES_PER_PAGE)}`;
const ownKey = (number: number): string => `batch:${number}`;

export class BatchStore {
  readonly #storage: KeyValues;

  constructor(storage: KeyValues) {
    this.#storage = storage;
  }

  get(number: number): Batch | undefined {
    return this.#page(pageKey(number)).find((batch) => batch.number === number) ?? this.#storage.get(ownKey(number));
  }

  /** A batch that is stored again stays where it was, so no earlier text of it is left behind. */
  put(batch: Batch): void {
    const key = pageKey(batch.number);
    const page = this.#page(key);
    const index = page.findIndex(({ number }) => number === batch.number);
    if (index !== -1) this.#storage.put(key, page.with(index, batch));
    else if (batch.entries.length > MAX_SHARED_LENGTH || this.#hasOwnRow(batch.number))
      this.#storage.put(ownKey(batch.number), batch);
    else this.#storage.put(key, [...page, batch]);
  }

  remove(numbers: readonly number[]): void {
    for (const [key, leaving] of Map.groupBy(numbers, pageKey)) {
      const page = this.#page(key);
      for (const number of leaving) {
        if (!page.some((batch) => batch.number === number)) this.#storage.delete(ownKey(number));
      }
      const staying = page.filter(({ number }) => !leaving.includes(number));
      if (staying.length === page.length) continue;
      if (staying.length > 0) this.#storage.put(key, staying);
      else this.#storage.delete(key);
    }
  }

  #page(key: string): Batch[] {
    return this.#storage.get<Batch[]>(key) ?? [];
  }

  #hasOwnRow(number: number): boolean {
    return this.#storage.get(ownKey(number)) !== undefined;
  }
}
