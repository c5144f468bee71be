/** Keeps the search indexes and customer keys in step with each payment. Removing them needs only the payment's id. */
import { and, isNull, type SQL, sql } from "drizzle-orm";
import { customerKeysOf } from "../../../core/payment/customers.ts";
import type { Payment } from "../../../core/payment/payment.ts";
import { termsOf } from "../../../core/payment/search/terms.ts";
import { inList, insertFrom, insertRows } from "../../../platform/database/fragments.ts";
import { orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import {
  customerKeys,
  INDEX_VERSION,
  outsideRefunds,
  outsideRefundTerms,
  paymentKeys,
  payments,
  paymentTerms,
  refunds,
  refundTerms,
} from "../../../platform/database/schema.ts";

type Ids = Slots<{ ids: string[] }>;

/** One word of a name: a tab, then nothing that marks another kind of term. */
const isOneName = sql.raw(`term.value glob char(9) || '[^*@#%]*' and term.value not glob '?*[ ' || char(9) || ']*'`);

const termsOfPayments = (ids: SQL): SQL =>
  sql`from ${paymentKeys} cross join ${payments} cross join json_each(${paymentKeys.terms}) as term
    where ${inList(paymentKeys.paymentId, ids)} and ${payments.id} = ${paymentKeys.paymentId}`;

const namesOfRefunds = (ids: SQL): SQL =>
  sql`from ${paymentKeys} cross join ${refunds} cross join json_each(${paymentKeys.terms}) as term
    where ${inList(paymentKeys.paymentId, ids)} and ${refunds.paymentId} = ${paymentKeys.paymentId} and ${isOneName}`;

const deletePaymentTerms = prepared(({ ids }: Ids) => {
  const { workspaceId, term, paidAt, paymentId } = paymentTerms;
  return orm.delete(paymentTerms).where(sql`(${workspaceId}, ${term}, ${paidAt}, ${paymentId}) in
    (select ${payments.workspaceId}, term.value, ${payments.paidAt}, ${payments.id} ${termsOfPayments(ids)})`);
});

const deleteRefundTerms = prepared(({ ids }: Ids) => {
  const { workspaceId, term, createdAt, refundId } = refundTerms;
  return orm.delete(refundTerms).where(sql`(${workspaceId}, ${term}, ${createdAt}, ${refundId}) in
    (select ${refunds.workspaceId}, term.value, ${refunds.createdAt}, ${refunds.id} ${namesOfRefunds(ids)})`);
});

/** The customer keys and the terms of direct refunds go with it, by their foreign keys. */
const deleteKeys = prepared(({ ids }: Ids) => orm.delete(paymentKeys).where(inList(paymentKeys.paymentId, ids)));

type Keys = typeof paymentKeys.$inferSelect;

const insertKeys = prepared(({ rows }: Slots<{ rows: Keys[] }>) => insertRows(paymentKeys, rows));

type CustomerKey = typeof customerKeys.$inferSelect;

const insertCustomerKeys = prepared(({ rows }: Slots<{ rows: CustomerKey[] }>) => insertRows(customerKeys, rows));

const markIndexed = prepared(({ ids }: Ids) =>
  orm
    .update(payments)
    .set({ isIndexed: 1 })
    .where(and(inList(payments.id, ids), isNull(payments.isIndexed))),
);

const insertPaymentTerms = prepared(({ ids }: Ids) => {
  const row = {
    workspaceId: payments.workspaceId,
    term: sql`term.value`,
    paidAt: payments.paidAt,
    paymentId: payments.id,
  };
  return insertFrom(paymentTerms, row, termsOfPayments(ids)).onConflictDoNothing();
});

/** Indexes the refunds of these payments by their customer's names. */
export const indexRefunds = prepared(({ ids }: Ids) => {
  const row = {
    workspaceId: refunds.workspaceId,
    term: sql`term.value`,
    createdAt: refunds.createdAt,
    refundId: refunds.id,
  };
  return insertFrom(refundTerms, row, namesOfRefunds(ids)).onConflictDoNothing();
});

/** Indexes those of these payments that have a direct refund by their customer's names. */
export const indexOutsideRefunds = prepared(({ ids }: Ids) => {
  const refunded = sql`(select json_group_array(distinct ${outsideRefunds.paymentId}) from ${outsideRefunds}
    where ${inList(outsideRefunds.paymentId, ids)})`;
  const row = { workspaceId: payments.workspaceId, term: sql`term.value`, paymentId: payments.id };
  return insertFrom(outsideRefundTerms, row, sql`${termsOfPayments(refunded)} and ${isOneName}`).onConflictDoNothing();
});

export function removeTerms(ids: string[]): Query[] {
  return [deletePaymentTerms({ ids }), deleteRefundTerms({ ids }), deleteKeys({ ids })];
}

/** The payments must be stored, and have no terms. */
export function addTerms(stored: readonly Payment[]): Query[] {
  const ids = stored.map(({ id }) => id);
  const lists = stored.map((payment) => ({
    paymentId: payment.id,
    terms: termsOf(payment),
    indexVersion: INDEX_VERSION,
  }));
  const keys = stored.flatMap((payment) => {
    const { id: paymentId, workspaceId, paidAt } = payment;
    return customerKeysOf(payment).map((key) => ({ workspaceId, key, paidAt, paymentId }));
  });
  const withoutDetails = stored.filter(({ details, erasedAt }) => !details && !erasedAt).map(({ id }) => id);
  return [
    insertKeys({ rows: lists }),
    insertCustomerKeys({ rows: keys }),
    insertPaymentTerms({ ids }),
    indexRefunds({ ids }),
    indexOutsideRefunds({ ids }),
    ...(withoutDetails.length > 0 ? [markIndexed({ ids: withoutDetails })] : []),
  ];
}
