/** Finding follow-ups that are due. */
import { and, asc, eq, isNotNull, lte, sql } from "drizzle-orm";
import { pick } from "../../../platform/database/fragments.ts";
import { mapQuery, orm, prepared, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import { refunds, workspaces } from "../../../platform/database/schema.ts";

/** The pace of a backlog, such as a pause leaves. A sweep takes a minute's worth. */
export const FOLLOW_UPS_PER_SECOND = 5;

/** Those of a paused workspace stay due, so the first sweep after the pause finds them. */
export const listDueFollowUps = prepared(({ now }: Slots<{ now: number }>) =>
  orm
    .select(pick(refunds, ["id", "connectionId"] as const))
    .from(refunds)
    .where(
      and(
        isNotNull(refunds.followUpDueAt),
        lte(refunds.followUpDueAt, now),
        sql`+${refunds.workspaceId} not in (select ${workspaces.id} from ${workspaces} where ${workspaces.pausedBy} is not null)`,
      ),
    )
    .orderBy(asc(refunds.followUpDueAt))
    .limit(FOLLOW_UPS_PER_SECOND * 60),
);

export function isPaused(workspaceId: string): Query<boolean> {
  const rows = query(orm.select({ by: workspaces.pausedBy }).from(workspaces).where(eq(workspaces.id, workspaceId)));
  return mapQuery(rows, ([row]) => row?.by !== null);
}
