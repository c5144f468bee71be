/** Bulk approvals and rejections. Like a refund, one that is running is found again by its `dueAt`. */

import { and, desc, eq, isNotNull, isNull, lte, type SQL, sql } from "drizzle-orm";
import { type BulkOutcome, isDeed, REPORT_LIFETIME_MS } from "../../../core/refund/bulk.ts";
import { MINUTE_MS } from "../../../core/time/calendar.ts";
import { inList, insertRows } from "../../../platform/database/fragments.ts";
import { condition } from "../../../platform/database/guards.ts";
import { isDue, leaseOn } from "../../../platform/database/lease.ts";
import { first, orm, prepared, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import { rowOf } from "../../../platform/database/packed-rows.ts";
import { bulkItems, bulks, payments, refunds } from "../../../platform/database/schema.ts";
import { REFUND_RECORD, type RefundRecord } from "../../refunds/queries/search.ts";

export type Bulk = typeof bulks.$inferSelect;
export type BulkItem = typeof bulkItems.$inferSelect;
export type BulkRow = RefundRecord & { item: BulkItem };

type Draft = Pick<Bulk, "id" | "workspaceId" | "email" | "verb" | "hasMore" | "createdAt" | "discardAt">;

const insertItems = prepared(({ items }: Slots<{ items: BulkItem[] }>) => insertRows(bulkItems, items));

export function insertBulk(draft: Draft, items: BulkItem[]): Query[] {
  return [query(orm.insert(bulks).values(draft)), insertItems({ items })];
}

export const bulkIsDraft = condition(
  ({ id }: Slots<{ id: string }>) =>
    sql`exists (select 1 from ${bulks} where ${bulks.id} = ${id} and ${bulks.confirmedAt} is null)`,
);

export interface Start extends Pick<Bulk, "id" | "message" | "staffNote"> {
  at: number;
  /** The payments that its words are about. To erase any of them takes the words out of the journal. */
  paymentIds: string[];
  isSigned?: boolean;
}

export function startBulk({ id, at, message, staffNote, isSigned = false }: Start): Query {
  const started = { confirmedAt: at, dueAt: at, discardAt: null, message, staffNote, isSigned };
  return query(orm.update(bulks).set(started).where(eq(bulks.id, id)));
}

const isOpenItemOf = (id: string): SQL | undefined => and(eq(bulkItems.bulkId, id), isNull(bulkItems.outcome));

export interface Progress {
  id: string;
  outcomes: { position: number; outcome: BulkOutcome }[];
  at: number;
  /** When to go on, if any are left. */
  dueAt: number;
}

/** If a request was tried twice, what was done outranks what was not. */
export function advanceBulk({ id, outcomes, at, dueAt }: Progress): Query[] {
  const isRunning = and(eq(bulks.id, id), isNull(bulks.finishedAt));
  const finished = { finishedAt: at, dueAt: null, discardAt: at + REPORT_LIFETIME_MS, message: null, staffNote: null };
  const saves = [...Map.groupBy(outcomes, ({ outcome }) => outcome)].map(([outcome, own]) => {
    const positions = own.map(({ position }) => position);
    const mayChange = isDeed(outcome) ? undefined : isNull(bulkItems.outcome);
    const where = and(
      eq(bulkItems.bulkId, id),
      inList(bulkItems.position, sql`${JSON.stringify(positions)}`),
      mayChange,
    );
    return query(orm.update(bulkItems).set({ outcome }).where(where));
  });
  const hasNoneLeft = sql`not exists (select 1 from ${bulkItems} where ${isOpenItemOf(id)})`;
  return [
    ...saves,
    query(orm.update(bulks).set({ dueAt }).where(isRunning)),
    query(orm.update(bulks).set(finished).where(and(isRunning, hasNoneLeft))),
  ];
}

/** Spares a draft that has been confirmed meanwhile. */
export function discardBulks(ids: string[], now: number): Query[] {
  const isOver = and(inList(bulks.id, ids), lte(bulks.discardAt, now));
  return [
    query(orm.delete(bulkItems).where(sql`${bulkItems.bulkId} in (select ${bulks.id} from ${bulks} where ${isOver})`)),
    query(orm.delete(bulks).where(isOver)),
  ];
}

export const claimBulk = leaseOn(bulks, {
  leaseMs: MINUTE_MS,
  where: ({ id }: Slots<{ id: string }>) => eq(bulks.id, id),
});

export function listOpenItems(id: string, limit: number): Query<BulkItem[]> {
  return query(orm.select().from(bulkItems).where(isOpenItemOf(id)).orderBy(bulkItems.position).limit(limit));
}

export const listDueBulks = prepared(({ now }: Slots<{ now: number }>) =>
  orm.select({ id: bulks.id }).from(bulks).where(isDue(bulks, now)),
);

export const listBulksToDiscard = prepared(({ now }: Slots<{ now: number }>) =>
  orm
    .select({ id: bulks.id })
    .from(bulks)
    .where(and(isNotNull(bulks.discardAt), lte(bulks.discardAt, now)))
    .limit(10),
);

export function findBulk(workspaceId: string, id: string): Query<Bulk | null> {
  const where = and(eq(bulks.id, id), eq(bulks.workspaceId, workspaceId));
  return first(query(orm.select().from(bulks).where(where)));
}

/** Each with its refund as it stands now. */
export function listBulkRows(id: string): Query<BulkRow[]> {
  return query(
    orm
      .select({ ...REFUND_RECORD, item: rowOf(bulkItems).as("item") })
      .from(sql`${bulkItems} cross join ${refunds} cross join ${payments}`)
      .where(and(eq(bulkItems.bulkId, id), eq(refunds.id, bulkItems.refundId), eq(payments.id, refunds.paymentId)))
      .orderBy(bulkItems.position),
  );
}

/** Newest first. */
export function listConfirmedBulks(workspaceId: string, limit: number): Query<Bulk[]> {
  const where = and(eq(bulks.workspaceId, workspaceId), isNotNull(bulks.confirmedAt));
  return query(orm.select().from(bulks).where(where).orderBy(desc(bulks.confirmedAt)).limit(limit));
}
