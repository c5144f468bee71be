/** The refunds that a pause holds back. */
import { and, eq, type SQL, sql } from "drizzle-orm";
import type { Total } from "../../../core/money/totals.ts";
import { inList, through } from "../../../platform/database/fragments.ts";
import { condition } from "../../../platform/database/guards.ts";
import { mapQuery, orm, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import { refunds } from "../../../platform/database/schema.ts";

export interface UnsentTotal extends Total {
  approval: "person" | "rule" | "lapsed";
}

const BY_STATUS = through(refunds, "refunds_by_status");
const approvedAt = sql`coalesce(${refunds.review} ->> '$.approval.at', 0)`;
const amount = sql<number>`sum(${refunds.amountMinor})`;
/** Changes whenever a refund joins or leaves the approved ones, or is approved anew. */
const fingerprint = sql<string>`printf('%d-%d-%d', count(*), ${amount}, sum(${approvedAt}))`;

function having(status: "approved" | "outcome_unknown", connectionIds: string[] | SQL): SQL | undefined {
  return and(inList(refunds.connectionId, connectionIds), eq(refunds.status, status));
}

/** Approvals given at `lapsedUpTo` or before no longer count. */
export function sumUnsent(connectionIds: string[], lapsedUpTo: number): Query<UnsentTotal[]> {
  const approval = sql<UnsentTotal["approval"]>`case when ${approvedAt} <= ${lapsedUpTo} then 'lapsed'
    when json_array_length(${refunds.review}, '$.votes') = 0 then 'rule' else 'person' end`;
  return query(
    orm
      .select({
        approval: approval.as("approval"),
        currency: sql<string>`${refunds.currency}`.as("currency"),
        count: sql<number>`count(*)`.as("count"),
        amountMinor: amount.as("total"),
      })
      .from(BY_STATUS)
      .where(having("approved", connectionIds))
      .groupBy(sql`currency, approval`),
  );
}

export interface Approvals {
  fingerprint: string;
  latestAt: number;
}

export function readApprovals(connectionIds: string[]): Query<Approvals> {
  const latestAt = sql<number>`coalesce(max(${approvedAt}), 0)`;
  const rows = query(orm.select({ fingerprint, latestAt }).from(BY_STATUS).where(having("approved", connectionIds)));
  return mapQuery(rows, ([row]) => row as Approvals);
}

export const approvalsUnchanged = condition(
  (slots: Slots<{ connectionIds: string[]; fingerprint: string }>) =>
    sql`(select ${fingerprint} from ${BY_STATUS} where ${having("approved", slots.connectionIds)}) = ${slots.fingerprint}`,
);

export function countUnknown(connectionIds: string[]): Query<number> {
  const rows = query(
    orm.select({ count: sql<number>`count(*)` }).from(BY_STATUS).where(having("outcome_unknown", connectionIds)),
  );
  return mapQuery(rows, ([row]) => row?.count ?? 0);
}
