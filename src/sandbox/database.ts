import type { Miniflare } from "miniflare";
import type { Order } from "./control-worker.ts";

export type Database = Awaited<ReturnType<Miniflare["getD1Database"]>>;
export type Control = (order: Order) => Promise<unknown>;

interface Result {
  results: Record<string, unknown>[];
}

class Statement {
  readonly #control: Control;
  readonly sql: string;
  readonly params: unknown[];

  constructor(control: Control, sql: string, params: unknown[] = []) {
    this.#control = control;
    this.sql = sql;
    this.params = params;
  }

  bind(...params: unknown[]): Statement {
    return new Statement(this.#control, this.sql, params);
  }

  async all(): Promise<Result> {
    const [result] = (await this.#control({ do: "batch", statements: [this] })) as [Result];
    return result;
  }

  run(): Promise<Result> {
    return this.all();
  }

  async first(column?: string): Promise<unknown> {
    const [row] = (await this.all()).results;
    return (column === undefined ? row : row?.[column]) ?? null;
  }

  raw(): Promise<unknown> {
    return this.#control({ do: "raw", statement: this });
  }
}

/** The Worker's D1 database as Node sees it. It has no sessions, and binds only what JSON can carry. */
export function databaseBehind(control: Control): Database {
  return {
    prepare: (sql: string) => new Statement(control, sql),
    batch: (statements: Statement[]) => control({ do: "batch", statements }),
    exec: (sql: string) => control({ do: "exec", sql }),
  } as unknown as Database;
}
