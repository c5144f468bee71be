/** Storing payments, and naming one. */
import { and, type Column, eq, getTableColumns, lte, type SQL, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import type { Payment, PaymentState } from "../core/payment.ts";
import { termsOf } from "../core/search-terms.ts";
import { orm, pick, prepared, type Query, query, type Slots } from "./ledger.ts";
import { payments, paymentTerms } from "./schema.ts";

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

/** An older read never replaces a newer one. */
export const updatePaymentState = prepared((state: Slots<PaymentState & { id: string }>) =>
  orm
    .update(payments)
    .set(pick(state, STATE_COLUMNS))
    .where(and(eq(payments.id, state.id), lte(payments.readAt, state.readAt))),
);

const PAYMENT_FIELDS = Object.keys(getTableColumns(payments)) as (keyof Payment)[];

/** Selects JSON rows, so that one statement stores a whole page of payments. */
function fromJsonRows(rows: SQL, width: number): SQL {
  const columns = Array.from({ length: width }, (_, position) => `value ->> ${position}`);
  return sql`select ${sql.raw(columns.join(", "))} from json_each(${rows}) where true`;
}

const upsertPayments = prepared(({ rows }: Slots<{ rows: unknown[][] }>) => {
  const incoming = alias(payments, "excluded");
  const ifNewer = (name: keyof Payment): [string, SQL] => {
    const [ours, theirs]: Column[] = [payments[name], incoming[name]];
    return [name, sql`iif(${incoming.readAt} >= ${payments.readAt}, ${theirs}, ${ours})`];
  };
  return orm
    .insert(payments)
    .select(fromJsonRows(rows, PAYMENT_FIELDS.length))
    .onConflictDoUpdate({
      target: payments.id,
      set: {
        ...Object.fromEntries([...STATE_COLUMNS, "customerName" as const, "customerEmail" as const].map(ifNewer)),
        providerPaymentId: sql`iif(${incoming.providerPaymentId} = ${payments.chargeId}, ${payments.providerPaymentId}, ${incoming.providerPaymentId})`,
        orderId: sql`iif(${payments.orderIdIsRecorded} > ${incoming.orderIdIsRecorded}, ${payments.orderId}, ${incoming.orderId})`,
        orderIdIsRecorded: sql`max(${payments.orderIdIsRecorded}, ${incoming.orderIdIsRecorded})`,
      },
    });
});

const insertTerms = prepared(({ rows }: Slots<{ rows: unknown[][] }>) =>
  orm.insert(paymentTerms).select(fromJsonRows(rows, 4)).onConflictDoNothing(),
);

function termRows(payment: Payment, except: readonly string[] = []): unknown[][] {
  const terms = termsOf(payment).filter((term) => !except.includes(term));
  return terms.map((term) => [payment.workspaceId, term, payment.paidAt, payment.id]);
}

/** Stores payments with their search terms, in at most three statements however many there are. */
export function savePayments(changes: readonly { payment: Payment; previous: Payment | null }[]): Query[] {
  const rows = changes.map(({ payment }) => PAYMENT_FIELDS.map((field) => payment[field]));
  const added = changes.flatMap(({ payment }) => termRows(payment));
  const dropped = changes.flatMap(({ payment, previous }) => (previous ? termRows(previous, termsOf(payment)) : []));
  const writes: Query[] = [upsertPayments({ rows })];
  if (added.length > 0) writes.push(insertTerms({ rows: added }));
  if (dropped.length > 0) {
    const { workspaceId, term, paidAt, paymentId } = paymentTerms;
    const droppedRows = fromJsonRows(sql`${JSON.stringify(dropped)}`, 4);
    writes.push(
      query(
        orm.delete(paymentTerms).where(sql`(${workspaceId}, ${term}, ${paidAt}, ${paymentId}) in (${droppedRows})`),
      ),
    );
  }
  return writes;
}
