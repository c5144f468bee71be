/** Daily totals for reports: adding a step to them, counting them again from the history, and reading them. */
import { and, between, eq, getTableColumns, ne, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { type Tally, WAITS } from "../../../core/money/statement.ts";
import type { Period, Span } from "../../../core/time/period.ts";
import { insertFrom, pick, through } from "../../../platform/database/fragments.ts";
import { first, mapQuery, orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import { dailyTotals, dailyTotalZones, events, refunds } from "../../../platform/database/schema.ts";
import { addToUsage, type UsageRow } from "../../../platform/database/usage.ts";
import { inConnectionsOf } from "./movements.ts";

const isRejection = (movedMinor: SQLWrapper): SQL => sql`${movedMinor} = 0`;

/** Where a step of the row in `refunds` is counted. Steps and recounts share it, so they cannot differ. */
function groupOf(movedMinor: SQLWrapper) {
  const part = sql`case when ${isRejection(movedMinor)} then 'rejected' when ${movedMinor} > 0 then 'refunded' else 'reversed' end`;
  const decidedAt = sql`case when ${isRejection(movedMinor)} then ${refunds.statusSince}
    when json_array_length(${refunds.review}, '$.votes') > 0 then ${refunds.review} ->> '$.approval.at' end`;
  const waits = WAITS.map(
    ({ name, belowMs }) => sql`when ${decidedAt} - ${refunds.createdAt} < ${sql.raw(`${belowMs} then '${name}'`)}`,
  );
  return {
    currency: refunds.currency,
    agentId: refunds.agentId,
    part,
    reason: sql`coalesce(${refunds.submitted} ->> 'reason', '')`,
    wait: sql`case ${sql.join(waits, sql` `)} else '' end`,
  };
}

const GROUP = [dailyTotals.currency, dailyTotals.agentId, dailyTotals.part, dailyTotals.reason, dailyTotals.wait];

/** Adds the steps that `source` selects, each with its row of `refunds`. */
function addSteps(workspaceId: SQLWrapper, day: SQLWrapper, movedMinor: SQLWrapper, source: SQL) {
  const row = { workspaceId, day, ...groupOf(movedMinor), count: sql`count(*)`, amountMinor: sql`sum(${movedMinor})` };
  return insertFrom(dailyTotals, row, sql`${source} group by 1, 2, 3, 4, 5, 6, 7`).onConflictDoUpdate({
    target: [dailyTotals.workspaceId, dailyTotals.day, ...GROUP],
    set: {
      count: sql`${dailyTotals.count} + excluded.count`,
      amountMinor: sql`${dailyTotals.amountMinor} + excluded.amount_minor`,
    },
  });
}

type Zone = typeof dailyTotalZones.$inferSelect;

const markZone = prepared((zone: Slots<Zone>) =>
  orm
    .insert(dailyTotalZones)
    .values(pick(zone, ["workspaceId", "timeZone"]))
    .onConflictDoNothing(),
);

/** A step that moved money or, if it moved none, a rejection. */
export type TalliedStep = UsageRow & Zone & { refundId: string; movedMinor: number };

const addStep = prepared(({ workspaceId, day, movedMinor, refundId }: Slots<TalliedStep>) =>
  addSteps(workspaceId, day, movedMinor, sql`from ${refunds} where ${refunds.id} = ${refundId}`),
);

/** Adds to the day's usage and to its totals. The refund is written first. */
export function tallyStep(step: TalliedStep): Query[] {
  return [addToUsage(step), addStep(step), markZone(step)];
}

type Recount = Zone & Period & { days: (Span & { day: string })[] };

const clearDays = prepared(({ workspaceId, from, to }: Slots<Recount>) =>
  orm.delete(dailyTotals).where(and(eq(dailyTotals.workspaceId, workspaceId), between(dailyTotals.day, from, to))),
);

const DAY = sql`days.value ->> 'day'`;
const isOnDay = (at: SQLWrapper): SQL => sql`${at} >= days.value ->> 'since' and ${at} < days.value ->> 'until'`;

const addMovements = prepared(({ workspaceId, days }: Slots<Recount>) => {
  const source = sql`from json_each(${days}) as days cross join ${through(events, "events_moving_money")} cross join ${refunds}
    where ${events.workspaceId} = ${workspaceId} and ${events.movedMinor} <> 0 and ${isOnDay(events.at)} and ${refunds.id} = ${events.refundId}`;
  return addSteps(workspaceId, DAY, events.movedMinor, source);
});

const addRejections = prepared(({ workspaceId, days }: Slots<Recount>) => {
  const source = sql`from ${through(refunds, "refunds_by_status")} cross join json_each(${days}) as days
    where ${inConnectionsOf(workspaceId)} and ${refunds.status} = 'rejected' and ${isOnDay(refunds.statusSince)}`;
  return addSteps(workspaceId, DAY, sql`0`, source);
});

/** Sets these days' totals from the history, so it can be repeated, and steps can commit between two of them. */
export function recountDays(recount: Recount): Query[] {
  return [markZone(recount), clearDays(recount), addMovements(recount), addRejections(recount)];
}

const isOtherZone = ({ workspaceId, timeZone }: Slots<Zone>): SQL | undefined =>
  and(eq(dailyTotalZones.workspaceId, workspaceId), ne(dailyTotalZones.timeZone, timeZone));

export const finishRecount = prepared((zone: Slots<Zone>) => orm.delete(dailyTotalZones).where(isOtherZone(zone)));

const selectOtherZones = prepared((zone: Slots<Zone>) => orm.select().from(dailyTotalZones).where(isOtherZone(zone)));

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
      when: sql<string>`substr(${dailyTotals.day}, 1, ${unitLength})`.as("unit"),
      ...pick(getTableColumns(dailyTotals), ["currency", "agentId", "part", "reason", "wait"]),
      count: sql<number>`sum(${dailyTotals.count})`.as("steps"),
      amountMinor: sql<number>`sum(${dailyTotals.amountMinor})`.as("amount"),
    })
    .from(dailyTotals)
    .where(and(eq(dailyTotals.workspaceId, workspaceId), between(dailyTotals.day, from, to)))
    .groupBy(sql`unit`, ...GROUP),
);

export function listTallies(range: TallyRange): Query<Tally[]> {
  return mapQuery(selectTallies(range), (rows) =>
    rows.map((row) => ({ ...row, reason: row.reason || null, wait: row.wait || null })),
  );
}
