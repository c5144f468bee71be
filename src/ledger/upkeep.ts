/** Finding refunds that have work left, and moving the time of that work. Nothing here touches a status. */

import { and, asc, eq, gt, isNotNull, lte, type SQL } from "drizzle-orm";
import type { Cause } from "../core/causes.ts";
import type { Refund } from "../core/refund.ts";
import { inList, mapQuery, orm, prepared, type Query, query, type Slots } from "./ledger.ts";
import { refunds } from "./schema.ts";

function idsOf(source: Query<{ id: string }[]>): Query<string[]> {
  return mapQuery(source, (rows) => rows.map(({ id }) => id));
}

const selectDue = prepared(({ now }: Slots<{ now: number }>) =>
  orm
    .select({ id: refunds.id })
    .from(refunds)
    .where(and(isNotNull(refunds.dueAt), lte(refunds.dueAt, now)))
    .orderBy(asc(refunds.dueAt))
    // More than the consumers finish in the minute before the next sweep.
    .limit(5000),
);

export function listDueRefundIds(now: number): Query<string[]> {
  return idsOf(selectDue({ now }));
}

const isUnsent = inList(refunds.status, ["awaiting_approval", "approved"]);

/** Those that could still lead to a send. */
export function listSendableIds(connectionId: string, afterId: string, limit: number): Query<string[]> {
  const isSendable = inList(refunds.status, ["awaiting_approval", "approved", "submitting", "outcome_unknown"]);
  const where = and(eq(refunds.connectionId, connectionId), isSendable, gt(refunds.id, afterId));
  return idsOf(query(orm.select({ id: refunds.id }).from(refunds).where(where).orderBy(refunds.id).limit(limit)));
}

export type ProviderFacts = Pick<Refund, "providerRefundId" | "providerStatus">;

const selectProviderFacts = prepared(({ ids }: Slots<{ ids: string[] }>) =>
  orm
    .select({ id: refunds.id, providerRefundId: refunds.providerRefundId, providerStatus: refunds.providerStatus })
    .from(refunds)
    .where(inList(refunds.id, ids)),
);

/** By refund id. */
export function listProviderFacts(ids: string[]): Query<Map<string, ProviderFacts>> {
  return mapQuery(selectProviderFacts({ ids }), (rows) => new Map(rows.map((row) => [row.id, row])));
}

/** Shows why an overdue refund is stuck, and lets the others go first. */
export function postpone(refundId: string, waitingOn: Cause, now: number, until: number): Query {
  return query(
    orm
      .update(refunds)
      .set({ waitingOn, dueAt: until })
      .where(and(eq(refunds.id, refundId), lte(refunds.dueAt, now))),
  );
}

function hasten(where: SQL | undefined, now: number): Query<string[]> {
  return idsOf(query(orm.update(refunds).set({ dueAt: now }).where(where).returning({ id: refunds.id })));
}

/** Approved refunds that were backing off, once the cause may be gone. */
export function hastenHeldUp(connectionIds: string[], now: number): Query<string[]> {
  return hasten(and(inList(refunds.connectionId, connectionIds), eq(refunds.status, "approved")), now);
}

export function hastenUnsentOf(agentId: string, connectionIds: string[], now: number): Query<string[]> {
  return hasten(and(inList(refunds.connectionId, connectionIds), isUnsent, eq(refunds.agentId, agentId)), now);
}
