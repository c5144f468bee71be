/** What a replay leaves in the ledger in place of a write that does not fit it. */

import { and, eq, isNull, type SQL, sql } from "drizzle-orm";
import { SYSTEM_ACTOR } from "../../../core/actors.ts";
import type { SetAsideSteps } from "../../../core/refund/refund.ts";
import { insertFrom } from "../../../platform/database/fragments.ts";
import { mapQuery, orm, type Query, query } from "../../../platform/database/ledger.ts";
import { refunds, setAsideEntries, workspaces } from "../../../platform/database/schema.ts";
import { recountUsage } from "../../../platform/database/usage.ts";

export type SetAsideEntry = typeof setAsideEntries.$inferSelect;

const MAX_LISTED = 200;

/** With no workspace, it is recorded in all. */
export function recordSetAside(
  entry: Omit<SetAsideEntry, "workspaceId" | "reviewedAt"> & { workspaceId: string | null },
): Query {
  const row = { ...entry, workspaceId: workspaces.id, facts: JSON.stringify(entry.facts), reviewedAt: null };
  const source = sql`from ${workspaces} where ${workspaces.id} = coalesce(${entry.workspaceId}, ${workspaces.id})`;
  return query(insertFrom(setAsideEntries, row, source).onConflictDoNothing());
}

/** Makes the refund due, with word of the steps that it missed. */
export function markStepsSetAside(refundId: string, steps: SetAsideSteps, dueAt: number): Query {
  const sending = sql`json_set(${refunds.sending}, '$.setAside', json(${JSON.stringify(steps)}))`;
  return query(orm.update(refunds).set({ sending, dueAt }).where(eq(refunds.id, refundId)));
}

const isUnreviewedIn = (workspaceId: string): SQL | undefined =>
  and(eq(setAsideEntries.workspaceId, workspaceId), isNull(setAsideEntries.reviewedAt));

/** A key whose row had been lost may have been used again for another amount. If only that one went out, it counts. */
export function takeAmountSent(workspaceId: string, refundId: string, paymentId: string): Query {
  const amount = sql`${setAsideEntries.facts} ->> 'amountMinor'`;
  const lastAsked = sql`select ${amount} from ${setAsideEntries}
    where ${isUnreviewedIn(workspaceId)} and ${setAsideEntries.refundId} = ${refundId} and ${amount} is not null
    order by ${setAsideEntries}.rowid desc limit 1`;
  const wasNeverSent = sql`${refunds.sending} ->> 'attempt' = 0`;
  return query(
    orm
      .update(refunds)
      .set({ amountMinor: sql`coalesce((${lastAsked}), ${refunds.amountMinor})` })
      .where(and(eq(refunds.id, refundId), eq(refunds.paymentId, paymentId), wasNeverSent)),
  );
}

/** Ends every replay, since a later entry may have resumed a workspace before anyone could know of the trouble. */
export function stopWhereSetAside(): Query[] {
  const ids = sql`select ${setAsideEntries.workspaceId} from ${setAsideEntries} where ${setAsideEntries.reviewedAt} is null`;
  const pause = orm
    .update(workspaces)
    .set({ pausedBy: SYSTEM_ACTOR, policyVersion: sql`${workspaces.policyVersion} + 1` })
    .where(and(sql`${workspaces.id} in (${ids})`, sql`${workspaces.pausedBy} is not ${SYSTEM_ACTOR}`));
  return [query(pause), ...recountUsage(ids)];
}

/** When this is replayed after a restore to an earlier point, it does not cover what only that restore set aside. */
export function reviewSetAside(workspaceId: string, at: number): Query[] {
  const wasShown = and(isUnreviewedIn(workspaceId), sql`${setAsideEntries.facts} ->> 'foundAt' <= ${at}`);
  return [
    query(orm.update(setAsideEntries).set({ reviewedAt: at }).where(wasShown)),
    ...recountUsage(sql`${workspaceId}`),
  ];
}

export function countSetAside(workspaceId: string): Query<number> {
  const rows = query(
    orm
      .select({ count: sql<number>`count(*)`.as("count") })
      .from(setAsideEntries)
      .where(isUnreviewedIn(workspaceId)),
  );
  return mapQuery(rows, (found) => found[0]?.count ?? 0);
}

export interface SetAside {
  count: number;
  /** The earliest, with the amount of any refund. */
  entries: (SetAsideEntry & { amountMinor: number | null; currency: string | null })[];
}

export function listSetAside(workspaceId: string): Query<SetAside> {
  const { id, refundId, at, facts, reviewedAt } = setAsideEntries;
  const { amountMinor, currency } = refunds;
  const count = sql<number>`count(*) over ()`.as("count");
  const rows = query(
    orm
      .select({ id, refundId, at, facts, reviewedAt, amountMinor, currency, count })
      .from(setAsideEntries)
      .leftJoin(refunds, eq(refunds.id, refundId))
      .where(isUnreviewedIn(workspaceId))
      .orderBy(at, sql`${setAsideEntries}.rowid`)
      .limit(MAX_LISTED),
  );
  return mapQuery(rows, (found) => ({
    count: found[0]?.count ?? 0,
    entries: found.map(({ count: _count, ...entry }) => ({ ...entry, workspaceId })),
  }));
}
