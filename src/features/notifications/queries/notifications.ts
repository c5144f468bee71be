import { and, desc, eq, isNull, lte, ne, type SQL, sql } from "drizzle-orm";
import type { Alert } from "../../../core/alerts.ts";
import type { Channel, NewNotification, Snapshot, TestResult, Topic } from "../../../core/notifications.ts";
import { ERASED } from "../../../core/personal-fields.ts";
import type { Refund } from "../../../core/refund/refund.ts";
import { MINUTE_MS } from "../../../core/time/calendar.ts";
import { insertFrom } from "../../../platform/database/fragments.ts";
import { headHasReached } from "../../../platform/database/head.ts";
import { isDue, leaseOn } from "../../../platform/database/lease.ts";
import { first, orm, prepared, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import { rowOf } from "../../../platform/database/packed-rows.ts";
import { channels, notifications, refunds, workspaces } from "../../../platform/database/schema.ts";

export type Notification = Omit<typeof notifications.$inferSelect, "topic" | "snapshot"> &
  ({ topic: "alert"; snapshot: Alert } | { topic: Topic; snapshot: Snapshot });

export type StoredChannel = typeof channels.$inferSelect;

export function listChannels(workspaceId: string): Query<StoredChannel[]> {
  return query(orm.select().from(channels).where(eq(channels.workspaceId, workspaceId)).orderBy(channels.name));
}

/** The other workspaces' channels whose URL is a secret, since all share the Worker's secrets. */
export function listChannelsElsewhere(workspaceId: string): Query<{ channel: Channel; workspace: string }[]> {
  return query(
    orm
      .select({ channel: rowOf(channels).as("channel"), workspace: workspaces.name })
      .from(channels)
      .innerJoin(workspaces, eq(workspaces.id, channels.workspaceId))
      .where(and(isNull(channels.url), ne(channels.workspaceId, workspaceId))),
  );
}

export function updateChannel(
  id: string,
  changes: Partial<Pick<StoredChannel, "name" | "url" | "secretName" | "lastTest">>,
): Query {
  return query(orm.update(channels).set(changes).where(eq(channels.id, id)));
}

/** Keeps nothing if the channel was pointed elsewhere while the test ran. */
export function recordTest(
  { id, secretName, url }: Pick<Channel, "id" | "secretName" | "url">,
  lastTest: TestResult,
): Query {
  const isUnmoved = sql`${channels.secretName} = ${secretName} and ${channels.url} is ${url}`;
  return query(
    orm
      .update(channels)
      .set({ lastTest })
      .where(and(eq(channels.id, id), isUnmoved)),
  );
}

export function insertChannel(channel: Channel): Query {
  return query(orm.insert(channels).values(channel));
}

export function deleteChannel(id: string): Query {
  return query(orm.delete(channels).where(eq(channels.id, id)));
}

const insertOne = prepared(
  (row: Slots<Pick<Notification, "id" | "targetId" | "topic" | "snapshot" | "createdAt" | "dueAt">>) => {
    const { id, targetId, topic, createdAt, dueAt } = row;
    const snapshot = sql`(select json_set(${row.snapshot}, '$.requestKey', ${refunds.requestKey}, '$.reference', ${refunds.reference})
      from ${refunds} where ${refunds.id} = ${row.snapshot} ->> 'id')`;
    return orm
      .insert(notifications)
      .values({ id, targetId, topic, snapshot, createdAt, firstDueAt: dueAt, dueAt, state: "waiting", tries: 0 });
  },
);

/** The agent's words are copied from the refund's row, so that the journal need not hold them at every step. */
export function withoutAgentsWords<Kind extends NewNotification>(notification: Kind): Kind {
  return { ...notification, snapshot: { ...notification.snapshot, requestKey: ERASED, reference: null } };
}

export function insertNotification(notification: NewNotification & { id: string }, now: number): Query {
  return insertOne({ ...notification, createdAt: now });
}

export type AlertNotification = Pick<Notification, "id" | "targetId" | "recipient">;

/** One statement, however many people there are. */
export function insertAlertNotifications(alert: Alert, rows: AlertNotification[], now: number): Query {
  const values: Record<keyof Notification, SQL> = {
    id: sql`value ->> 'id'`,
    targetId: sql`value ->> 'targetId'`,
    topic: sql`'alert'`,
    snapshot: sql`${JSON.stringify(alert)}`,
    createdAt: sql`${now}`,
    firstDueAt: sql`${now}`,
    state: sql`'waiting'`,
    tries: sql`0`,
    result: sql`null`,
    dueAt: sql`${now}`,
    recipient: sql`value ->> 'recipient'`,
    workspaceId: sql`iif(value ->> 'recipient' is null, null, ${alert.workspace.id})`,
  };
  return query(
    insertFrom(notifications, values, sql`from json_each(${JSON.stringify(rows)}) where true`).onConflictDoNothing(),
  );
}

interface NotificationClaim {
  id: string;
  /** The journal's position. A ledger that is behind it may have forgotten that the notification was delivered. */
  position: number;
}

export const claimNotification = leaseOn(notifications, {
  leaseMs: MINUTE_MS,
  where: ({ id, position }: Slots<NotificationClaim>) => and(eq(notifications.id, id), headHasReached(position)),
  set: { tries: sql`${notifications.tries} + 1` },
}) as (claim: NotificationClaim, now: number) => Query<Notification | null>;

const selectContext = prepared(({ id }: Slots<{ id: string }>) =>
  orm
    .select({ channel: rowOf(channels).as("channel"), refund: rowOf(refunds).as("refund") })
    .from(notifications)
    .innerJoin(channels, eq(channels.id, notifications.targetId))
    .leftJoin(refunds, eq(refunds.id, sql`${notifications.snapshot} ->> 'id'`))
    .where(eq(notifications.id, id)),
);

/** Null for an e-mail, or if its channel has been removed. */
export function findNotificationContext(id: string): Query<{ channel: Channel; refund: Refund } | null> {
  return first(selectContext({ id }));
}

export const recordDelivery = prepared(
  ({ id, state, result, dueAt }: Slots<Pick<Notification, "id" | "state" | "result" | "dueAt">>) =>
    orm.update(notifications).set({ state, result, dueAt }).where(eq(notifications.id, id)),
);

export function listDueNotifications(now: number): Query<Pick<Notification, "id" | "targetId">[]> {
  const { id, targetId } = notifications;
  return query(
    orm
      .select({ id, targetId })
      .from(notifications)
      .where(isDue(notifications, now))
      .orderBy(notifications.dueAt)
      .limit(1000),
  );
}

/** Those whose time has come, latest first. */
export function listNotifications(targetId: string, now: number, limit: number): Query<Notification[]> {
  const where = and(eq(notifications.targetId, targetId), lte(notifications.firstDueAt, now));
  return query(
    orm.select().from(notifications).where(where).orderBy(desc(notifications.firstDueAt)).limit(limit),
  ) as Query<Notification[]>;
}
