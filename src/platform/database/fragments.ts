/** SQL that Drizzle has no builder for. */
import { type Column, getTableColumns, type SQL, sql, type Table } from "drizzle-orm";
import type { SQLiteTable } from "drizzle-orm/sqlite-core";
import { orm } from "./ledger.ts";

export function pick<Source extends object, Key extends keyof Source>(
  source: Source,
  keys: readonly Key[],
): Pick<Source, Key> {
  return Object.fromEntries(keys.map((key) => [key, source[key]])) as Pick<Source, Key>;
}

/** An INSERT ... SELECT that names its columns. `source` is all that follows them. */
export function insertFrom<Target extends SQLiteTable>(
  table: Target,
  values: Record<keyof Target["$inferSelect"], unknown>,
  source: SQL,
) {
  const names = Object.keys(getTableColumns(table)) as (keyof typeof values)[];
  const columns = names.map((name) => sql`${values[name]}`);
  return orm.insert(table).select(sql`select ${sql.join(columns, sql`, `)} ${source}`);
}

/** Inserts a JSON list of rows, so that one statement stores a whole page. */
export function insertRows<Target extends SQLiteTable>(table: Target, rows: SQL) {
  const values = Object.keys(getTableColumns(table)).map((name) => [name, sql.raw(`value ->> '${name}'`)]);
  return insertFrom(table, Object.fromEntries(values), sql`from json_each(${rows}) where true`);
}

/** D1 binds at most 100 values, so a list travels as one JSON text. */
export function inList(column: Column, values: readonly string[] | SQL): SQL {
  return sql`${column} in (select value from json_each(${Array.isArray(values) ? JSON.stringify(values) : values}))`;
}

/** SQLite has no statistics here, and would take a range of time for narrower than an equal amount or status. */
export function through(table: Table, index: string): SQL {
  return sql`${table} indexed by ${sql.identifier(index)}`;
}

/** Where it sees no join, Drizzle drops the tables from the names in an outermost expression. */
export function subquery<Value>(expression: SQL): SQL<Value> {
  return sql`${expression}`;
}
