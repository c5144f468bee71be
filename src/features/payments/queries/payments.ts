/** Storing payments. */
import { and, type Column, eq, lte, ne, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import { customerKeysOf } from "../../../core/payment/customers.ts";
import { hasRefundsAtProvider, type Payment, type PaymentState } from "../../../core/payment/payment.ts";
import { termsOf } from "../../../core/payment/search/terms.ts";
import { insertRows, pick, subquery } from "../../../platform/database/fragments.ts";
import { condition } from "../../../platform/database/guards.ts";
import { orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import { events, payments } from "../../../platform/database/schema.ts";
import { syncOutsideRefunds } from "./outside-refunds.ts";
import { addTerms, removeTerms } from "./search-index.ts";

const STATE_COLUMNS = [
  "amountMinor",
  "obstacle",
  "disputed",
  "listedRefunds",
  "unlistedMinor",
  "refundedMinor",
  "outsideRefundsVisible",
  "releaseUnclear",
  "methodTerms",
  "readAt",
] as const satisfies (keyof PaymentState)[];

export function ofLatestEvent<Value>(column: Column, paymentId: SQLWrapper): SQL<Value | null> {
  return subquery(
    sql`(select ${column} from ${events} where ${events.paymentId} = ${paymentId} order by ${events.sequence} desc limit 1)`,
  );
}

export function latestStepOf(paymentId: SQLWrapper): SQL<string | null> {
  return ofLatestEvent(events.stepId, paymentId);
}

/** A stored payment as it was read. All but the id are null for one that was not stored. */
export interface PaymentBasis {
  id: string;
  stepId: string | null;
  readAt: number | null;
  revision: number | null;
}

const nextRevision = sql`coalesce(${payments.revision}, 0) + 1`;

/** The revision shows a change to any field. The time of the read shows that the row exists. */
export const paymentsUnchanged = condition(
  ({ bases }: Slots<{ bases: PaymentBasis[] }>) => sql`not exists (select 1 from json_each(${bases}) as basis
    left join ${payments} on ${payments.id} = basis.value ->> 'id'
    where ${latestStepOf(sql`basis.value ->> 'id'`)} is not basis.value ->> 'stepId'
    or ${payments.readAt} is not basis.value ->> 'readAt'
    or ${payments.revision} is not basis.value ->> 'revision')`,
);

type StateSlots = Slots<PaymentState & { id: string }>;

const isNoNewerThan = (state: StateSlots): SQL | undefined =>
  and(eq(payments.id, state.id), lte(payments.readAt, state.readAt));

/** Apart from the rest, because setting an indexed column writes its index even if the value is the same. */
const updateAmount = prepared((state: StateSlots) =>
  orm
    .update(payments)
    .set({ amountMinor: state.amountMinor })
    .where(and(isNoNewerThan(state), ne(payments.amountMinor, state.amountMinor))),
);

const updateRest = prepared((state: StateSlots) =>
  orm
    .update(payments)
    .set({ ...pick(state, STATE_COLUMNS), amountMinor: undefined, revision: nextRevision })
    .where(isNoNewerThan(state)),
);

/** By their own time, since the read that overtakes this one may not have looked for them. */
const updateSignals = prepared(({ id, signals }: Slots<Pick<Payment, "id" | "signals">>) =>
  orm
    .update(payments)
    .set({ signals, revision: nextRevision })
    .where(
      and(
        eq(payments.id, id),
        sql`${payments.signals} is not ${signals}`,
        sql`coalesce(${payments.signals} ->> 'readAt', 0) <= ${signals} ->> 'readAt'`,
      ),
    ),
);

/** An older read never replaces a newer one. */
export function updatePaymentState(id: string, state: PaymentState): Query[] {
  const updates = [updateAmount, updateRest].map((update) => update({ ...state, id }));
  return state.signals ? [...updates, updateSignals({ id, signals: state.signals })] : updates;
}

const CHANGING_COLUMNS = [
  ...STATE_COLUMNS,
  "signals",
  "providerPaymentId",
  "orderId",
  "orderIdIsRecorded",
  "customerName",
  "customerEmail",
  "details",
  "labels",
  "purchase",
  "erasedAt",
] as const satisfies (keyof Payment)[];

/** All that storing it could change, apart from the times at which it was read. */
function factsOf(payment: Payment): string {
  const facts = { ...pick(payment, CHANGING_COLUMNS), readAt: null, signals: payment.signals?.found };
  return JSON.stringify(facts);
}

export function hasSameFacts(payment: Payment, other: Payment): boolean {
  return factsOf(payment) === factsOf(other);
}

/** Goes round the journal, so no guard may read it. A payment that has changed since it was compared is passed over. */
export const markChecked = prepared(({ reads }: Slots<{ reads: Omit<PaymentBasis, "stepId">[] }>) =>
  orm
    .update(payments)
    .set({ checkedAt: sql`max(coalesce(${payments.checkedAt}, 0), seen.value ->> 'readAt')` })
    .from(sql`json_each(${reads}) as seen`)
    .where(sql`${payments.id} = seen.value ->> 'id' and ${payments.revision} is seen.value ->> 'revision'`),
);

/** Goes round the journal, so no guard may read it. */
export const markPurchaseChecked = prepared(({ id, readAt }: Slots<{ id: string; readAt: number }>) =>
  orm
    .update(payments)
    .set({ purchaseCheckedAt: sql`max(coalesce(${payments.purchaseCheckedAt}, 0), ${readAt})` })
    .where(eq(payments.id, id)),
);

const upsertPayments = prepared(({ rows }: Slots<{ rows: Payment[] }>) => {
  const incoming = alias(payments, "excluded");
  const set = Object.fromEntries(CHANGING_COLUMNS.map((name) => [name, sql`${incoming[name]}`]));
  return insertRows(payments, rows).onConflictDoUpdate({
    target: payments.id,
    set: { ...set, revision: nextRevision },
  });
});

export interface Saving {
  payment: Payment;
  hasNewTerms: boolean;
  hasOrHadRefunds: boolean;
}

const indexedUnder = (payment: Payment): string => JSON.stringify([termsOf(payment), customerKeysOf(payment)]);

export function savingOf(payment: Payment, previous: Payment | null, mustIndex = false): Saving {
  return {
    payment,
    hasNewTerms: mustIndex || !previous?.details || indexedUnder(previous) !== indexedUnder(payment),
    hasOrHadRefunds: hasRefundsAtProvider(payment) || (previous !== null && hasRefundsAtProvider(previous)),
  };
}

/** Stores payments with all that is derived from them, in a few statements however many there are. */
export function savePayments(savings: readonly Saving[]): Query[] {
  const where = (flag: Exclude<keyof Saving, "payment">): Payment[] =>
    savings.filter((saving) => saving[flag]).map(({ payment }) => payment);
  const writes: Query[] = [upsertPayments({ rows: savings.map(({ payment }) => payment) })];
  const changed = where("hasNewTerms");
  if (changed.length > 0) writes.push(...removeTerms(changed.map(({ id }) => id)), ...addTerms(changed));
  const refunded = where("hasOrHadRefunds").map(({ id }) => id);
  if (refunded.length > 0) writes.push(...syncOutsideRefunds(refunded));
  return writes;
}
