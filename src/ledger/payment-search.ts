/** Reading payments. Every query here enters through an index. */
import { and, type Column, eq, type SQL, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import type { Payment } from "../core/payment.ts";
import type { Sibling } from "../core/refund.ts";
import { type Reading, readingsOf } from "../core/search/readings.ts";
import { cardTerm } from "../core/search/terms.ts";
import { inList, through } from "./fragments.ts";
import { first, mapQuery, orm, prepared, type Query, type Slots } from "./ledger.ts";
import { rowOf } from "./packed-rows.ts";
import type { Found, Window } from "./paging.ts";
import { latestStepOf } from "./payments.ts";
import { customerPaymentIds, paymentIdNamed, paymentIdsNamed, type Reach, withinReach } from "./reach.ts";
import { paymentRefunds } from "./relatives.ts";
import { outsideRefunds, payments, paymentTerms, refunds } from "./schema.ts";
import { pageOf, type SearchRun } from "./survey.ts";

export interface PaymentRecord {
  payment: Payment;
  refunds: Sibling[];
}

export interface PaymentFilter extends Window {
  query?: string;
  amountMinor?: number;
  currency?: string;
  last4?: string;
}

const RECORD = { payment: rowOf(payments).as("payment"), refunds: paymentRefunds().as("refunds") };

const selectNamed = prepared((slots: Slots<Reach & { id: string }>) =>
  orm
    .select(RECORD)
    .from(payments)
    .where(eq(payments.id, paymentIdNamed(slots.id, slots))),
);

export function findPayment(reach: Reach, id: string): Query<PaymentRecord | null> {
  return first(selectNamed({ ...reach, id }));
}

export const findPayments = prepared(({ ids }: Slots<{ ids: string[] }>) =>
  orm
    .select({ ...RECORD, stepId: latestStepOf(payments.id).as("step_id") })
    .from(payments)
    .where(inList(payments.id, ids)),
);

export const findPaymentsKnownAs = prepared(
  ({ names, connectionId }: Slots<{ names: string[]; connectionId: string }>) =>
    orm
      .select({ ...RECORD, stepId: latestStepOf(payments.id).as("step_id") })
      .from(payments)
      .where(and(inList(payments.providerPaymentId, names), sql`+${payments.connectionId} = ${connectionId}`)),
);

const other = alias(paymentTerms, "other");

/** Up to here it is cheaper to walk a name's payments than to trust that its amount is the rarer. */
const COMMON_TERM_ROWS = 100;

function hasTerm(workspaceId: string, term: string, paidAt: Column, paymentId: Column): SQL {
  return sql`exists (select 1 from ${paymentTerms} ${other} where ${other.workspaceId} = ${workspaceId}
    and ${other.term} = ${term} and ${other.paidAt} = ${paidAt} and ${other.paymentId} = ${paymentId})`;
}

/** A condition on `paymentTerms`. */
export function hasTerms({ workspaceId }: Reach, { lead, others, narrower }: Reading): SQL | undefined {
  const isCommon = sql`exists (select 1 from ${paymentTerms} ${other}
    where ${other.workspaceId} = ${workspaceId} and ${other.term} = ${lead} limit 1 offset ${COMMON_TERM_ROWS})`;
  const entry = narrower === undefined ? sql`${lead}` : sql`iif(${isCommon}, ${narrower}, ${lead})`;
  const alsoHas = (narrower === undefined ? others : [lead, ...others]).map((term) =>
    hasTerm(workspaceId, term, paymentTerms.paidAt, paymentTerms.paymentId),
  );
  return and(eq(paymentTerms.workspaceId, workspaceId), eq(paymentTerms.term, entry), ...alsoHas);
}

/** A condition on `payments`. A customer has few, so theirs are checked one by one, however common the words are. */
export function customersMatching({ workspaceId }: Reach, customer: string[], reading?: Reading): SQL | undefined {
  const terms = reading ? [reading.lead, ...reading.others] : [];
  return and(
    sql`${payments.id} in (${customerPaymentIds(workspaceId, customer)})`,
    ...terms.map((term) => hasTerm(workspaceId, term, payments.paidAt, payments.id)),
  );
}

/** By its own ids, or by the provider's id of one of its refunds. */
function isNamed(reach: Reach, id: string): SQL | undefined {
  const ids = sql`select * from ${paymentIdsNamed(id, reach)}
    union all select ${refunds.paymentId} from ${refunds} where ${refunds.providerRefundId} = ${id}
    union all select ${outsideRefunds.paymentId} from ${outsideRefunds} where ${outsideRefunds.key} = ${id}`;
  return and(sql`${payments.id} in (${ids})`, withinReach(reach));
}

function indexFor({ amountMinor, currency }: PaymentFilter): string {
  if (amountMinor !== undefined) return "payments_by_amount";
  return currency === undefined ? "payments_by_time" : "payments_by_currency";
}

export function paymentRuns(reach: Reach, filter: PaymentFilter): SearchRun[] {
  const { amountMinor, currency, last4 } = filter;
  const matches = and(
    amountMinor === undefined ? undefined : eq(payments.amountMinor, amountMinor),
    currency === undefined ? undefined : eq(payments.currency, currency),
  );
  const run = (source: SQL, where: SQL | undefined): SearchRun => ({
    source,
    where: and(where, matches),
    at: payments.paidAt,
    id: payments.id,
  });

  const { customer } = reach;
  const ofCustomer = (ties: string[], reading?: Reading): SearchRun =>
    run(sql`${payments}`, and(customersMatching(reach, ties, reading), withinReach(reach)));
  if (filter.query === undefined && last4 === undefined) {
    if (customer) return [ofCustomer(customer)];
    return reach.connectionIds.map((id) => run(through(payments, indexFor(filter)), eq(payments.connectionId, id)));
  }
  const { paidAt, paymentId } = paymentTerms;
  const byTerm = readingsOf(filter).map((reading): SearchRun => {
    const { isLoose } = reading;
    if (customer) return { ...ofCustomer(customer, reading), isLoose };
    const where = and(hasTerms(reach, reading), eq(payments.id, paymentId), withinReach(reach));
    return { ...run(sql`${paymentTerms} cross join ${payments}`, where), at: paidAt, id: paymentId, isLoose };
  });
  if (filter.query === undefined) return byTerm;
  const hasCard =
    last4 === undefined ? undefined : hasTerm(reach.workspaceId, cardTerm(last4), payments.paidAt, payments.id);
  return [run(sql`${payments}`, and(isNamed(reach, filter.query), hasCard)), ...byTerm];
}

/** The queries whose merged results are the page. */
export function searchPayments(reach: Reach, filter: PaymentFilter): Query<Found<PaymentRecord>>[] {
  return paymentRuns(reach, filter).map((run) => pageOf(RECORD, run, filter));
}

const selectOldest = prepared(({ connectionIds }: Slots<Pick<Reach, "connectionIds">>) => {
  const oldest = sql`select min(${payments.paidAt}) from ${payments} where ${payments.connectionId} = value`;
  return orm.select({ paidAt: sql<number | null>`min((${oldest}))` }).from(sql`json_each(${connectionIds})`);
});

export function oldestPaymentAt(reach: Reach): Query<number | null> {
  return mapQuery(selectOldest(reach), ([row]) => row?.paidAt ?? null);
}
