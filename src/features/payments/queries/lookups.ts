/** The budget of reads that find nothing. A row is added only within it, so a connection has a few hundred at most. */

import { and, desc, eq, gt, lte, type SQL, sql } from "drizzle-orm";
import { DAY_MS, MINUTE_MS } from "../../../core/time/calendar.ts";
import { first, mapQuery, orm, prepared, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import { lookups } from "../../../platform/database/schema.ts";
import { paymentIdNamed, type Scope } from "../../../platform/database/scope.ts";

export type Lookup = typeof lookups.$inferSelect;

/** A read may start while the empty lookups of the last 24 hours are below all of these. Null is no bound. */
export interface Allowance {
  perCustomer: number | null;
  perCaller: number;
  perConnection: number | null;
  /** After this long without an empty lookup, a caller may make one read beyond the bounds. */
  retryAfterMs: number | null;
}

export interface Claim extends Allowance, Scope, Pick<Lookup, "id" | "connectionId" | "caller" | "subject"> {
  /** What `caller` begins with, whichever customer the call is for. */
  callerPrefix: string;
  now: number;
  /**
   * The typed id. No read starts if it is stored, is being read, or was not found within the minute. Null reads
   * regardless.
   */
  unlessKnown: string | null;
}

/** A read that never reported, because its Worker died, is waited for no longer than this. */
const READ_LIFETIME_MS = MINUTE_MS / 2;

const isLive = ({ now }: Slots<Claim>): SQL =>
  sql`(${lookups.state} = 'reading' and ${lookups.at} > ${now} - ${READ_LIFETIME_MS})`;

const isRemembered = (claim: Slots<Claim>): SQL =>
  sql`(${lookups.subject} = ${claim.subject}
    and (${isLive(claim)} or (${lookups.state} = 'missed' and ${lookups.at} > ${claim.now} - ${MINUTE_MS})))`;

/** An aggregate over the connection's rows, of which only those that are `counted` take up room. */
function hasRoom(claim: Slots<Claim>, counted: SQL): SQL {
  const isBelow = (bound: SQL, rows: SQL): SQL =>
    sql`(${bound} is null or count(*) filter (where ${counted} and ${rows}) < ${bound})`;
  const isCallers = sql`instr(${lookups.caller}, ${claim.callerPrefix}) = 1`;
  const isRecent = gt(lookups.at, sql`${claim.now} - ${claim.retryAfterMs}`);
  return sql`((${isBelow(claim.perCustomer, eq(lookups.caller, claim.caller))}
      and ${isBelow(claim.perCaller, isCallers)} and ${isBelow(claim.perConnection, sql`true`)})
    or (${claim.retryAfterMs} is not null and ${isBelow(sql`1`, sql`${isCallers} and ${isRecent}`)}))`;
}

export const pruneLookups = prepared(({ connectionId, now }: Slots<Pick<Claim, "connectionId" | "now">>) =>
  orm.delete(lookups).where(and(eq(lookups.connectionId, connectionId), lte(lookups.expiresAt, now))),
);

const insertIfRoom = prepared((claim: Slots<Claim>) =>
  orm
    .insert(lookups)
    .select(sql`
      select ${claim.id}, ${claim.connectionId}, ${claim.caller}, ${claim.subject}, 'reading', null,
        ${claim.now}, ${claim.now} + ${DAY_MS}
      where ${paymentIdNamed(claim.unlessKnown, claim)} is null
      and (select ${hasRoom(claim, sql`true`)}
          and count(*) filter (where ${claim.unlessKnown} is not null and ${isRemembered(claim)}) = 0
        from ${lookups} where ${lookups.connectionId} = ${claim.connectionId})`)
    .returning({ id: lookups.id }),
);

/** Counts a read as an empty lookup before it is made, in one statement, so that calls made at once cannot overdraw. */
export function reserveRead(claim: Claim): Query<boolean> {
  return mapQuery(insertIfRoom(claim), (rows) => rows.length > 0);
}

const selectRoom = prepared((claim: Slots<Claim>) =>
  orm
    .select({ hasRoom: sql<number>`${hasRoom(claim, sql`not ${isLive(claim)}`)}`.as("has_room") })
    .from(lookups)
    .where(eq(lookups.connectionId, claim.connectionId)),
);

/** Whether there would be room if every read under way found its payment. */
export function mayGetRoom(claim: Claim): Query<boolean> {
  return mapQuery(selectRoom(claim), ([row]) => row?.hasRoom === 1);
}

const selectRemembered = prepared((claim: Slots<Claim>) =>
  orm
    .select({ state: lookups.state, found: lookups.found })
    .from(lookups)
    .where(and(eq(lookups.connectionId, claim.connectionId), isRemembered(claim)))
    .orderBy(desc(lookups.at)),
);

export function findRemembered(claim: Claim): Query<Pick<Lookup, "state" | "found"> | null> {
  return first(selectRemembered(claim));
}

export function settleRead(id: string, outcome: Partial<Pick<Lookup, "state" | "found" | "expiresAt">>): Query {
  return query(orm.update(lookups).set(outcome).where(eq(lookups.id, id)));
}

export const releaseRead = prepared(({ id }: Slots<Pick<Claim, "id">>) =>
  orm.delete(lookups).where(eq(lookups.id, id)),
);
