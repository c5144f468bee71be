/** Limits and the running totals under them. The same SQL shows a limit's room and guards it. */
import { and, eq, getTableColumns, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import type { UsageChange } from "../../core/policy/limits.ts";
import type { LimitUse, Workspace } from "../../core/policy/policy.ts";
import { holdsLimits, type Refund, STATUSES } from "../../core/refund/refund.ts";
import { type CalendarPeriod, localDay, periodStarts } from "../../core/time/calendar.ts";
import { inList, insertFrom, pick } from "./fragments.ts";
import { orm, prepared, type Query, query, type Slots } from "./ledger.ts";
import { rowsOf } from "./packed-rows.ts";
import { ALL_DAYS, connections, limits, refunds, usage } from "./schema.ts";

export type Periods = Record<CalendarPeriod, string>;
type LimitScope = Record<"workspaceId" | "currency" | "connectionId" | "agentId", SQLWrapper>;

export function periodsAt(timeZone: string, now: number): Periods {
  return periodStarts(localDay(now, timeZone));
}

const underLimit = sql`${usage.workspaceId} = ${limits.workspaceId} and ${usage.currency} = ${limits.currency}
  and ${usage.connectionId} = coalesce(${limits.connectionId}, ${usage.connectionId})
  and ${usage.agentId} = coalesce(${limits.agentId}, ${usage.agentId})`;

function inPeriod({ day, week, month }: Slots<Periods>): SQL {
  return sql`${usage.day}
    between case ${limits.period} when 'day' then ${day} when 'week' then ${week} when 'month' then ${month} else ${ALL_DAYS} end
    and case ${limits.period} when 'total' then ${ALL_DAYS} else '9999' end`;
}

const held = sql`(select coalesce(sum(${usage.heldMinor}), 0) from ${usage} where ${underLimit} and ${usage.day} = ${ALL_DAYS})`;

function spent(periods: Slots<Periods>): SQL {
  return sql`(select coalesce(sum(${usage.spentMinor}), 0) from ${usage} where ${underLimit} and ${inPeriod(periods)})`;
}

export function covering(scope: LimitScope): SQL {
  return sql`${limits.workspaceId} = ${scope.workspaceId} and ${limits.currency} = ${scope.currency}
    and coalesce(${limits.connectionId}, ${scope.connectionId}) = ${scope.connectionId}
    and coalesce(${limits.agentId}, ${scope.agentId}) = ${scope.agentId}`;
}

export function limitUses(where: SQL, periods: Slots<Periods>): SQL<LimitUse[]> {
  const fields = { ...getTableColumns(limits), heldMinor: held, spentMinor: spent(periods) };
  return rowsOf<LimitUse>(fields, sql`from ${limits} where ${where}`);
}

export function hasRoom(scope: LimitScope, amountMinor: SQL, periods: Slots<Periods>): SQL {
  return sql`not exists (select 1 from ${limits} where ${covering(scope)}
    and ${held} + ${spent(periods)} + ${amountMinor} > ${limits.amountMinor})`;
}

export function openRequests(workspaceId: SQLWrapper, agentId: SQLWrapper): SQL<number> {
  return sql`(select coalesce(sum(${usage.openRequests}), 0) from ${usage}
    where ${usage.workspaceId} = ${workspaceId} and ${usage.day} = ${ALL_DAYS} and ${usage.agentId} = ${agentId})`;
}

export function requestsOn(day: SQL, workspaceId: SQLWrapper, agentId: SQLWrapper): SQL<number> {
  return sql`(select coalesce(sum(${usage.newRequests}), 0) from ${usage}
    where ${usage.workspaceId} = ${workspaceId} and ${usage.day} = ${day} and ${usage.agentId} = ${agentId})`;
}

const selectLimitUses = prepared((slots: Slots<Periods & { workspaceId: string }>) =>
  orm
    .select({ ...getTableColumns(limits), heldMinor: sql<number>`${held}`, spentMinor: sql<number>`${spent(slots)}` })
    .from(limits)
    .where(eq(limits.workspaceId, slots.workspaceId)),
);

export function listLimits(workspace: Workspace, now: number): Query<LimitUse[]> {
  return selectLimitUses({ workspaceId: workspace.id, ...periodsAt(workspace.timeZone, now) });
}

export interface AgentUse {
  limitId: string;
  agentId: string;
  heldMinor: number;
  spentMinor: number;
}

const selectAgentUses = prepared((slots: Slots<Periods & { workspaceId: string }>) =>
  orm
    .select({
      limitId: limits.id,
      agentId: usage.agentId,
      heldMinor: sql<number>`sum(${usage.heldMinor})`,
      spentMinor: sql<number>`sum(iif(${inPeriod(slots)}, ${usage.spentMinor}, 0))`,
    })
    .from(limits)
    // `ALL_DAYS` sorts after every date, so this range takes in the holds too.
    .innerJoin(usage, and(underLimit, sql`${usage.day} >= min(${slots.week}, ${slots.month})`))
    .where(eq(limits.workspaceId, slots.workspaceId))
    .groupBy(limits.id, usage.agentId),
);

export function listAgentUses(workspace: Workspace, now: number): Query<AgentUse[]> {
  return selectAgentUses({ workspaceId: workspace.id, ...periodsAt(workspace.timeZone, now) });
}

export type UsageRow = typeof usage.$inferSelect;

const USAGE_COLUMNS = [
  "workspaceId",
  "day",
  "currency",
  "connectionId",
  "agentId",
  "spentMinor",
  "heldMinor",
  "openRequests",
  "newRequests",
] as const;
const USAGE_KEY = [usage.workspaceId, usage.day, usage.currency, usage.connectionId, usage.agentId];
const ADD_USAGE = {
  spentMinor: sql`${usage.spentMinor} + excluded.spent_minor`,
  heldMinor: sql`${usage.heldMinor} + excluded.held_minor`,
  openRequests: sql`${usage.openRequests} + excluded.open_requests`,
  newRequests: sql`${usage.newRequests} + excluded.new_requests`,
};
const NO_USAGE = { spentMinor: 0, heldMinor: 0, openRequests: 0, newRequests: 0 };

export const addToUsage = prepared((row: Slots<UsageRow>) =>
  orm.insert(usage).values(pick(row, USAGE_COLUMNS)).onConflictDoUpdate({ target: USAGE_KEY, set: ADD_USAGE }),
);

export function usageRow(refund: Refund, day: string, change: Partial<typeof NO_USAGE> = {}): UsageRow {
  return { ...pick(refund, ["workspaceId", "currency", "connectionId", "agentId"]), day, ...NO_USAGE, ...change };
}

export function usageRows(refund: Refund, { heldMinor, openRequests, requestedOn, spent }: UsageChange): UsageRow[] {
  const spentMinor = spent?.amountMinor ?? 0;
  const rows: UsageRow[] = [];
  if (spent || heldMinor !== 0 || openRequests !== 0)
    rows.push(usageRow(refund, ALL_DAYS, { spentMinor, heldMinor, openRequests }));
  if (spent) rows.push(usageRow(refund, spent.day, { spentMinor }));
  if (requestedOn) rows.push(usageRow(refund, requestedOn, { newRequests: 1 }));
  return rows;
}

/** Sums the totals under the limits afresh from the refunds. `workspaceIds` is a list or a query. */
export function recountUsage(workspaceIds: SQL): Query[] {
  const amountIf = (condition: SQL): SQL => sql`sum(iif(${condition}, ${refunds.amountMinor}, 0))`;
  const isSpent = sql`${refunds.settledDay} is not null`;
  const recount = (day: SQL, where: SQL, totals: Partial<Record<keyof typeof NO_USAGE, SQL>>): Query => {
    const scope = pick(refunds, ["workspaceId", "currency", "connectionId", "agentId"]);
    const source = sql`from ${connections} cross join ${refunds} on ${refunds.connectionId} = ${connections.id}
      where ${connections.workspaceId} in (${workspaceIds}) and ${where} group by 1, 2, 3, 4, 5`;
    const row = { ...scope, day, ...NO_USAGE, spentMinor: amountIf(isSpent), ...totals };
    return query(insertFrom(usage, row, source).onConflictDoUpdate({ target: USAGE_KEY, set: ADD_USAGE }));
  };
  const zero = { spentMinor: 0, heldMinor: 0, openRequests: 0 };
  return [
    query(orm.update(usage).set(zero).where(sql`${usage.workspaceId} in (${workspaceIds})`)),
    recount(sql`${refunds.settledDay}`, isSpent, {}),
    recount(sql`${ALL_DAYS}`, sql`true`, {
      heldMinor: amountIf(inList(refunds.status, STATUSES.filter(holdsLimits))),
      openRequests: sql`sum(${refunds.status} = 'awaiting_approval')`,
    }),
  ];
}
