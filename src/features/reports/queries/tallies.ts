/**
 * Daily totals for reports. They ride on the day's `usage` row, which a paying step writes anyway, as a JSON object from
 * "part/reason/wait" to [count, amount]. Unlike `spentMinor`, they book a reversal on its own day.
 */
import { and, between, eq, isNotNull, ne, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { type Tally, WAITS, type Wait } from "../../../core/money/statement.ts";
import type { Period, Span } from "../../../core/time/period.ts";
import { insertFrom, pick, through } from "../../../platform/database/fragments.ts";
import { first, mapQuery, orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import { events, refunds, tallyZones, usage } from "../../../platform/database/schema.ts";
import { ADD_USAGE, NO_USAGE, USAGE_COLUMNS, USAGE_KEY, type UsageRow } from "../../../platform/database/usage.ts";
import { inConnectionsOf } from "./movements.ts";

const isRejection = (movedMinor: SQLWrapper): SQL => sql`${movedMinor} = 0`;

/** Where a step of the row in `refunds` is counted. Steps and recounts share it, so they cannot differ. */
function keyOf(movedMinor: SQLWrapper): SQL {
  const part = sql`case when ${isRejection(movedMinor)} then 'rejected' when ${movedMinor} > 0 then 'refunded' else 'reversed' end`;
  const decidedAt = sql`case when ${isRejection(movedMinor)} then ${refunds.statusSince}
    when json_array_length(${refunds.review}, '$.votes') > 0 then ${refunds.review} ->> '$.approval.at' end`;
  const waits = WAITS.map(
    ({ name, belowMs }) => sql`when ${decidedAt} - ${refunds.createdAt} < ${sql.raw(`${belowMs} then '${name}'`)}`,
  );
  return sql`${part} || '/' || coalesce(${refunds.submitted} ->> 'reason', '') || '/' || case ${sql.join(waits, sql` `)} else '' end`;
}

type Zone = typeof tallyZones.$inferSelect;

const markZone = prepared((zone: Slots<Zone>) =>
  orm
    .insert(tallyZones)
    .values(pick(zone, ["workspaceId", "timeZone"]))
    .onConflictDoNothing(),
);

/** A step that moved money or, if it moved none, a rejection. */
export type TalliedStep = UsageRow & Zone & { refundId: string; movedMinor: number };

const upsertTally = prepared((step: Slots<TalliedStep>) => {
  const tally = sql`(select json_object(${keyOf(step.movedMinor)}, json_array(1, cast(${step.movedMinor} as integer)))
    from ${refunds} where ${refunds.id} = ${step.refundId})`;
  const plus = (place: number): SQL =>
    sql`coalesce(${usage.tally} ->> ('$."' || added.key || '"[${sql.raw(String(place))}]'), 0) + (added.value ->> ${sql.raw(String(place))})`;
  const merged = sql`(select json_patch(coalesce(${usage.tally}, '{}'), json_object(added.key, json_array(${plus(0)}, ${plus(1)})))
    from json_each(excluded.tally) as added)`;
  return orm
    .insert(usage)
    .values({ ...pick(step, USAGE_COLUMNS), tally })
    .onConflictDoUpdate({ target: USAGE_KEY, set: { ...ADD_USAGE, tally: merged } });
});

/** Adds to the day's `usage` row as `addToUsage` does, and counts the step in the same write. The refund is written first. */
export function tallyStep(step: TalliedStep): Query[] {
  return [upsertTally(step), markZone(step)];
}

type Recount = Zone & Period & { days: (Span & { day: string })[] };

const clearTallies = prepared(({ workspaceId, from, to }: Slots<Recount>) =>
  orm
    .update(usage)
    .set({ tally: null })
    .where(and(eq(usage.workspaceId, workspaceId), between(usage.day, from, to), isNotNull(usage.tally))),
);

const fillTallies = prepared(({ workspaceId, days }: Slots<Recount>) => {
  const within = (at: SQLWrapper): SQL => sql`${at} >= days.value ->> 'since' and ${at} < days.value ->> 'until'`;
  const columns = (movedMinor: SQLWrapper): SQL => sql`days.value ->> 'day' as day, ${refunds.currency} as currency,
    ${refunds.connectionId} as connection, ${refunds.agentId} as agent, ${keyOf(movedMinor)} as key, ${movedMinor} as amount`;
  const steps = sql`select ${columns(events.movedMinor)}
      from json_each(${days}) as days cross join ${through(events, "events_moving_money")} cross join ${refunds}
      where ${events.workspaceId} = ${workspaceId} and ${events.movedMinor} <> 0 and ${within(events.at)} and ${refunds.id} = ${events.refundId}
    union all select ${columns(sql`0`)}
      from ${through(refunds, "refunds_by_status")} cross join json_each(${days}) as days
      where ${inConnectionsOf(workspaceId)} and ${refunds.status} = 'rejected' and ${within(refunds.statusSince)}`;
  return insertFrom(
    usage,
    {
      ...NO_USAGE,
      workspaceId,
      day: sql`day`,
      currency: sql`currency`,
      connectionId: sql`connection`,
      agentId: sql`agent`,
      tally: sql`json_group_object(key, json_array(steps, amount))`,
    },
    sql`from (select day, currency, connection, agent, key, count(*) as steps, sum(amount) as amount from (${steps})
      group by day, currency, connection, agent, key) where true group by day, currency, connection, agent`,
  ).onConflictDoUpdate({ target: USAGE_KEY, set: { tally: sql`excluded.tally` } });
});

/** Sets these days' tallies from the history, so it can be repeated, and steps can commit between two of them. */
export function recountDays(recount: Recount): Query[] {
  return [markZone(recount), clearTallies(recount), fillTallies(recount)];
}

const isOtherZone = ({ workspaceId, timeZone }: Slots<Zone>): SQL | undefined =>
  and(eq(tallyZones.workspaceId, workspaceId), ne(tallyZones.timeZone, timeZone));

export const finishRecount = prepared((zone: Slots<Zone>) => orm.delete(tallyZones).where(isOtherZone(zone)));

const selectOtherZones = prepared((zone: Slots<Zone>) => orm.select().from(tallyZones).where(isOtherZone(zone)));

export function needsRecount(zone: Zone): Query<boolean> {
  return mapQuery(selectOtherZones(zone), (rows) => rows.length > 0);
}

const selectFirstRequests = prepared(({ workspaceId }: Slots<{ workspaceId: string }>) =>
  orm
    .select({ at: sql<number | null>`min(${refunds.createdAt})` })
    .from(refunds)
    .where(inConnectionsOf(workspaceId)),
);

export function readFirstRequestTime(workspaceId: string): Query<number | null> {
  return mapQuery(first(selectFirstRequests({ workspaceId })), (row) => row?.at ?? null);
}

type TallyRange = Period & { workspaceId: string; unitLength: number };

const selectTallies = prepared(({ workspaceId, from, to, unitLength }: Slots<TallyRange>) =>
  orm
    .select({
      when: sql<string>`substr(${usage.day}, 1, ${unitLength})`.as("unit"),
      currency: usage.currency,
      agentId: usage.agentId,
      key: sql<string>`entry.key`.as("key"),
      count: sql<number>`sum(entry.value ->> 0)`.as("steps"),
      amountMinor: sql<number>`sum(entry.value ->> 1)`.as("amount"),
    })
    .from(usage)
    .crossJoin(sql`json_each(${usage.tally}) as entry`)
    .where(and(eq(usage.workspaceId, workspaceId), between(usage.day, from, to)))
    .groupBy(sql`unit`, usage.currency, usage.agentId, sql`entry.key`),
);

export function listTallies(range: TallyRange): Query<Tally[]> {
  return mapQuery(selectTallies(range), (rows) =>
    rows.map(({ key, ...sums }) => {
      const [part, reason, wait] = key.split("/") as [Tally["part"], string, Wait | ""];
      return { ...sums, part, reason: reason || null, wait: wait || null };
    }),
  );
}
