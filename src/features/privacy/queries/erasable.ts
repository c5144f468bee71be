/** Finding what is to be erased, and what stands in the way. */

import { and, eq, isNotNull, isNull, lt, lte, type SQL, sql } from "drizzle-orm";
import type { Payment } from "../../../core/payment/payment.ts";
import { isSettled, STATUSES } from "../../../core/refund/refund.ts";
import { inList, subquery, through } from "../../../platform/database/fragments.ts";
import { condition } from "../../../platform/database/guards.ts";
import { first, mapQuery, orm, prepared, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import { rowsOf } from "../../../platform/database/packed-rows.ts";
import { erasuresDue, payments, refunds, workspaces } from "../../../platform/database/schema.ts";
import { customerPaymentIds, type Scope } from "../../../platform/database/scope.ts";
import type { Erasable } from "../../payments/queries/erasure-marks.ts";

/** How many payments one entry erases. */
export const ERASURE_CHUNK = 100;

const OPEN_STATUSES = STATUSES.filter((status) => !isSettled(status));
export const isOpen = inList(refunds.status, OPEN_STATUSES);
const hasNoOpenRefund = subquery(
  sql`not exists (select 1 from ${refunds} where ${refunds.paymentId} = ${payments.id} and ${isOpen})`,
);

export const paymentsHaveNoOpenRefund = condition(
  ({ ids }: Slots<{ ids: string[] }>) =>
    sql`not exists (select 1 from ${refunds} where ${inList(refunds.paymentId, ids)} and ${isOpen})`,
);

export const noneIsErased = condition(
  ({ ids }: Slots<{ ids: string[] }>) =>
    sql`not exists (select 1 from ${payments} where ${inList(payments.id, ids)} and ${payments.erasedAt} is not null)`,
);

const ERASABLE = {
  id: payments.id,
  workspaceId: payments.workspaceId,
  refunds: rowsOf<{ id: string }>(
    { id: refunds.id },
    sql`from ${refunds} where ${refunds.paymentId} = ${payments.id}`,
  ).as("refunds"),
};

/** A customer's payments, and one more that may have no customer at all. */
export interface Subject extends Scope {
  customer: string[];
  paymentId: string | null;
}

function isOf({ workspaceId, connectionIds, customer, paymentId }: Subject): SQL {
  return sql`${payments.id} in (${customerPaymentIds(workspaceId, customer)} union select ${paymentId})
    and +${inList(payments.connectionId, connectionIds)} and +${payments.erasedAt} is null`;
}

/** The named payment comes last, so that an interrupted erasure can be begun again from it. */
export function listErasable(subject: Subject): Query<Erasable[]> {
  const isNamed = sql`${payments.id} is ${subject.paymentId}`;
  return query(orm.select(ERASABLE).from(payments).where(isOf(subject)).orderBy(isNamed).limit(ERASURE_CHUNK));
}

const refundsOf = (subject: Subject): SQL =>
  sql`${refunds.paymentId} in (select ${payments.id} from ${payments} where ${isOf(subject)})`;

export function listOpenRefunds(subject: Subject): Query<{ id: string }[]> {
  const where = and(refundsOf(subject), isOpen);
  return query(orm.select({ id: refunds.id }).from(refunds).where(where).orderBy(refunds.createdAt).limit(20));
}

export function countErasable(subject: Subject): Query<{ payments: number; refunds: number } | null> {
  const ofRefunds = subquery<number>(sql`(select count(*) from ${refunds} where ${refundsOf(subject)})`);
  const counts = { payments: sql<number>`count(*)`.as("payments"), refunds: ofRefunds.as("refunds") };
  return first(query(orm.select(counts).from(payments).where(isOf(subject))));
}

/** One of the payments for each set of e-mail addresses and customer id that occurs among them. */
export function listPayers(subject: Subject): Query<Pick<Payment, "customerEmail" | "details">[]> {
  const { customerEmail, details } = payments;
  const identity = [customerEmail, sql`${details} ->> 'addresses'`, sql`${details} ->> 'customerId'`];
  return query(
    orm
      .select({ customerEmail, details })
      .from(payments)
      .where(isOf(subject))
      .groupBy(...identity),
  );
}

export interface Spared {
  payments: number;
  /** Any one of them. */
  paymentId: string | null;
}

/** The payments of `other` that an erasure of `subject` leaves. */
export function countSpared(subject: Subject, other: Subject): Query<Spared | null> {
  const counts = {
    payments: sql<number>`count(*)`.as("payments"),
    paymentId: sql<string | null>`min(${payments.id})`.as("payment_id"),
  };
  return first(
    query(
      orm
        .select(counts)
        .from(payments)
        .where(sql`${isOf(other)} and (${isOf(subject)}) is not true`),
    ),
  );
}

export const listRetaining = prepared(() => orm.select().from(workspaces).where(isNotNull(workspaces.retentionDays)));

function isOlderThan(workspaceId: string, before: number): SQL | undefined {
  return and(eq(payments.workspaceId, workspaceId), lt(payments.paidAt, before), isNull(payments.erasedAt));
}

/** Stops counting at `most`. */
export function countOlderThan(workspaceId: string, before: number, most: number): Query<number> {
  const rows = sql`(select 1 from ${through(payments, "payments_not_erased")}
    where ${isOlderThan(workspaceId, before)} limit ${most})`;
  const counted = query(orm.select({ count: sql<number>`count(*)`.as("count") }).from(rows));
  return mapQuery(counted, ([row]) => row?.count ?? 0);
}

export function listOlderThan(workspaceId: string, before: number): Query<Erasable[]> {
  const ids = sql`select ${payments.id} from ${through(payments, "payments_not_erased")}
    where ${isOlderThan(workspaceId, before)} and ${hasNoOpenRefund} limit ${ERASURE_CHUNK}`;
  return query(orm.select(ERASABLE).from(payments).where(sql`${payments.id} in (${ids})`));
}

export const listDueErasures = prepared(({ now }: Slots<{ now: number }>) =>
  orm
    .select(ERASABLE)
    .from(erasuresDue)
    .crossJoin(payments)
    .where(and(lte(erasuresDue.dueAt, now), eq(payments.id, erasuresDue.paymentId), hasNoOpenRefund))
    .limit(ERASURE_CHUNK),
);
