/** An UPDATE that matches nothing would let its batch commit, so a condition of a write is a statement that can abort. */
import { type SQL, sql } from "drizzle-orm";
import { mapQuery, orm, prepared, type Query, type Slots } from "./ledger.ts";

/** Selects a row, and reads as true, if a condition does not hold. */
export type Unmet = Query<boolean>;

export function condition<Values extends object>(
  holds: (slots: Slots<Values>) => SQL | undefined,
): (values: Values) => Unmet {
  const select = prepared((slots: Slots<Values>) =>
    orm
      .select({ unmet: sql`1` })
      .from(sql`(select 1)`)
      .where(sql`(${holds(slots)}) is not true`),
  );
  return (values) => mapQuery(select(values), (rows) => rows.length > 0);
}

export function asGuard(unmet: Unmet): Query {
  return { ...unmet, sql: `insert into failed_guards (name) ${unmet.sql}` };
}

/** Rolls its batch back, as a guard that failed. */
export const ABORT: Query = asGuard({ sql: "select 1", params: [], read: () => true });

/** The batch lost a race, and nothing in it was written. */
export function isGuardFailure(error: unknown): boolean {
  return error instanceof Error && error.message.includes("guard_failed");
}
