/** Keeps the search indexes in step with each payment's list of terms. It needs no text that is not in the ledger. */
import { type SQL, sql } from "drizzle-orm";
import { inList, insertFrom, insertRows } from "./fragments.ts";
import { orm, prepared, type Query, type Slots } from "./ledger.ts";
import { paymentKeys, payments, paymentTerms, refunds, refundTerms } from "./schema.ts";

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

const deleteKeys = prepared(({ ids }: Ids) => orm.delete(paymentKeys).where(inList(paymentKeys.paymentId, ids)));

type Keys = typeof paymentKeys.$inferSelect;

const insertKeys = prepared(({ rows }: Slots<{ rows: Keys[] }>) => insertRows(paymentKeys, rows));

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

export function removeTerms(ids: string[]): Query[] {
  return [deletePaymentTerms({ ids }), deleteRefundTerms({ ids }), deleteKeys({ ids })];
}

/** The payments must be stored, and have no terms. */
export function addTerms(rows: Keys[]): Query[] {
  const ids = rows.map(({ paymentId }) => paymentId);
  return [insertKeys({ rows }), insertPaymentTerms({ ids }), indexRefunds({ ids })];
}
