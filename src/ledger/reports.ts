import { and, between, desc, eq, lt, sql } from "drizzle-orm";
import { mapQuery, orm, prepared, type Query, type Slots } from "./ledger.ts";
import { events, payments, refunds, usage } from "./schema.ts";

type MovementRange = {
  workspaceId: string;
  at: number;
  paymentId: string;
  sequence: number;
  until: number;
  limit: number;
};

/** Oldest first, after the given event. The provider's ids come from the event, which never changes. */
export const listMovements = prepared((range: Slots<MovementRange>) =>
  orm
    .select({
      at: events.at,
      paymentId: events.paymentId,
      sequence: events.sequence,
      refundId: events.refundId,
      movedMinor: events.movedMinor,
      answer: events.answer,
      recordedBy: events.actor,
      currency: refunds.currency,
      agentId: refunds.agentId,
      madeBy: refunds.madeBy,
      connectionId: refunds.connectionId,
      review: refunds.review,
      reference: refunds.reference,
      reason: sql<string | null>`${refunds.submitted} ->> 'reason'`.as("reason"),
      orderId: payments.orderId,
      providerPaymentId: payments.providerPaymentId,
      customerName: payments.customerName,
    })
    .from(events)
    .crossJoin(refunds)
    .crossJoin(payments)
    .where(
      and(
        eq(events.workspaceId, range.workspaceId),
        sql`${events.movedMinor} <> 0`,
        sql`(${events.at}, ${events.paymentId}, ${events.sequence}) > (${range.at}, ${range.paymentId}, ${range.sequence})`,
        lt(events.at, range.until),
        eq(refunds.id, events.refundId),
        eq(payments.id, events.paymentId),
      ),
    )
    .orderBy(events.at, events.paymentId, events.sequence)
    .limit(sql.placeholder("limit")),
);
export type Movement = ReturnType<ReturnType<typeof listMovements>["read"]>[number];

export interface DailyTotal {
  day: string;
  currency: string;
  amountMinor: number;
}

export const listDailyTotals = prepared(
  ({ workspaceId, firstDay, today }: Slots<{ workspaceId: string; firstDay: string; today: string }>) =>
    orm
      .select({ day: usage.day, currency: usage.currency, amountMinor: sql<number>`sum(${usage.spentMinor})` })
      .from(usage)
      .where(and(eq(usage.workspaceId, workspaceId), between(usage.day, firstDay, today)))
      .groupBy(usage.day, usage.currency),
);

const selectLatest = prepared(({ connectionId }: Slots<{ connectionId: string; limit: number }>) =>
  orm
    .select({
      createdAt: refunds.createdAt,
      status: refunds.status,
      statusSince: refunds.statusSince,
      review: refunds.review,
    })
    .from(refunds)
    .where(eq(refunds.connectionId, connectionId))
    .orderBy(desc(refunds.createdAt))
    .limit(sql.placeholder("limit")),
);

/** From request to a person's decision, for those of the latest requests that have had one. */
export function listDecisionTimes(connectionId: string, limit: number): Query<number[]> {
  return mapQuery(selectLatest({ connectionId, limit }), (rows) =>
    rows.flatMap(({ createdAt, status, statusSince, review }) => {
      if (status === "rejected") return [statusSince - createdAt];
      return review.approval && review.votes.length > 0 ? [review.approval.at - createdAt] : [];
    }),
  );
}
