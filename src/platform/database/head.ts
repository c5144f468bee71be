/** The one row that says how far along the journal's chain the ledger is. */
import { eq, type SQL, sql } from "drizzle-orm";
import { first, orm, prepared, type Query, query, type Slots } from "./ledger.ts";
import { ledgerHead } from "./schema.ts";

/** The number of the last migration. Each one writes its own into the head. */
export const SCHEMA_VERSION = 27;

export type Closure = "replaying" | "unknown_head" | "schema_behind";

export interface Mark {
  number: number;
  id: string;
}

export type Head = Mark & { schemaVersion: number; closed: Closure | null };

const selectHead = prepared(() => orm.select().from(ledgerHead));

/** Read along with every caller's identity, so that nobody is served from a ledger that is known to be behind. */
export function readHead(): Query<Head | null> {
  return first(selectHead({}));
}

export function closureOf(head: Head | null): Closure | null {
  if (!head) return "unknown_head";
  return head.schemaVersion < SCHEMA_VERSION ? "schema_behind" : head.closed;
}

export function headHasReached(position: SQL): SQL {
  return sql`(select ${ledgerHead.number} from ${ledgerHead}) >= ${position}`;
}

/** On any other head, or on none, the new id is null, which aborts the batch. */
const upsertHead = prepared(
  ({ previousId, number, id, closed }: Slots<Mark & Pick<Head, "closed"> & { previousId: string }>) => {
    const ifExpected = sql`(select ${id} from ${ledgerHead} where ${ledgerHead.id} = ${previousId} and ${ledgerHead.schemaVersion} >= ${SCHEMA_VERSION})`;
    return orm
      .insert(ledgerHead)
      .values({ only: 1, number, id: ifExpected, schemaVersion: SCHEMA_VERSION })
      .onConflictDoUpdate({ target: ledgerHead.only, set: { number, id, closed } });
  },
);

export function moveHead(previousId: string, { number, id }: Mark, closed: Closure | null): Query {
  return upsertHead({ previousId, number, id, closed });
}

export function isHeadMismatch(error: unknown): boolean {
  return error instanceof Error && error.message.includes("ledger_head");
}

export function replaceHead({ number, id }: Mark): Query {
  const head = { only: 1, number, id, schemaVersion: SCHEMA_VERSION, closed: null };
  return query(orm.insert(ledgerHead).values(head).onConflictDoUpdate({ target: ledgerHead.only, set: head }));
}

export function markClosed({ id }: Mark, closed: Closure | null): Query {
  return query(orm.update(ledgerHead).set({ closed }).where(eq(ledgerHead.id, id)));
}
