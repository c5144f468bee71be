/** Finding refunds that have work left, and moving the time of that work. Nothing here touches a status. */

import { and, asc, eq, isNotNull, lte, type SQL, sql } from "drizzle-orm";
import type { Cause } from "../../../core/refund/causes.ts";
import type { Refund } from "../../../core/refund/refund.ts";
import { inList, pick } from "../../../platform/database/fragments.ts";
import { mapQuery, orm, prepared, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import { IS_NOT_JUST_EXPIRING, payments, refunds, workspaces } from "../../../platform/database/schema.ts";
import type { SendCost } from "../../../providers/provider.ts";

export type RefundKey = Pick<Refund, "id" | "connectionId">;

const DUE_FIELDS = [
  "id",
  "connectionId",
  "version",
  "amountMinor",
  "status",
  "statusSince",
  "dueAt",
  "waitingOn",
  "providerRefundId",
  "providerStatus",
  "atBank",
] as const;
export type DueRefund = Pick<Refund, (typeof DUE_FIELDS)[number]>;

/** More than the consumers finish in the minute before the next sweep. */
const MAX_DUE = 5000;

export const listDueRefunds = prepared(({ now }: Slots<{ now: number }>) =>
  orm
    .select(pick(refunds, DUE_FIELDS))
    .from(refunds)
    .where(and(isNotNull(refunds.dueAt), sql.raw(IS_NOT_JUST_EXPIRING), lte(refunds.dueAt, now)))
    .orderBy(asc(refunds.dueAt))
    .limit(MAX_DUE),
);

/** The due refunds that `listDueRefunds` leaves out. */
export const listExpiredRequests = prepared(({ now }: Slots<{ now: number }>) =>
  orm
    .select(pick(refunds, ["id", "connectionId"] as const))
    .from(refunds)
    .where(
      and(
        sql`${refunds.workspaceId} in (select ${workspaces.id} from ${workspaces})`,
        sql`not ${sql.raw(IS_NOT_JUST_EXPIRING)} and status = 'awaiting_approval'`,
        lte(refunds.expiresAt, now),
      ),
    )
    .limit(MAX_DUE),
);

/** Matches nothing if the refund has moved on, which is right: the newer step set its own time. */
export const reschedule = prepared((refund: Slots<Pick<Refund, "id" | "version" | "dueAt" | "waitingOn">>) =>
  orm
    .update(refunds)
    .set({ dueAt: refund.dueAt, waitingOn: refund.waitingOn })
    .where(and(eq(refunds.id, refund.id), eq(refunds.version, refund.version))),
);

export type ProviderFacts = Pick<Refund, "status" | "providerRefundId" | "providerStatus" | "atBank">;

const selectProviderFacts = prepared(({ ids }: Slots<{ ids: string[] }>) =>
  orm
    .select(pick(refunds, ["id", "status", "providerRefundId", "providerStatus", "atBank"] as const))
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

/** Those that have moved on to a later time keep it. */
export const deferDue = prepared(
  ({ heldBack, now }: Slots<{ heldBack: Pick<Refund, "id" | "dueAt">[]; now: number }>) =>
    orm
      .update(refunds)
      .set({ dueAt: sql`held.value ->> 'dueAt'` })
      .from(sql`json_each(${heldBack}) as held`)
      .where(sql`${refunds.id} = held.value ->> 'id' and +${refunds.dueAt} <= ${now}`),
);

/** By refund id. Which payments are related is known only at the send, so an automatic approval is taken to have one. */
export function listSendCosts(ids: string[]): Query<Map<string, SendCost>> {
  const rows = query(
    orm
      .select({
        id: refunds.id,
        hasSavedCustomer: sql`${payments.details} ->> 'customerId' is not null`
          .mapWith(Boolean)
          .as("has_saved_customer"),
        relatedReads:
          sql<number>`${refunds.status} = 'approved' and json_array_length(${refunds.review}, '$.votes') = 0`.as(
            "related_reads",
          ),
      })
      .from(refunds)
      .innerJoin(payments, eq(payments.id, refunds.paymentId))
      .where(inList(refunds.id, ids)),
  );
  return mapQuery(rows, (costs) => new Map(costs.map(({ id, ...cost }) => [id, cost])));
}

export function hasten(where: SQL | undefined, now: number): Query<RefundKey[]> {
  return query(
    orm
      .update(refunds)
      .set({ dueAt: now })
      .where(where)
      .returning({ id: refunds.id, connectionId: refunds.connectionId }),
  );
}

/** Approved refunds that were backing off, once the cause may be gone. */
export function hastenHeldUp(connectionIds: string[], now: number): Query<RefundKey[]> {
  return hasten(and(inList(refunds.connectionId, connectionIds), eq(refunds.status, "approved")), now);
}
