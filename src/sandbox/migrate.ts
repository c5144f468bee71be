import type { Database } from "./database.ts";
import type { Migration } from "./project.ts";

// The same table as `wrangler d1 migrations apply` keeps.
const CREATE_MIGRATIONS_TABLE = `CREATE TABLE IF NOT EXISTS d1_migrations (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT UNIQUE,
  applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL
)`;

/** Applies each new migration together with its record, in one transaction. */
export async function migrate(db: Database, migrations: Migration[]): Promise<void> {
  await db.prepare(CREATE_MIGRATIONS_TABLE).run();
  const applied = new Set((await db.prepare("SELECT name FROM d1_migrations").raw()).flat());
  for (const { name, statements } of migrations) {
    if (applied.has(name)) continue;
    const record = db.prepare("INSERT INTO d1_migrations (name) VALUES (?)").bind(name);
    try {
      await db.batch([db.prepare(statements.join(";\n")), record]);
    } catch (cause) {
      throw new Error(`The migration ${name} failed.`, { cause });
    }
  }
}
