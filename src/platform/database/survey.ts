/** A page of a list, and what its pager needs. Both run in one batch, and read a bounded number of rows. */
import { and, type Column, desc, type SQL, sql } from "drizzle-orm";
import type { SelectResultFields } from "drizzle-orm/query-builders/select.types";
import type { SelectedFields } from "drizzle-orm/sqlite-core";
import { subquery } from "./fragments.ts";
import { mapQuery, orm, type Query, query } from "./ledger.ts";
import { type Found, inWindow, newestFirst, type Position, type Window } from "./paging.ts";

export const MOST_COUNTED = 1000;

/** Rows that one index gives in the order of `at` and `id`. */
export interface Run {
  /** What follows `from`. */
  source: SQL;
  where: SQL | undefined;
  at: Column | SQL;
  id: Column | SQL;
}

/** One reading of a search. A loose one counts only if no other finds anything. */
export interface SearchRun extends Run {
  isLoose?: boolean;
  /** The same rows from an index alone, which is all that a count needs. */
  keysOnly?: Pick<Run, "source" | "where">;
}

export interface Survey {
  /** Of the whole list, up to one more than `MOST_COUNTED`. Runs can overlap, so a number would not do. */
  ids: string[];
  /** The cursor's row and those that lead up to it, up to one more than a page. */
  behind: Position[];
}

/** The run's newest rows in the window: one more than a page holds. */
export function pageOf<Fields extends SelectedFields>(
  fields: Fields,
  { source, where, at, id, isLoose = false }: SearchRun,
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

/** For a newest-first list. `window.limit` is the size of a page. */
export function survey(run: SearchRun, { from, to, after, limit }: Window): Query<Survey> {
  const { source, where, at, id } = { ...run, ...run.keysOnly };
  const rows = (...conditions: (SQL | undefined)[]): SQL =>
    sql`select ${at} as place_at, cast(${id} as text) as place_id from ${source}
      where ${and(where, ...conditions) ?? sql`true`}`;
  const ids = sql`(select json_group_array(place_id)
    from (${rows(inWindow(at, id, { from, to }))} order by ${at} desc, ${id} desc limit ${MOST_COUNTED + 1}))`;
  // With one lower bound only, the index is entered at the right place.
  const rest = { from: after && from !== undefined && from > after.at ? from : undefined, to };
  const behind = after
    ? sql`(select json_group_array(json_object('at', place_at, 'id', place_id))
        from (${rows(sql`(${at}, ${id}) >= (${after.at}, ${after.id})`, inWindow(at, id, rest))}
          order by ${at}, ${id} limit ${limit + 1}))`
    : sql`'[]'`;
  // A statement binds at most 100 values, so `where` may hold up to 40.
  const both = orm
    .select({ json: sql<string>`json`.as("json") })
    .from(sql`(select json_object('ids', json(${ids}), 'behind', json(${behind})) as json)`);
  return mapQuery(query(both), ([row]) => JSON.parse(row?.json ?? "") as Survey);
}

export interface Sifting {
  /** The time of the row that has `depth` newer ones before it, if the run is so long. */
  since: number | null;
  /** Those back to that time that passed, newest first, up to one more than `most`. */
  ids: string[];
}

/** Tries a condition that no index serves on the newest rows of a run. */
export function sift(
  { source, where, at, id }: Run,
  passes: SQL | undefined,
  { from, to }: Window,
  { depth, most }: { depth: number; most: number },
): Query<Sifting> {
  const newest = (column: Column | SQL, ...conditions: (SQL | undefined)[]): SQL =>
    sql`select ${column} as sifted from ${source} where ${and(where, ...conditions)} order by ${at} desc, ${id} desc`;
  const horizon = sql`select (${newest(at, inWindow(at, id, { from, to }))} limit 1 offset ${depth}) as since`;
  const isSince = sql`${at} >= coalesce(since, ${from ?? Number.MIN_SAFE_INTEGER})`;
  const ids = sql`(select json_group_array(sifted)
    from (${newest(id, isSince, inWindow(at, id, { to }), passes)} limit ${most + 1}))`;
  const both = orm
    .select({ json: subquery<string>(sql`json_object('since', since, 'ids', json(${ids}))`).as("json") })
    .from(sql`(${horizon})`);
  return mapQuery(query(both), ([row]) => JSON.parse(row?.json ?? "") as Sifting);
}

/** Of the runs that the page was drawn from. */
export function surveysOf(runs: readonly SearchRun[], surveys: readonly Survey[], isLoose: boolean): Survey[] {
  return surveys.filter((_, index) => Boolean(runs[index]?.isLoose) === isLoose);
}

export interface PageCounts {
  /** Above `MOST_COUNTED`, it means only that there are more. */
  count: number;
  /** The page before begins after this row, or at the top if null. */
  previous: Position | null;
}

export function pageCountsOf(surveys: readonly Survey[], limit: number): PageCounts {
  const behind = newestFirst(
    surveys.flatMap((each) => each.behind),
    (position) => position,
  );
  const { size } = new Set(surveys.flatMap(({ ids }) => ids));
  return { count: Math.min(size, MOST_COUNTED + 1), previous: behind.at(-limit - 1) ?? null };
}
