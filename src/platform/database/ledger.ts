/**
 * Queries are values: Drizzle builds them and reads their results, and a Ledger runs one or several in one round trip.
 * Drizzle's own `batch` cannot fill placeholders, and building every query afresh adds half to a refund's CPU time.
 */

import { fillPlaceholders, type SQL, sql } from "drizzle-orm";
import { type AnyD1Database, drizzle } from "drizzle-orm/d1";

export const CASING = { casing: "snake_case" } as const;

/** It has no binding, because queries outlive requests. Never await its builders: give them to `query` or `prepared`. */
export const orm = drizzle({ prepare: () => null } as unknown as AnyD1Database, CASING);

/** The part of D1's binding that is used. */
export interface Database {
  prepare(sql: string): { bind(...values: unknown[]): unknown };
  batch(statements: never[]): Promise<Answer[]>;
}

type Answer = { results: unknown[]; meta: { size_after: number } };

export interface Query<Result = unknown> {
  sql: string;
  params: unknown[];
  read(answer: Answer): Result;
}

type Builder<Result> = PromiseLike<Result> & {
  prepare(): { getQuery(): { sql: string; params: unknown[] }; mapResult(answer: Answer, isFromBatch: true): unknown };
};

export function query<Result>(builder: Builder<Result>): Query<Result> {
  const statement = builder.prepare();
  const { sql, params } = statement.getQuery();
  return { sql, params, read: (answer) => statement.mapResult(answer, true) as Result };
}

/** A placeholder for each value. */
export type Slots<Values> = Record<keyof Values, SQL>;

/** Like `query`, but built only once for each set of names that it is called with. */
export function prepared<Values extends object, Result>(
  build: (slots: Slots<Values>) => Builder<Result>,
): (values: Values) => Query<Result> {
  const templates = new Map<string, Query<Result>>();
  return (values) => {
    const names = Object.keys(values);
    const key = names.join();
    const template = templates.get(key) ?? query(build(slotsFor(names) as Slots<Values>));
    templates.set(key, template);
    const params = fillPlaceholders(template.params, values as Record<string, unknown>);
    return { ...template, params: params.map(toSqlValue) };
  };
}

/** Without the plus, SQLite plans the statement again for every value, in case a partial index now fits. */
function slotsFor(names: string[]): Record<string, SQL> {
  return Object.fromEntries(names.map((name) => [name, sql`+${sql.placeholder(name)}`]));
}

/** A slot belongs to no column, so Drizzle does not encode its value. */
function toSqlValue(value: unknown): unknown {
  if (typeof value === "boolean") return Number(value);
  return typeof value === "object" && value !== null ? JSON.stringify(value) : value;
}

export function mapQuery<From, To>(source: Query<From>, transform: (result: From) => To): Query<To> {
  return { ...source, read: (answer) => transform(source.read(answer)) };
}

export function first<Row>(source: Query<Row[]>): Query<Row | null> {
  return mapQuery(source, (rows) => rows[0] ?? null);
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
    const answers = statements.length === 0 ? [] : await this.#database.batch(statements as never[]);
    return queries.map((each, index) => each.read(answers[index] as Answer)) as Results<Queries>;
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
