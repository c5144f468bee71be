import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { D1Limits } from "./d1-limits.ts";

const MIGRATIONS = join(import.meta.dirname, "../../migrations");

/** SQLite plans a statement again each time that a bare `limit ?` is bound. A test of plans gets its text unchanged. */
const plannedOnce = (sql: string) => (/^explain/i.test(sql) ? sql : sql.replaceAll(" limit ?", " limit +?"));

/** D1's interface on Node's SQLite, with the real migrations: the same SQL, hundreds of times faster. */
export class SqliteDatabase {
  #database = new DatabaseSync(":memory:");
  #statements = new Map();
  readonly limits = new D1Limits();
  /** The size is measured only when it is read, which is seldom. */
  #meta = Object.defineProperty({}, "size_after", { get: () => this.#realSize() + this.limits.extraBytes });

  /** `rowsAfter` holds SQL by a migration's name. It runs after that one, so the later ones find those rows. */
  constructor(rowsAfter: Record<string, string> = {}) {
    this.#database.exec("pragma temp_store = memory");
    for (const name of readdirSync(MIGRATIONS)
      .filter((file) => file.endsWith(".sql"))
      .sort()) {
      this.#database.exec(readFileSync(join(MIGRATIONS, name), "utf8"));
      this.#database.exec(rowsAfter[name] ?? "");
    }
  }

  all(sql: string, ...values) {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#database.prepare(plannedOnce(sql));
      this.#statements.set(sql, statement);
    }
    return statement.all(...values);
  }

  prepare(sql: string) {
    return { bind: (...values) => ({ sql, values }) };
  }

  #realSize(): number {
    const pragma = (name: string) => this.all(`pragma ${name}`)[0][name];
    return (pragma("page_count") - pragma("freelist_count")) * pragma("page_size");
  }

  transact(statements) {
    this.limits.check(statements, () => this.#realSize());
    this.all("begin");
    try {
      const results = statements.map(({ sql, values }) => ({ results: this.all(sql, ...values), meta: this.#meta }));
      this.all("commit");
      return results;
    } catch (error) {
      this.all("rollback");
      throw error;
    }
  }

  async batch(statements) {
    return this.transact(statements);
  }
}
