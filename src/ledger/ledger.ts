/**
 * Queries are values: Drizzle builds them, and the Ledger runs one or several in a single round trip.
 * That lets any caller put queries from several files into one batch, and lets hot ones be built only once.
 */

import { Column, fillPlaceholders, getTableColumns, is, type SQL, sql, type Table } from "drizzle-orm";
import { SQLiteSyncDialect, type SQLiteTable } from "drizzle-orm/sqlite-core";
import { drizzle } from "drizzle-orm/sqlite-proxy";

const refuseToRun = (): Promise<never> => Promise.reject(new Error("Run queries through a Ledger"));

const CASING = { casing: "snake_case" } as const;

export const orm = drizzle(refuseToRun, refuseToRun, CASING);
const dialect = new SQLiteSyncDialect(CASING);

export interface Query<Result = unknown> {
  sql: string;
  params: unknown[];
  read(rows: unknown[][]): Result;
}

type Builder<Result> = PromiseLike<Result> & {
  prepare(): {
    getQuery(): { sql: string; params: unknown[] };
    mapResult(response: unknown, isFromBatch?: boolean): unknown;
  };
};

export function query<Result>(builder: Builder<Result>): Query<Result> {
  const statement = builder.prepare();
  const { sql, params } = statement.getQuery();
  return { sql, params, read: (rows) => statement.mapResult({ rows }, true) as Result };
}

/** Builds a query once, at first use. `build` gets a placeholder for each value that it names. */
export function prepared<Values extends object, Result>(
  build: (slots: Record<keyof Values, SQL>) => Builder<Result>,
): (values: Values) => Query<Result> {
  // Without the plus, SQLite plans the statement again for every value, in case a partial index now fits.
  const slots = new Proxy({} as Record<keyof Values, SQL>, {
    get: (_, name) => sql`+${sql.placeholder(String(name))}`,
  });
  let template: Query<Result> | undefined;
  return (values) => {
    template ??= query(build(slots));
    return {
      ...template,
      params: fillPlaceholders(template.params, values as Record<string, unknown>).map(toSqlValue),
    };
  };
}
export type Slots<Values> = Record<keyof Values, SQL>;

function toSqlValue(value: unknown): unknown {
  if (typeof value === "boolean") return Number(value);
  return typeof value === "object" && value !== null ? JSON.stringify(value) : value;
}

export function mapQuery<From, To>(source: Query<From>, transform: (result: From) => To): Query<To> {
  return { ...source, read: (rows) => transform(source.read(rows)) };
}

export function first<Row>(source: Query<Row[]>): Query<Row | null> {
  return mapQuery(source, (rows) => rows[0] ?? null);
}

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

type Fields = Record<string, Column | SQL>;

function pack(fields: Fields): SQL {
  const packed = sql`json_array(${sql.join(Object.values(fields), sql`, `)})`;
  // Rendered once, or every search would walk dozens of columns again.
  return Object.values(fields).every((field) => is(field, Column)) ? sql.raw(dialect.sqlToQuery(packed).sql) : packed;
}

function unpacker<Row>(fields: Fields): (values: unknown[]) => Row {
  const entries = Object.entries(fields);
  return (values) => {
    const row: Record<string, unknown> = {};
    entries.forEach(([name, field], position) => {
      const value = values[position];
      row[name] = value !== null && "mapFromDriverValue" in field ? field.mapFromDriverValue(value) : value;
    });
    return row as Row;
  };
}

/** A whole row as one result column. D1 keys a batch's results by column name, so joined tables would collide. */
export function rowOf<Source extends Table>(table: Source): SQL<Source["$inferSelect"]> {
  const columns = getTableColumns(table);
  const unpack = unpacker<Source["$inferSelect"]>(columns);
  return sql`${pack(columns)}`.mapWith((text: string) => unpack(JSON.parse(text)));
}

/** The rows of a subquery as one result column. `source` is its `from` and `where`. */
export function rowsOf<Row>(fields: Fields, source: SQL): SQL<Row[]> {
  const unpack = unpacker<Row>(fields);
  return sql`(select json_group_array(${pack(fields)}) ${source})`.mapWith((text: string) =>
    (JSON.parse(text) as unknown[][]).map(unpack),
  );
}

export function allRowsOf<Source extends Table>(table: Source, where: SQL | undefined): SQL<Source["$inferSelect"][]> {
  return rowsOf(getTableColumns(table), sql`from ${table} where ${where}`);
}

/** SQLite or the binding refused the batch, so nothing in it was written. After any other error it may have been. */
export function wasRolledBack(error: unknown): boolean {
  return (
    isMissingFromSchema(error) ||
    (error instanceof Error && /SQLITE_|constraint failed|D1_TYPE_ERROR/.test(error.message))
  );
}

/** The database could not work just then. That says nothing of the batch, nor of an earlier try at it. */
export function isUnavailable(error: unknown): boolean {
  const codes = /SQLITE_(BUSY|LOCKED|NOMEM|IOERR|FULL|INTERRUPT|READONLY|CANTOPEN|CORRUPT)/;
  return error instanceof Error && codes.test(error.message);
}

export function isMissingFromSchema(error: unknown): boolean {
  return error instanceof Error && /no such (table|column)|has no column/.test(error.message);
}

/** The part of D1's binding that is used. */
export interface Database {
  prepare(sql: string): { bind(...values: unknown[]): unknown };
  batch(statements: never[]): Promise<{ results: unknown[] }[]>;
}

type Results<Queries extends readonly Query[]> = {
  -readonly [Index in keyof Queries]: ReturnType<Queries[Index]["read"]>;
};

type GroupResults<Groups extends readonly Query[][]> = { -readonly [Index in keyof Groups]: Results<Groups[Index]> };

export class Ledger {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** One round trip, and one transaction. */
  async batch<const Queries extends readonly Query[]>(queries: Queries): Promise<Results<Queries>> {
    const statements = queries.map((each) => this.#database.prepare(each.sql).bind(...each.params));
    const responses = statements.length === 0 ? [] : await this.#database.batch(statements as never[]);
    const rowsOfResponse = responses.map(({ results }) => results.map((row) => Object.values(row as object)));
    return queries.map((each, index) => each.read(rowsOfResponse[index] ?? [])) as Results<Queries>;
  }

  /** Like `batch`, for lists of queries whose lengths are not known. */
  async groups<const Groups extends readonly Query[][]>(groups: Groups): Promise<GroupResults<Groups>> {
    const results: unknown[] = await this.batch(groups.flat());
    return groups.map((group) => results.splice(0, group.length)) as GroupResults<Groups>;
  }

  async run<Result>(single: Query<Result>): Promise<Result> {
    const [result] = await this.batch([single]);
    return result;
  }
}
