/**
 * Background work is a row with a `dueAt`, which is null when nothing is left to do. The sweeper lists the rows that are
 * due and sends a wake-up message for each. The consumer takes a lease by moving `dueAt` ahead, so a second message
 * finds nothing to do. It then writes the next `dueAt` with its outcome. If it dies, the row is due again when the lease
 * ends, so the work must be safe to do twice.
 */
import { and, isNotNull, lte, type SQL, sql } from "drizzle-orm";
import type { SQLiteColumn, SQLiteTable, SQLiteUpdateSetSource } from "drizzle-orm/sqlite-core";
import { first, orm, prepared, type Query, type Slots } from "./ledger.ts";

type WorkTable = SQLiteTable & { dueAt: SQLiteColumn };

/** Says "is not null" so that SQLite uses a partial index on `dueAt`. */
export function isDue(table: WorkTable, now: number | SQL): SQL | undefined {
  return and(isNotNull(table.dueAt), lte(table.dueAt, now));
}

interface LeaseTerms<Table extends WorkTable, Key> {
  /** Longer than the work can take. */
  leaseMs: number;
  /** Picks one row, and may add conditions on running it. */
  where(key: Slots<Key>): SQL | undefined;
  /** Written with the lease, so that it holds even if the consumer dies: a count of tries, for example. */
  set?: SQLiteUpdateSetSource<Table>;
}

/** Makes the query that takes a lease. It gives the row as leased, or null if the row is not due. */
export function leaseOn<Table extends WorkTable, Key extends object>(
  table: Table,
  { leaseMs, where, set }: LeaseTerms<Table, Key>,
): (key: Key, now: number) => Query<Table["$inferSelect"] | null> {
  const update = prepared((slots: Slots<Key & { now: number }>) =>
    orm
      .update<WorkTable>(table)
      .set({ ...set, dueAt: sql`${slots.now} + ${leaseMs}` })
      .where(and(where(slots), isDue(table, slots.now)))
      .returning(),
  );
  return (key, now) => first(update({ ...key, now })) as Query<Table["$inferSelect"] | null>;
}
