/** The unsent refunds that a change of settings takes the permission from. */
import { and, eq, type SQL, sql } from "drizzle-orm";
import type { Total } from "../../../core/money/totals.ts";
import { inList, through } from "../../../platform/database/fragments.ts";
import { orm, type Query, query } from "../../../platform/database/ledger.ts";
import { refunds } from "../../../platform/database/schema.ts";
import { hasten, type RefundKey } from "../../refunds/queries/due.ts";

export interface Withdrawal {
  connectionIds: string[];
  agentId?: string;
  currencies?: string[];
}

function isUnsentUnder({ connectionIds, agentId, currencies }: Withdrawal): SQL | undefined {
  return and(
    inList(refunds.connectionId, connectionIds),
    inList(refunds.status, ["awaiting_approval", "approved"]),
    agentId === undefined ? undefined : eq(refunds.agentId, agentId),
    currencies && inList(refunds.currency, currencies),
  );
}

/** Leaves out requests that have expired. */
export function sumWithdrawn(withdrawal: Withdrawal, now: number): Query<(Total & { isApproved: number })[]> {
  return query(
    orm
      .select({
        isApproved: sql<number>`${refunds.status} = 'approved'`.as("is_approved"),
        currency: sql<string>`${refunds.currency}`.as("currency"),
        count: sql<number>`count(*)`.as("count"),
        amountMinor: sql<number>`sum(${refunds.amountMinor})`.as("total"),
      })
      .from(through(refunds, "refunds_by_status"))
      .where(and(isUnsentUnder(withdrawal), sql`(${refunds.status} = 'approved' or ${refunds.expiresAt} > ${now})`))
      .groupBy(sql`currency, is_approved`),
  );
}

export function hastenWithdrawn(withdrawal: Withdrawal, now: number): Query<RefundKey[]> {
  return hasten(isUnsentUnder(withdrawal), now);
}
