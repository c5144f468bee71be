import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";

const MIGRATIONS = join(import.meta.dirname, "../../migrations");

/** D1's interface on Node's SQLite, with the real migrations: the same SQL, hundreds of times faster. */
export class SqliteDatabase {
  #database = new DatabaseSync(":memory:");
  #statements = new Map();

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
    if (!this.#statements.has(sql)) this.#statements.set(sql, this.#database.prepare(sql));
    return this.#statements.get(sql).all(...values);
  }

  prepare(sql: string) {
    return { bind: (...values) => ({ sql, values }) };
  }

  transact(statements) {
    this.all("begin");
    try {
      const results = statements.map(({ sql, values }) => ({ results: this.all(sql, ...values) }));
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
