/** Reading refunds. These reads go straight to the ledger, past the Durable Object. */
import { and, desc, eq, gt, lte, type SQL, sql } from "drizzle-orm";
import type { Payment } from "../core/payment.ts";
import type { Refund, RefundEvent, Status } from "../core/refund.ts";
import { first, orm, prepared, type Query, query, rowOf, type Slots } from "./ledger.ts";
import { inWindow, type Window } from "./paging.ts";
import { type Reach, termMatches, withinReach } from "./payment-search.ts";
import { paymentIdsNamed } from "./payments.ts";
import { events, payments, paymentTerms, refunds } from "./schema.ts";

export interface RefundRecord {
  refund: Refund;
  payment: Payment;
}

export interface RefundFilter extends Window {
  refundId?: string;
  paymentId?: string;
  status?: Status;
  /** The text, and the ids of the refunds that it could name by itself. */
  query?: { text: string; refundIds: string[] };
}

export const REFUND_RECORD = { refund: rowOf(refunds).as("refund"), payment: rowOf(payments).as("payment") };

export function selectRefunds(where: SQL | undefined) {
  return orm
    .select(REFUND_RECORD)
    .from(refunds)
    .crossJoin(payments)
    .where(and(eq(payments.id, refunds.paymentId), where));
}

const selectById = prepared(({ id }: Slots<{ id: string }>) => selectRefunds(eq(refunds.id, id)));

export function findRefund(id: string): Query<RefundRecord | null> {
  return first(selectById({ id }));
}

const selectEvents = prepared(({ id }: Slots<{ id: string }>) => {
  const paymentId = orm.select({ id: refunds.paymentId }).from(refunds).where(eq(refunds.id, id));
  return orm
    .select()
    .from(events)
    .where(and(eq(events.paymentId, paymentId), eq(events.refundId, id)))
    .orderBy(events.sequence);
});

export function listEvents(refundId: string): Query<RefundEvent[]> {
  return selectEvents({ id: refundId });
}

/** A request past its expiry reads as expired, so each such status is two ranges of the index. */
function statusConditions(status: Status | undefined, now: number): (SQL | undefined)[] {
  const isAwaiting = eq(refunds.status, "awaiting_approval");
  if (status === undefined) return [undefined];
  if (status === "awaiting_approval") return [and(isAwaiting, gt(refunds.expiresAt, now))];
  if (status === "expired") return [eq(refunds.status, status), and(isAwaiting, lte(refunds.expiresAt, now))];
  return [eq(refunds.status, status)];
}

/** The queries whose merged results are the page. */
export function searchRefunds(reach: Reach, filter: RefundFilter, now: number): Query<RefundRecord[]>[] {
  const ofPayment = (id: string): SQL =>
    sql`${refunds.paymentId} in ${paymentIdsNamed(id, JSON.stringify(reach.connectionIds))}`;
  const exact = and(
    filter.refundId === undefined ? undefined : eq(refunds.id, filter.refundId),
    filter.paymentId === undefined ? undefined : ofPayment(filter.paymentId),
  );
  let entries: (SQL | undefined)[] = exact
    ? [undefined]
    : reach.connectionIds.map((id) => eq(refunds.connectionId, id));
  if (filter.query) {
    const { text, refundIds } = filter.query;
    const byTerm = termMatches(reach, text).map(
      (hasTerms) =>
        sql`${refunds.paymentId} in (select ${paymentTerms.paymentId} from ${paymentTerms} where ${hasTerms})`,
    );
    entries = [sql`${refunds.id} in ${refundIds}`, ofPayment(text), ...byTerm];
  }
  const inTime = inWindow(refunds.createdAt, refunds.id, filter);
  return entries.flatMap((entry) =>
    statusConditions(filter.status, now).map((hasStatus) =>
      query(
        selectRefunds(and(entry, exact, hasStatus, inTime, withinReach(reach)))
          .orderBy(desc(refunds.createdAt), desc(refunds.id))
          .limit(filter.limit + 1),
      ),
    ),
  );
}
