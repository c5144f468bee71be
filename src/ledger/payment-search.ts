/** Reading payments. Every query here enters through an index. */
import { and, type Column, desc, eq, type SQL, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import type { Payment } from "../core/payment.ts";
import type { Sibling } from "../core/refund.ts";
import { type Reading, readingsOf } from "../core/search-terms.ts";
import { first, inList, mapQuery, orm, prepared, type Query, query, rowOf, type Slots, through } from "./ledger.ts";
import { inWindow, type Window } from "./paging.ts";
import { latestStepOf, paymentIdNamed, paymentIdsNamed } from "./payments.ts";
import { paymentRefunds } from "./relatives.ts";
import { payments, paymentTerms } from "./schema.ts";

export interface PaymentRecord {
  payment: Payment;
  refunds: Sibling[];
}

/** What an actor may see. */
export interface Reach {
  workspaceId: string;
  connectionIds: string[];
}

export interface PaymentFilter extends Window {
  query?: string;
  amountMinor?: number;
  currency?: string;
}

const RECORD = { payment: rowOf(payments).as("payment"), refunds: paymentRefunds().as("refunds") };

const selectNamed = prepared(({ id, connectionIds }: Slots<{ id: string; connectionIds: string[] }>) =>
  orm
    .select(RECORD)
    .from(payments)
    .where(eq(payments.id, paymentIdNamed(id, connectionIds))),
);

export function findPayment({ connectionIds }: Reach, id: string): Query<PaymentRecord | null> {
  return first(selectNamed({ id, connectionIds }));
}

export const findPayments = prepared(({ ids }: Slots<{ ids: string[] }>) =>
  orm
    .select({ ...RECORD, stepId: latestStepOf(payments.id).as("step_id") })
    .from(payments)
    .where(inList(payments.id, ids)),
);

/** Checked on rows that another index found. The plus keeps SQLite from starting at this column instead. */
export function withinReach({ connectionIds }: Reach): SQL {
  return sql`+${inList(payments.connectionId, connectionIds)}`;
}

/** A condition on `paymentTerms`. */
export function hasTerms({ workspaceId }: Reach, { lead, others }: Reading): SQL | undefined {
  const other = alias(paymentTerms, "other");
  const alsoHas = others.map(
    (term) => sql`exists (select 1 from ${paymentTerms} ${other} where ${other.workspaceId} = ${workspaceId}
      and ${other.term} = ${term} and ${other.paidAt} = ${paymentTerms.paidAt} and ${other.paymentId} = ${paymentTerms.paymentId})`,
  );
  return and(eq(paymentTerms.workspaceId, workspaceId), eq(paymentTerms.term, lead), ...alsoHas);
}

function indexFor({ amountMinor, currency }: PaymentFilter): string {
  if (amountMinor !== undefined) return "payments_by_amount";
  return currency === undefined ? "payments_by_time" : "payments_by_currency";
}

/** The queries whose merged results are the page. */
export function searchPayments(reach: Reach, filter: PaymentFilter): Query<PaymentRecord[]>[] {
  const { amountMinor, currency, limit } = filter;
  const matches = and(
    amountMinor === undefined ? undefined : eq(payments.amountMinor, amountMinor),
    currency === undefined ? undefined : eq(payments.currency, currency),
  );
  const newestFirst = (
    source: SQL,
    where: SQL | undefined,
    at: Column = payments.paidAt,
    id: Column = payments.id,
  ): Query<PaymentRecord[]> =>
    query(
      orm
        .select(RECORD)
        .from(source)
        .where(and(where, matches, inWindow(at, id, filter)))
        .orderBy(desc(at), desc(id))
        .limit(limit + 1),
    );

  if (filter.query === undefined) {
    return reach.connectionIds.map((id) =>
      newestFirst(through(payments, indexFor(filter)), eq(payments.connectionId, id)),
    );
  }
  const isNamed = sql`${payments.id} in ${paymentIdsNamed(filter.query, JSON.stringify(reach.connectionIds))}`;
  const { paidAt, paymentId } = paymentTerms;
  const byTerm = readingsOf(filter.query, amountMinor).map((reading) =>
    newestFirst(
      sql`${paymentTerms} cross join ${payments}`,
      and(hasTerms(reach, reading), eq(payments.id, paymentId), withinReach(reach)),
      paidAt,
      paymentId,
    ),
  );
  return [newestFirst(sql`${payments}`, isNamed), ...byTerm];
}

const selectOldest = prepared(({ connectionIds }: Slots<Pick<Reach, "connectionIds">>) => {
  const oldest = sql`select min(${payments.paidAt}) from ${payments} where ${payments.connectionId} = value`;
  return orm.select({ paidAt: sql<number | null>`min((${oldest}))` }).from(sql`json_each(${connectionIds})`);
});

export function oldestPaymentAt(reach: Reach): Query<number | null> {
  return mapQuery(selectOldest(reach), ([row]) => row?.paidAt ?? null);
}
