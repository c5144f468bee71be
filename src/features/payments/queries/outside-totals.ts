/**
 * Sums of refunds made directly at the provider. They are kept by UTC day, so no change of a workspace's zone can make
 * them wrong.
 */
import { and, eq, gte, lt, type SQL, sql } from "drizzle-orm";
import type { PartSum } from "../../../core/money/statement.ts";
import { DAY_MS } from "../../../core/time/calendar.ts";
import type { Span } from "../../../core/time/period.ts";
import { inList, insertFrom } from "../../../platform/database/fragments.ts";
import { orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import { outsideRefunds, outsideTotals, payments } from "../../../platform/database/schema.ts";

/** When each outside refund moved money, and how much. One that stands has no time of failure. */
export const OUTSIDE_PARTS = {
  elsewhere: { at: outsideRefunds.createdAt, movedMinor: sql<number>`${outsideRefunds.amountMinor}` },
  elsewhere_reversed: { at: outsideRefunds.failedAt, movedMinor: sql<number>`-${outsideRefunds.amountMinor}` },
};
export type OutsidePart = keyof typeof OUTSIDE_PARTS;

function eachPart(select: (part: SQL, moves: (typeof OUTSIDE_PARTS)[OutsidePart]) => SQL): SQL {
  const selects = Object.entries(OUTSIDE_PARTS).map(([part, moves]) => select(sql.raw(`'${part}'`), moves));
  return sql.join(selects, sql` union all `);
}

/** Adds these payments' outside refunds to the sums or, with a sign of -1, takes them out. */
export const countOutside = prepared(({ ids, sign }: Slots<{ ids: string[]; sign: 1 | -1 }>) => {
  const moves = eachPart(
    (
      part,
      { at, movedMinor },
    ) => sql`select ${outsideRefunds.paymentId} as payment, ${part} as part, ${at} as at, ${movedMinor} as moved
      from ${outsideRefunds} where ${inList(outsideRefunds.paymentId, ids)} and +${at} is not null`,
  );
  const { workspaceId, utcDay, currency, connectionId, line, count, amountMinor } = outsideTotals;
  return insertFrom(
    outsideTotals,
    {
      workspaceId: payments.workspaceId,
      utcDay: sql`moves.at / ${sql.raw(String(DAY_MS))}`,
      currency: payments.currency,
      connectionId: payments.connectionId,
      line: sql`moves.part`,
      count: sql`${sign} * count(*)`,
      amountMinor: sql`${sign} * sum(moves.moved)`,
    },
    sql`from (${moves}) as moves cross join ${payments} where ${payments.id} = moves.payment group by 1, 2, 3, 4, 5`,
  ).onConflictDoUpdate({
    target: [workspaceId, utcDay, currency, connectionId, line],
    set: { count: sql`${count} + excluded.count`, amountMinor: sql`${amountMinor} + excluded.amount_minor` },
  });
});

type Range = Span & { workspaceId: string };

const sumDays = prepared(({ workspaceId, since, until }: Slots<Range>) =>
  orm
    .select({
      currency: outsideTotals.currency,
      part: outsideTotals.line,
      count: sql<number>`sum(${outsideTotals.count})`,
      amountMinor: sql<number>`sum(${outsideTotals.amountMinor})`,
    })
    .from(outsideTotals)
    .where(
      and(
        eq(outsideTotals.workspaceId, workspaceId),
        gte(outsideTotals.utcDay, since),
        lt(outsideTotals.utcDay, until),
      ),
    )
    .groupBy(outsideTotals.currency, outsideTotals.line),
);

const sumRows = prepared(({ workspaceId, since, until }: Slots<Range>) => {
  const moves = eachPart(
    (
      part,
      { at, movedMinor },
    ) => sql`select ${outsideRefunds.currency} as currency, ${part} as part, ${movedMinor} as moved
      from ${outsideRefunds} where ${outsideRefunds.workspaceId} = ${workspaceId} and ${at} >= ${since} and ${at} < ${until}`,
  );
  return orm
    .select({
      currency: sql<string>`currency`,
      part: sql<OutsidePart>`part`,
      count: sql<number>`count(*)`,
      amountMinor: sql<number>`sum(moved)`,
    })
    .from(sql`(${moves})`)
    .groupBy(sql`currency`, sql`part`);
});

/** Whole UTC days come from the sums, and the hours at either end from the refunds themselves. */
export function sumOutside(range: Range): Query<PartSum[]>[] {
  const [firstDay, endDay] = [Math.ceil(range.since / DAY_MS), Math.floor(range.until / DAY_MS)];
  if (firstDay >= endDay) return [sumRows(range)];
  return [
    sumRows({ ...range, until: firstDay * DAY_MS }),
    sumDays({ ...range, since: firstDay, until: endDay }),
    sumRows({ ...range, since: endDay * DAY_MS }),
  ];
}
