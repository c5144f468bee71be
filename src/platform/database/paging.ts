/** Newest-first lists that stay stable while rows arrive, assembled from queries that each follow one index. */
import { and, type Column, type SQL, sql } from "drizzle-orm";

export interface Position {
  at: number;
  id: string;
}

export interface Window {
  from?: number;
  /** Exclusive. */
  to?: number;
  after?: Position;
  limit: number;
}

export interface Page<Row> {
  rows: Row[];
  next: Position | null;
}

export function inWindow(
  at: Column | SQL,
  id: Column | SQL,
  { from, to, after }: Omit<Window, "limit">,
): SQL | undefined {
  return and(
    from === undefined ? undefined : sql`${at} >= ${from}`,
    // With one upper bound only, the index is entered at the right place.
    after ? sql`(${at}, ${id}) < (${after.at}, ${after.id})` : undefined,
    to === undefined || (after && after.at < to) ? undefined : sql`${at} < ${to}`,
  );
}

/** Each row once. */
export function newestFirst<Row>(rows: readonly Row[], positionOf: (row: Row) => Position): Row[] {
  return [...new Map(rows.map((row) => [positionOf(row).id, row])).values()].sort((left, right) => {
    const [a, b] = [positionOf(left), positionOf(right)];
    return b.at - a.at || (a.id < b.id ? 1 : -1);
  });
}

/** Merges lists that each hold up to `limit + 1` rows. */
export function mergePages<Row>(lists: readonly Row[][], limit: number, positionOf: (row: Row) => Position): Page<Row> {
  const unique = newestFirst(lists.flat(), positionOf);
  const rows = unique.slice(0, limit);
  const last = rows.at(-1);
  return { rows, next: unique.length > limit && last ? positionOf(last) : null };
}

/** The rows that one variant of a query found. */
export interface Found<Row> {
  rows: Row[];
  isLoose: boolean;
}

/** Loose variants count only if no other found anything. */
export function onlyLooseMatch(results: readonly Found<unknown>[]): boolean {
  const matched = results.filter(({ rows }) => rows.length > 0);
  return matched.length > 0 && matched.every(({ isLoose }) => isLoose);
}

export function listsOf<Row>(results: readonly Found<Row>[], isLoose = onlyLooseMatch(results)): Row[][] {
  return results.filter((result) => result.isLoose === isLoose).map(({ rows }) => rows);
}
