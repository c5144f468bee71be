/** Time Travel: copies of the whole ledger, kept beside it in SQLite so that neither direction passes through JavaScript. */
export class Backups {
  readonly tables: string[];
  count = 0;
  readonly #database;
  readonly #columns = new Map<string, string[]>();

  constructor(database) {
    this.#database = database;
    this.tables = database.all("select name from sqlite_master where type = 'table'").map(({ name }) => name);
    for (const name of this.tables)
      database.all(`create temp table copies_of_${name} as select 0 as copy, * from ${name} where false`);
  }

  #onEachTable(sqlFor: (table: string) => string[], ...values) {
    const statements = this.tables.flatMap(sqlFor).map((sql) => ({ sql, values: sql.includes("?") ? values : [] }));
    this.#database.transact(statements);
  }

  clear() {
    this.count = 0;
    this.#onEachTable((name) => [`delete from copies_of_${name}`]);
  }

  /** Returns the copy's number. */
  take(): number {
    this.#onEachTable((name) => [`insert into copies_of_${name} select ?, * from ${name}`], this.count);
    return this.count++;
  }

  restore(copy: number) {
    this.#onEachTable(
      (name) => [
        `delete from ${name}`,
        `insert into ${name} select ${this.columnsOf(name)} from copies_of_${name} where copy = ?`,
      ],
      copy,
    );
  }

  columnsOf(table: string): string[] {
    if (!this.#columns.has(table)) {
      const rows = this.#database.all("select name from pragma_table_info(?)", table);
      this.#columns.set(
        table,
        rows.map(({ name }) => `"${name}"`),
      );
    }
    return this.#columns.get(table);
  }
}
