export type Position = { id: string; created: number; order: number };
/** `from` and `to` are inclusive, in seconds. */
export type PageQuery = { from: number; to: number; limit: number; after?: Position; before?: Position };

const oldestFirst = (a: Position, b: Position): number => a.created - b.created || a.order - b.order;

/** Ids in order of creation, paged by binary search. */
export class Timeline {
  readonly #positions: Position[] = [];
  #sorted = true;

  add(position: Position): void {
    const last = this.#positions.at(-1);
    // Sorting waits for the next read, so that loading many backdated payments stays linear.
    if (last && last.created > position.created) this.#sorted = false;
    this.#positions.push(position);
  }

  ids(): string[] {
    return this.#positions.map((position) => position.id);
  }

  filter(isKept: (id: string) => boolean): Timeline {
    const kept = new Timeline();
    for (const position of this.#positions) if (isKept(position.id)) kept.add(position);
    return kept;
  }

  /** The matches nearest to the cursor: one more than the limit, to show whether another page follows. */
  candidates({ from, to, limit, after, before }: PageQuery): Position[] {
    if (!this.#sorted) this.#positions.sort(oldestFirst);
    this.#sorted = true;
    const start = this.#firstWhere((it) => it.created >= from && (!before || oldestFirst(it, before) > 0));
    const end = this.#firstWhere((it) => it.created > to || (!!after && oldestFirst(it, after) >= 0));
    if (before) return this.#positions.slice(start, Math.min(end, start + limit + 1));
    return this.#positions.slice(Math.max(start, end - limit - 1), end);
  }

  #firstWhere(reached: (position: Position) => boolean): number {
    let low = 0;
    let high = this.#positions.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (reached(this.#positions[middle] as Position)) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}

/** One page across several timelines, newest first. */
export function pageOf(timelines: (Timeline | undefined)[], query: PageQuery): { ids: string[]; hasMore: boolean } {
  const found = timelines.flatMap((timeline) => timeline?.candidates(query) ?? []).sort(oldestFirst);
  const page = query.before ? found.slice(0, query.limit) : found.slice(-query.limit);
  return { ids: page.reverse().map((position) => position.id), hasMore: found.length > query.limit };
}
