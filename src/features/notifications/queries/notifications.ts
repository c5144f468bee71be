import { and, desc, eq, isNotNull, lte, ne, sql } from "drizzle-orm";
import type { NewNotice, NoticeTarget, TestResult } from "../../../core/notifications.ts";
import { ERASED } from "../../../core/personal-fields.ts";
import type { Refund } from "../../../core/refund/refund.ts";
import { headHasReached } from "../../../platform/database/head.ts";
import { first, orm, prepared, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import { rowOf } from "../../../platform/database/packed-rows.ts";
import { notices, noticeTargets, refunds, workspaces } from "../../../platform/database/schema.ts";

export type Notice = typeof notices.$inferSelect;

export type StoredTarget = typeof noticeTargets.$inferSelect;

export function listTargets(workspaceId: string): Query<StoredTarget[]> {
  return query(
    orm.select().from(noticeTargets).where(eq(noticeTargets.workspaceId, workspaceId)).orderBy(noticeTargets.name),
  );
}

/** The Slack channels of the other workspaces, whose secrets are the same Worker's. */
export function listChannelsElsewhere(workspaceId: string): Query<{ target: NoticeTarget; workspace: string }[]> {
  return query(
    orm
      .select({ target: rowOf(noticeTargets).as("target"), workspace: workspaces.name })
      .from(noticeTargets)
      .innerJoin(workspaces, eq(workspaces.id, noticeTargets.workspaceId))
      .where(and(eq(noticeTargets.kind, "slack"), ne(noticeTargets.workspaceId, workspaceId))),
  );
}

export function updateTarget(
  id: string,
  changes: Partial<Pick<StoredTarget, "name" | "url" | "secretName" | "lastTest">>,
): Query {
  return query(orm.update(noticeTargets).set(changes).where(eq(noticeTargets.id, id)));
}

/** Keeps nothing if the target was pointed elsewhere while the test ran. */
export function recordTest(
  { id, secretName, url }: Pick<NoticeTarget, "id" | "secretName" | "url">,
  lastTest: TestResult,
): Query {
  const isUnmoved = sql`${noticeTargets.secretName} = ${secretName} and ${noticeTargets.url} is ${url}`;
  return query(
    orm
      .update(noticeTargets)
      .set({ lastTest })
      .where(and(eq(noticeTargets.id, id), isUnmoved)),
  );
}

export function insertTarget(target: NoticeTarget): Query {
  return query(orm.insert(noticeTargets).values(target));
}

export function deleteTarget(id: string): Query {
  return query(orm.delete(noticeTargets).where(eq(noticeTargets.id, id)));
}

const insertOne = prepared(
  (row: Slots<Pick<Notice, "id" | "targetId" | "topic" | "snapshot" | "createdAt" | "dueAt">>) => {
    const { id, targetId, topic, createdAt, dueAt } = row;
    const snapshot = sql`(select json_set(${row.snapshot}, '$.requestKey', ${refunds.requestKey}, '$.reference', ${refunds.reference})
      from ${refunds} where ${refunds.id} = ${row.snapshot} ->> 'id')`;
    return orm
      .insert(notices)
      .values({ id, targetId, topic, snapshot, createdAt, firstDueAt: dueAt, dueAt, state: "waiting", tries: 0 });
  },
);

/** They are copied from the refund's row, so that the journal need not hold them at every step. */
export function withoutAgentsWords<Kind extends NewNotice>(notice: Kind): Kind {
  return { ...notice, snapshot: { ...notice.snapshot, requestKey: ERASED, reference: null } };
}

export function insertNotice(notice: NewNotice & { id: string }, now: number): Query {
  return insertOne({ ...notice, createdAt: now });
}

interface NoticeClaim {
  id: string;
  now: number;
  leaseUntil: number;
  /** The journal's. A ledger that is behind it may have forgotten that the notice was delivered. */
  position: number;
}

const claimOne = prepared(({ id, now, leaseUntil, position }: Slots<NoticeClaim>) =>
  orm
    .update(notices)
    .set({ dueAt: leaseUntil, tries: sql`${notices.tries} + 1` })
    .where(and(eq(notices.id, id), lte(notices.dueAt, now), headHasReached(position)))
    .returning(),
);

/** Null unless the notice is due. If the caller dies, it is due again when the lease ends. */
export function claimNotice(claim: NoticeClaim): Query<Notice | null> {
  return first(claimOne(claim));
}

const selectContext = prepared(({ id }: Slots<{ id: string }>) =>
  orm
    .select({ target: rowOf(noticeTargets).as("target"), refund: rowOf(refunds).as("refund") })
    .from(notices)
    .innerJoin(noticeTargets, eq(noticeTargets.id, notices.targetId))
    .leftJoin(refunds, eq(refunds.id, sql`${notices.snapshot} ->> 'id'`))
    .where(eq(notices.id, id)),
);

/** Null if its target has been removed. */
export function findNoticeContext(id: string): Query<{ target: NoticeTarget; refund: Refund } | null> {
  return first(selectContext({ id }));
}

export const recordDelivery = prepared(
  ({ id, state, result, dueAt }: Slots<Pick<Notice, "id" | "state" | "result" | "dueAt">>) =>
    orm.update(notices).set({ state, result, dueAt }).where(eq(notices.id, id)),
);

export function listDueNotices(now: number): Query<Pick<Notice, "id" | "targetId">[]> {
  const isDue = and(isNotNull(notices.dueAt), lte(notices.dueAt, now));
  const { id, targetId } = notices;
  return query(orm.select({ id, targetId }).from(notices).where(isDue).orderBy(notices.dueAt).limit(1000));
}

/** Those whose time has come, latest first. */
export function listNotices(targetId: string, now: number, limit: number): Query<Notice[]> {
  const where = and(eq(notices.targetId, targetId), lte(notices.firstDueAt, now));
  return query(orm.select().from(notices).where(where).orderBy(desc(notices.firstDueAt)).limit(limit));
}
