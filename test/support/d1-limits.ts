/** The limits that D1 enforces in production, and that neither local D1 nor SQLite does. */

const MAX_BOUND_VALUES = 100;
const MAX_VALUE_BYTES = 2_000_000;
const MAX_BATCH_BYTES = 32 * 2 ** 20;
const NUMBER_BYTES = 8;
/** No character takes more, whether stored or sent. */
const MOST_BYTES_A_CHARACTER = 3;
/** The head is one row, rewritten in place. */
const ADDS_ROWS = /^\s*insert (or \w+ )?into (?!"?ledger_head\b)/i;

type Statement = { sql: string; values: unknown[] };

/** One character above U+00FF makes every character of its string take two bytes. */
function bytesSent(value: unknown): number {
  if (typeof value !== "string") return NUMBER_BYTES;
  return value.length * (/[\u0100-\uffff]/.test(value) ? 2 : 1);
}

const bytesStored = (value: unknown) =>
  typeof value === "string" ? new TextEncoder().encode(value).length : NUMBER_BYTES;

function total(statements: Statement[], bytesOf: (value: unknown) => number): number {
  return statements.flatMap(({ values }) => values).reduce((sum: number, value) => sum + bytesOf(value), 0);
}

/** Every world's database has one, as `world.database.limits`. */
export class D1Limits {
  /** Added to the real size, so that a test can have a large database without writing one. */
  extraBytes = 0;
  /** A batch whose inserts would pass this size is refused. Reads, updates and deletes go on. */
  maxBytes = Number.POSITIVE_INFINITY;

  /** Throws as D1 would. `realSize` is asked only if the database can fill. */
  check(statements: Statement[], realSize: () => number) {
    let characters = 0;
    for (const { sql, values } of statements) {
      if (values.length > MAX_BOUND_VALUES) throw new Error("D1_ERROR: too many SQL variables: SQLITE_ERROR");
      characters += sql.length + values.length * NUMBER_BYTES;
      for (const value of values) {
        if (typeof value !== "string") continue;
        characters += value.length;
        if (value.length * MOST_BYTES_A_CHARACTER > MAX_VALUE_BYTES && bytesStored(value) > MAX_VALUE_BYTES)
          throw new Error("D1_ERROR: string or blob too big: SQLITE_TOOBIG");
      }
    }
    if (characters * MOST_BYTES_A_CHARACTER > MAX_BATCH_BYTES) this.#checkBatch(statements);
    if (Number.isFinite(this.maxBytes)) this.#checkRoom(statements, realSize() + this.extraBytes);
  }

  #checkBatch(statements: Statement[]) {
    const bytes = statements.reduce((sum, { sql }) => sum + bytesSent(sql), total(statements, bytesSent));
    if (bytes > MAX_BATCH_BYTES)
      throw new Error(
        `D1_ERROR: Serialized RPC arguments or return values are limited to 32MiB, but the size of this value was: ${bytes} bytes.`,
      );
  }

  #checkRoom(statements: Statement[], size: number) {
    const inserts = statements.filter(({ sql }) => ADDS_ROWS.test(sql));
    if (inserts.length > 0 && size + total(inserts, bytesStored) > this.maxBytes)
      throw new Error("D1_ERROR: Exceeded maximum DB size");
  }
}

/** A D1 binding under those limits. */
export class LimitedD1 {
  readonly limits = new D1Limits();
  readonly #binding;
  #realSize = 0;

  constructor(binding) {
    this.#binding = binding;
  }

  prepare(sql: string) {
    return { bind: (...values) => ({ sql, values }) };
  }

  async batch(statements: Statement[]) {
    this.limits.check(statements, () => this.#realSize);
    const answers = await this.#binding.batch(
      statements.map(({ sql, values }) => this.#binding.prepare(sql).bind(...values)),
    );
    for (const { meta } of answers) {
      this.#realSize = meta.size_after;
      meta.size_after += this.limits.extraBytes;
    }
    return answers;
  }
}
