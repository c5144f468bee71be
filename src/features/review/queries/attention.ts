/** What needs a person, other than a decision. These read only the refunds that are still in trouble. */
import { and, eq, isNotNull, isNull, ne, type SQL, sql } from "drizzle-orm";
import { inList, through } from "../../../platform/database/fragments.ts";
import { mapQuery, orm, type Query, query } from "../../../platform/database/ledger.ts";
import type { IndexRange } from "../../../platform/database/page-queries.ts";
import { inWindow, type Window } from "../../../platform/database/paging.ts";
import { payments, refunds } from "../../../platform/database/schema.ts";
import type { Scope } from "../../../platform/database/scope.ts";
import { REFUND_RECORD, type RefundRecord } from "../../refunds/queries/search.ts";

/** Most urgent first. A refund has at most one. */
export const TROUBLES = [
  "unknown",
  "disputed",
  "changed",
  "failed",
  "follow_up",
  "held",
  "paused",
  "customer",
] as const;
export type Trouble = (typeof TROUBLES)[number];

export interface Troubled {
  trouble: Trouble;
  /** Of all that have this trouble. Zero if the window is empty. */
  count: number;
  records: RefundRecord[];
}

/** The first release stored a sentence here, which is not JSON. */
const waitingCode = sql`iif(json_valid(${refunds.waitingOn}), ${refunds.waitingOn} ->> 'code', ${refunds.waitingOn})`;

export function troubledRange({ workspaceId, connectionIds }: Scope, trouble: Trouble): IndexRange {
  const range = (index: string, where: SQL | undefined): IndexRange => ({
    source: through(refunds, index),
    where,
    at: refunds.createdAt,
    id: refunds.id,
  });
  const withStatus = (status: "approved" | "outcome_unknown" | "pending", ...more: SQL[]): IndexRange =>
    range("refunds_by_status", and(inList(refunds.connectionId, connectionIds), eq(refunds.status, status), ...more));
  const flagged = (how: SQL): IndexRange =>
    range(
      "refunds_needing_attention",
      and(
        eq(refunds.workspaceId, workspaceId),
        isNotNull(refunds.attention),
        ne(refunds.status, "outcome_unknown"),
        how,
      ),
    );
  switch (trouble) {
    case "unknown":
      return withStatus("outcome_unknown");
    case "disputed":
      return flagged(eq(refunds.attention, "disputed"));
    case "changed":
      return flagged(sql`${refunds.attention} not in ('failed', 'disputed', 'follow_up_failed')`);
    case "failed":
      return flagged(eq(refunds.attention, "failed"));
    case "follow_up":
      return flagged(eq(refunds.attention, "follow_up_failed"));
    case "held":
      return withStatus("approved", isNull(refunds.attention), sql`${waitingCode} <> 'paused'`);
    case "paused":
      return withStatus("approved", isNull(refunds.attention), sql`coalesce(${waitingCode}, 'paused') = 'paused'`);
    case "customer":
      return withStatus("pending", isNull(refunds.attention), sql`${refunds.atBank} ->> 'awaitsCustomer' is not null`);
  }
}

/** Newest first. */
export function listTroubled(scope: Scope, trouble: Trouble, window: Window): Query<Troubled> {
  const range = troubledRange(scope, trouble);
  const source = sql`from ${range.source} where ${range.where}`;
  const newestFirst = sql`${refunds.createdAt} desc, ${refunds.id} desc`;
  const ids = sql`select ${refunds.id} ${source} and ${inWindow(refunds.createdAt, refunds.id, window) ?? sql`true`}
    order by ${newestFirst} limit ${window.limit}`;
  const rows = query(
    orm
      .select({ ...REFUND_RECORD, count: sql<number>`(select count(*) ${source})`.as("count") })
      .from(sql`${refunds} cross join ${payments}`)
      .where(and(sql`${refunds.id} in (${ids})`, eq(payments.id, refunds.paymentId)))
      .orderBy(newestFirst),
  );
  return mapQuery(rows, (found) => ({
    trouble,
    count: found[0]?.count ?? 0,
    records: found.map(({ refund, payment }) => ({ refund, payment })),
  }));
}
