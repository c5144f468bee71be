/** Storing payments, and naming one. */
import { and, type Column, eq, lte, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import { hasRefundsAtProvider, type Payment, type PaymentState } from "../core/payment.ts";
import { nameTermsOf, termsOf } from "../core/search/terms.ts";
import { condition } from "./guards.ts";
import { insertFrom, insertRows, orm, pick, prepared, type Query, type Slots, subquery } from "./ledger.ts";
import { syncOutsideRefunds } from "./outside-refunds.ts";
import { events, payments, paymentTerms, refunds, refundTerms } from "./schema.ts";

const STATE_COLUMNS = [
  "amountMinor",
  "obstacle",
  "disputed",
  "listedRefunds",
  "unlistedMinor",
  "refundedMinor",
  "outsideRefundsVisible",
  "releaseUnclear",
  "readAt",
] as const satisfies (keyof PaymentState)[];

const named = alias(payments, "named");

/** The ids of the payments on these connections that have this id, ours or the provider's. */
export function paymentIdsNamed(id: SQL | string, connectionIds: SQL | string, selection: SQL = sql`${named.id}`): SQL {
  // The plus keeps SQLite from choosing an index on the connection, which would walk all its payments.
  return sql`(select ${selection} from ${payments} ${named}
    where (${named.id} = ${id} or ${named.chargeId} = ${id} or ${named.providerPaymentId} = ${id})
    and +${named.connectionId} in (select value from json_each(${connectionIds})))`;
}

/** Null if two accounts use the same id: that is never settled by guessing. */
export function paymentIdNamed(id: SQL | string, connectionIds: SQL | string): SQL {
  return paymentIdsNamed(id, connectionIds, sql`case when count(*) = 1 then min(${named.id}) end`);
}

export function ofLatestEvent<Value>(column: Column, paymentId: SQLWrapper): SQL<Value | null> {
  return subquery(
    sql`(select ${column} from ${events} where ${events.paymentId} = ${paymentId} order by ${events.sequence} desc limit 1)`,
  );
}

export function latestStepOf(paymentId: SQLWrapper): SQL<string | null> {
  return ofLatestEvent(events.stepId, paymentId);
}

/** A stored payment as it was read. Both are null for one that was not stored. */
export interface PaymentBasis {
  id: string;
  stepId: string | null;
  readAt: number | null;
  /** Labels are added without a new read of the payment. Older entries have no count. */
  labelCount?: number;
}

export const paymentsUnchanged = condition(
  ({ bases }: Slots<{ bases: PaymentBasis[] }>) => sql`not exists (select 1 from json_each(${bases}) as basis
    where ${latestStepOf(sql`basis.value ->> 'id'`)} is not basis.value ->> 'stepId'
    or (select ${payments.readAt} from ${payments} where ${payments.id} = basis.value ->> 'id') is not basis.value ->> 'readAt'
    or (select coalesce(json_array_length(${payments.labels}, '$.references'), 0) from ${payments} where ${payments.id} = basis.value ->> 'id') <> basis.value ->> 'labelCount')`,
);

const updateState = prepared((state: Slots<PaymentState & { id: string }>) =>
  orm
    .update(payments)
    .set(pick(state, STATE_COLUMNS))
    .where(and(eq(payments.id, state.id), lte(payments.readAt, state.readAt))),
);

/** An older read never replaces a newer one. */
export function updatePaymentState(id: string, state: PaymentState): Query {
  return updateState({ ...state, id });
}

const upsertPayments = prepared(({ rows }: Slots<{ rows: Payment[] }>) => {
  const incoming = alias(payments, "excluded");
  const ifNewer = (name: keyof Payment): [string, SQL] => {
    const [ours, theirs]: Column[] = [payments[name], incoming[name]];
    return [name, sql`iif(${incoming.readAt} >= ${payments.readAt}, ${theirs}, ${ours})`];
  };
  return insertRows(payments, rows).onConflictDoUpdate({
    target: payments.id,
    set: {
      ...Object.fromEntries(
        [
          ...STATE_COLUMNS,
          "customerName" as const,
          "customerEmail" as const,
          "details" as const,
          "labels" as const,
        ].map(ifNewer),
      ),
      providerPaymentId: sql`iif(${incoming.providerPaymentId} = ${payments.chargeId}, ${payments.providerPaymentId}, ${incoming.providerPaymentId})`,
      orderId: sql`iif(${payments.orderIdIsRecorded} > ${incoming.orderIdIsRecorded}, ${payments.orderId}, ${incoming.orderId})`,
      orderIdIsRecorded: sql`max(${payments.orderIdIsRecorded}, ${incoming.orderIdIsRecorded})`,
    },
  });
});

type TermRow = typeof paymentTerms.$inferSelect;

const insertTerms = prepared(({ rows }: Slots<{ rows: TermRow[] }>) =>
  insertRows(paymentTerms, rows).onConflictDoNothing(),
);

const deleteTerms = prepared(({ rows }: Slots<{ rows: TermRow[] }>) => {
  const { workspaceId, term, paidAt, paymentId } = paymentTerms;
  return orm.delete(paymentTerms).where(sql`(${workspaceId}, ${term}, ${paidAt}, ${paymentId}) in
    (select value ->> 'workspaceId', value ->> 'term', value ->> 'paidAt', value ->> 'paymentId' from json_each(${rows}))`);
});

function termRows(payment: Payment, except: readonly string[] = []): TermRow[] {
  const { workspaceId, paidAt, id } = payment;
  const terms = termsOf(payment).filter((term) => !except.includes(term));
  return terms.map((term) => ({ workspaceId, term, paidAt, paymentId: id }));
}

interface Renaming {
  id: string;
  from: string[];
  to: string[];
}

function renaming(previous: Payment, payment: Payment): Renaming[] {
  const [from, to] = [nameTermsOf(previous), nameTermsOf(payment)];
  return from.join() === to.join() ? [] : [{ id: payment.id, from, to }];
}

function refundsWithTerms(renamed: SQL, side: "from" | "to"): SQL {
  return sql`from json_each(${renamed}) as renaming cross join ${refunds} cross join json_each(renaming.value -> ${side}) as name
    where ${refunds.paymentId} = renaming.value ->> 'id'`;
}

const deleteRefundTerms = prepared(({ renamed }: Slots<{ renamed: Renaming[] }>) => {
  const { workspaceId, term, createdAt, refundId } = refundTerms;
  return orm.delete(refundTerms).where(sql`(${workspaceId}, ${term}, ${createdAt}, ${refundId}) in
    (select ${refunds.workspaceId}, name.value, ${refunds.createdAt}, ${refunds.id} ${refundsWithTerms(renamed, "from")})`);
});

const insertRefundTerms = prepared(({ renamed }: Slots<{ renamed: Renaming[] }>) => {
  const row = {
    workspaceId: refunds.workspaceId,
    term: sql`name.value`,
    createdAt: refunds.createdAt,
    refundId: refunds.id,
  };
  return insertFrom(refundTerms, row, refundsWithTerms(renamed, "to")).onConflictDoNothing();
});

/** Stores payments with all that is derived from them, in a few statements however many there are. */
export function savePayments(changes: readonly { payment: Payment; previous: Payment | null }[]): Query[] {
  const added = changes.flatMap(({ payment }) => termRows(payment));
  const dropped = changes.flatMap(({ payment, previous }) => (previous ? termRows(previous, termsOf(payment)) : []));
  const writes: Query[] = [upsertPayments({ rows: changes.map(({ payment }) => payment) })];
  if (added.length > 0) writes.push(insertTerms({ rows: added }));
  if (dropped.length > 0) writes.push(deleteTerms({ rows: dropped }));
  const renamed = changes.flatMap(({ payment, previous }) => (previous ? renaming(previous, payment) : []));
  if (renamed.length > 0) writes.push(deleteRefundTerms({ renamed }), insertRefundTerms({ renamed }));
  const refunded = changes.filter(
    ({ payment, previous }) => hasRefundsAtProvider(payment) || (previous && hasRefundsAtProvider(previous)),
  );
  if (refunded.length > 0) writes.push(...syncOutsideRefunds(refunded.map(({ payment }) => payment.id)));
  return writes;
}
