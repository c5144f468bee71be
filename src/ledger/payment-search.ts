/** Reading payments. Every query here enters through an index. */
import { and, desc, eq, type SQL, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import type { Payment } from "../core/payment.ts";
import type { Sibling } from "../core/refund.ts";
import { readingsOf } from "../core/search-terms.ts";
import { first, inList, mapQuery, orm, prepared, type Query, query, rowOf, type Slots } from "./ledger.ts";
import { inWindow, type Window } from "./paging.ts";
import { paymentIdNamed, paymentIdsNamed } from "./payments.ts";
import { payments, paymentTerms } from "./schema.ts";
import { paymentRefunds } from "./situation.ts";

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
  orm.select(RECORD).from(payments).where(inList(payments.id, ids)),
);

/** Checked on rows that another index found. The plus keeps SQLite from starting at this column instead. */
export function withinReach({ connectionIds }: Reach): SQL {
  return sql`+${inList(payments.connectionId, connectionIds)}`;
}

/** One condition on `paymentTerms` for each way to read the text. */
export function termMatches({ workspaceId }: Reach, text: string): SQL[] {
  const other = alias(paymentTerms, "other");
  return readingsOf(text).map(([lead = "", ...rest]) => {
    const alsoHas = rest.map(
      (term) => sql`exists (select 1 from ${paymentTerms} ${other} where ${other.workspaceId} = ${workspaceId}
        and ${other.term} = ${term} and ${other.paidAt} = ${paymentTerms.paidAt} and ${other.paymentId} = ${paymentTerms.paymentId})`,
    );
    return sql`${and(eq(paymentTerms.workspaceId, workspaceId), eq(paymentTerms.term, lead), ...alsoHas)}`;
  });
}

/** The queries whose merged results are the page. */
export function searchPayments(reach: Reach, filter: PaymentFilter): Query<PaymentRecord[]>[] {
  const { amountMinor, currency, limit } = filter;
  const byAmount = amountMinor === undefined ? undefined : eq(payments.amountMinor, amountMinor);
  const currencyColumn = byAmount ? sql`+${payments.currency}` : payments.currency;
  const matches = and(byAmount, currency === undefined ? undefined : sql`${currencyColumn} = ${currency}`);
  const inTime = inWindow(payments.paidAt, payments.id, filter);
  const newestFirst = (where: SQL | undefined): Query<PaymentRecord[]> =>
    query(
      orm
        .select(RECORD)
        .from(payments)
        .where(where)
        .orderBy(desc(payments.paidAt), desc(payments.id))
        .limit(limit + 1),
    );

  if (filter.query === undefined) {
    return reach.connectionIds.map((id) => newestFirst(and(eq(payments.connectionId, id), matches, inTime)));
  }
  const isNamed = sql`${payments.id} in ${paymentIdsNamed(filter.query, JSON.stringify(reach.connectionIds))}`;
  const byTerm = termMatches(reach, filter.query).map((hasTerms) =>
    query(
      orm
        .select(RECORD)
        .from(paymentTerms)
        .crossJoin(payments)
        .where(
          and(
            hasTerms,
            inWindow(paymentTerms.paidAt, paymentTerms.paymentId, filter),
            eq(payments.id, paymentTerms.paymentId),
            withinReach(reach),
            matches,
          ),
        )
        .orderBy(desc(paymentTerms.paidAt), desc(paymentTerms.paymentId))
        .limit(limit + 1),
    ),
  );
  return [newestFirst(and(isNamed, matches, inTime)), ...byTerm];
}

const selectOldest = prepared(({ connectionIds }: Slots<Pick<Reach, "connectionIds">>) => {
  const oldest = sql`select min(${payments.paidAt}) from ${payments} where ${payments.connectionId} = value`;
  return orm.select({ paidAt: sql<number | null>`min((${oldest}))` }).from(sql`json_each(${connectionIds})`);
});

export function oldestPaymentAt(reach: Reach): Query<number | null> {
  return mapQuery(selectOldest(reach), ([row]) => row?.paidAt ?? null);
}
