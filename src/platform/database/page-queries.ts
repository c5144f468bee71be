/** The queries behind a newest-first list: its page, its count, and where the previous page begins. */
import { and, type Column, desc, type SQL, sql } from "drizzle-orm";
import type { SelectResultFields } from "drizzle-orm/query-builders/select.types";
import type { SelectedFields } from "drizzle-orm/sqlite-core";
import { subquery } from "./fragments.ts";
import { mapQuery, orm, type Query, query } from "./ledger.ts";
import { type Found, inWindow, newestFirst, type Position, type Window } from "./paging.ts";

export const MOST_COUNTED = 1000;

/** Rows that one index gives in the order of `at` and `id`. */
export interface IndexRange {
  /** What follows `from`. */
  source: SQL;
  where: SQL | undefined;
  at: Column | SQL;
  id: Column | SQL;
  /** A loose match counts only if no other range finds anything. */
  isLoose?: boolean;
}

/** The range's newest rows in the window: one more than a page holds. */
export function pageOf<Fields extends SelectedFields>(
  fields: Fields,
  { source, where, at, id, isLoose = false }: IndexRange,
  window: Window,
): Query<Found<SelectResultFields<Fields>>> {
  const page = orm
    .select(fields as SelectedFields)
    .from(source)
    .where(and(where, inWindow(at, id, window)))
    .orderBy(desc(at), desc(id))
    .limit(window.limit + 1);
  return mapQuery(query(page), (rows) => ({ rows: rows as SelectResultFields<Fields>[], isLoose }));
}

const positionFields = ({ at, id }: IndexRange) => ({
  at: subquery<number>(sql`${at}`).as("position_at"),
  id: subquery<string>(sql`${id}`).as("position_id"),
});

/** Up to one more than `MOST_COUNTED`, whatever the cursor. Ranges can overlap, so their counts could not be added. */
export function rowsToCount(range: IndexRange, { from, to }: Window): Query<Found<Position>> {
  return pageOf(positionFields(range), range, { from, to, limit: MOST_COUNTED });
}

/** Shows whether the range has any row at all. */
export function firstPositionOf(range: IndexRange): Query<Found<Position>> {
  return pageOf(positionFields(range), range, { limit: 0 });
}

/** The cursor's row and the newer ones next to it: one more than a page holds. The first page needs no query. */
export function rowsBefore(range: IndexRange, { from, to, after, limit }: Window): Query<Found<Position>>[] {
  if (!after) return [];
  const { source, where, at, id, isLoose = false } = range;
  // With one lower bound only, the index is entered at the right place.
  const bounds = { from: from !== undefined && from > after.at ? from : undefined, to };
  const before = orm
    .select(positionFields(range))
    .from(source)
    .where(and(where, sql`(${at}, ${id}) >= (${after.at}, ${after.id})`, inWindow(at, id, bounds)))
    .orderBy(sql`${at}, ${id}`)
    .limit(limit + 1);
  return [mapQuery(query(before), (rows) => ({ rows, isLoose }))];
}

export interface PageCounts {
  /** Above `MOST_COUNTED`, it means only that there are more. */
  count: number;
  /** The page before begins after this row, or at the top if null. */
  previous: Position | null;
}

export function previousOf(before: Position[][], limit: number): Position | null {
  return newestFirst(before.flat(), (position) => position).at(-limit - 1) ?? null;
}

/** From the results of `rowsToCount` and `rowsBefore`. */
export function pageCountsOf(counted: Position[][], before: Position[][], limit: number): PageCounts {
  const { size } = new Set(counted.flat().map(({ id }) => id));
  return { count: Math.min(size, MOST_COUNTED + 1), previous: previousOf(before, limit) };
}
