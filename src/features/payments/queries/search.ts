/** Reading payments. Every query here enters through an index. */
import { and, type Column, eq, not, type SQL, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import type { Payment } from "../../../core/payment/payment.ts";
import { type QueryVariant, variantsOf } from "../../../core/payment/search/query-variants.ts";
import { cardTerm, isShared, nameTerm } from "../../../core/payment/search/terms.ts";
import type { Sibling } from "../../../core/refund/refund.ts";
import { inList, through } from "../../../platform/database/fragments.ts";
import { first, mapQuery, orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import { rowOf } from "../../../platform/database/packed-rows.ts";
import { type IndexRange, pageOf } from "../../../platform/database/page-queries.ts";
import type { Found, Window } from "../../../platform/database/paging.ts";
import { outsideRefunds, paymentKeys, payments, paymentTerms, refunds } from "../../../platform/database/schema.ts";
import {
  customerPaymentIds,
  inScope,
  paymentIdNamed,
  paymentIdsNamed,
  type Scope,
} from "../../../platform/database/scope.ts";
import { withAmountInQuery } from "./amount-in-query.ts";
import { latestStepOf } from "./payments.ts";
import { paymentRefunds } from "./related.ts";

export interface PaymentRecord {
  payment: Payment;
  refunds: Sibling[];
}

export interface PaymentFilter extends Window {
  query?: string;
  amountMinor?: number;
  currency?: string;
  last4?: string;
  /** The currencies that an amount in the query could be of. */
  currenciesInUse?: string[];
}

const RECORD = { payment: rowOf(payments).as("payment"), refunds: paymentRefunds().as("refunds") };

const selectNamed = prepared((slots: Slots<Scope & { id: string }>) =>
  orm
    .select(RECORD)
    .from(payments)
    .where(eq(payments.id, paymentIdNamed(slots.id, slots))),
);

export function findPayment(scope: Scope, id: string): Query<PaymentRecord | null> {
  return first(selectNamed({ ...scope, id }));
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

/** Up to here it is cheaper to walk a name's payments than to trust that its card or amount is the rarer. */
const COMMON_TERM_ROWS = 100;

function hasTerm(workspaceId: string, term: string, paidAt: Column, paymentId: Column): SQL {
  return sql`exists (select 1 from ${paymentTerms} ${other} where ${other.workspaceId} = ${workspaceId}
    and ${other.term} = ${term} and ${other.paidAt} = ${paidAt} and ${other.paymentId} = ${paymentId})`;
}

/** No term holds a later word's initial, so the payment's own list of terms is read for a one-word name with it. */
export function hasInitial({ lead, initial }: QueryVariant, paymentId: Column): SQL | undefined {
  if (initial === undefined) return undefined;
  // Most lists have no term that begins so, and a look at their text spares taking them apart.
  const mayHaveIt = sql`instr(${paymentKeys.terms}, ${JSON.stringify(nameTerm(initial)).slice(0, -1)}) > 0`;
  return sql`exists (select 1 from ${paymentKeys} cross join json_each(${paymentKeys.terms}) as word
    where ${paymentKeys.paymentId} = ${paymentId} and ${mayHaveIt} and instr(word.value, ${nameTerm(initial)}) = 1
    and word.value <> ${lead} and word.value not glob '?*[ ' || char(9) || ']*')`;
}

/** A null key finds nothing at once, whereas a condition beside the key would be tried on every row. */
function keyIf(isWanted: SQL | undefined, key: string): SQL {
  return isWanted ? sql`iif(${isWanted}, ${key}, null)` : sql`${key}`;
}

/** A condition on `paymentTerms`. */
export function hasTerms({ workspaceId }: Scope, variant: QueryVariant, isWanted?: SQL): SQL | undefined {
  const { lead, others, narrower } = variant;
  const isCommon = sql`exists (select 1 from ${paymentTerms} ${other}
    where ${other.workspaceId} = ${workspaceId} and ${other.term} = ${lead} limit 1 offset ${COMMON_TERM_ROWS})`;
  const entry = narrower === undefined ? sql`${lead}` : sql`iif(${isCommon}, ${narrower}, ${lead})`;
  const alsoHas = (narrower === undefined ? others : [lead, ...others]).map((term) =>
    hasTerm(workspaceId, term, paymentTerms.paidAt, paymentTerms.paymentId),
  );
  return and(
    eq(paymentTerms.workspaceId, keyIf(isWanted, workspaceId)),
    eq(paymentTerms.term, entry),
    ...alsoHas,
    hasInitial(variant, paymentTerms.paymentId),
  );
}

/** A condition on `payments` that another index found. */
function fits({ workspaceId }: Scope, variant: QueryVariant): SQL | undefined {
  const terms = [variant.lead, ...variant.others];
  return and(
    ...terms.map((term) => hasTerm(workspaceId, term, payments.paidAt, payments.id)),
    hasInitial(variant, payments.id),
  );
}

/** A condition on `payments`. A customer has few, so theirs are checked one by one, however common the words are. */
export function customersMatching(scope: Scope, customer: string[], variant?: QueryVariant): SQL | undefined {
  const isTheirs = sql`${payments.id} in (${customerPaymentIds(scope.workspaceId, customer)})`;
  return and(isTheirs, variant && fits(scope, variant));
}

/** By its own ids, or by the provider's id of one of its refunds. */
function isNamed(scope: Scope, id: string): SQL | undefined {
  const ids = sql`select * from ${paymentIdsNamed(id, scope)}
    union all select ${refunds.paymentId} from ${refunds} where ${refunds.providerRefundId} = ${id}
    union all select ${outsideRefunds.paymentId} from ${outsideRefunds} where ${outsideRefunds.key} = ${id}`;
  return and(sql`${payments.id} in (${ids})`, inScope(scope));
}

const RARITY_SAMPLE = sql.raw("20");

/** How far back an index must be followed to fill a sample. The earlier, the rarer. */
function sampledSince(source: SQL, paidAt: Column, where: SQL | undefined): SQL {
  return sql`coalesce((select ${paidAt} from ${source} where ${where}
    order by ${paidAt} desc limit 1 offset ${RARITY_SAMPLE}), 0)`;
}

/** On the connection where it is commonest. */
function valueSampledSince({ connectionIds }: Scope, index: string, hasValue: SQL | undefined): SQL {
  const where = and(sql`${payments.connectionId} = value`, hasValue);
  return sql`(select max(${sampledSince(through(payments, index), payments.paidAt, where)})
    from json_each(${JSON.stringify(connectionIds)}))`;
}

function termSampledSince({ workspaceId }: Scope, term: string): SQL {
  const where = and(eq(paymentTerms.workspaceId, workspaceId), eq(paymentTerms.term, term));
  return sampledSince(sql`${paymentTerms}`, paymentTerms.paidAt, where);
}

function rangesFor(scope: Scope, filter: PaymentFilter): IndexRange[] {
  const { amountMinor, currency, last4 } = filter;
  const hasAmount = amountMinor === undefined ? undefined : eq(payments.amountMinor, amountMinor);
  const hasCurrency = currency === undefined ? undefined : eq(payments.currency, currency);
  const range = (source: SQL, where: SQL | undefined): IndexRange => ({
    source,
    where: and(where, hasAmount, hasCurrency),
    at: payments.paidAt,
    id: payments.id,
  });
  const byIndex = (index: string, isWanted?: SQL, where?: SQL): IndexRange[] =>
    scope.connectionIds.map((id) =>
      range(through(payments, index), and(eq(payments.connectionId, keyIf(isWanted, id)), where)),
    );

  /** Two ways to the same payments. SQLite settles which is the rarer before it starts, and walks only that one. */
  const orByCurrency = (usual: (isWanted?: SQL) => IndexRange[], usualSince: SQL, where?: SQL): IndexRange[] => {
    if (!hasCurrency) return usual();
    const isRarer = sql`(${valueSampledSince(scope, "payments_by_currency", hasCurrency)} < ${usualSince})`;
    return [...usual(not(isRarer)), ...byIndex("payments_by_currency", isRarer, where)];
  };

  const { customer } = scope;
  const ofCustomer = (keys: string[], variant?: QueryVariant): IndexRange =>
    range(sql`${payments}`, and(customersMatching(scope, keys, variant), inScope(scope)));
  if (filter.query === undefined && last4 === undefined) {
    if (customer) return [ofCustomer(customer)];
    if (!hasAmount) return byIndex(hasCurrency ? "payments_by_currency" : "payments_by_time");
    const byAmount = (isWanted?: SQL): IndexRange[] => byIndex("payments_by_amount", isWanted);
    return orByCurrency(byAmount, valueSampledSince(scope, "payments_by_amount", hasAmount));
  }
  const { paidAt, paymentId } = paymentTerms;
  const rangesOf = (variant: QueryVariant): IndexRange[] => {
    if (customer) return [ofCustomer(customer, variant)];
    const usual = (isWanted?: SQL): IndexRange[] => {
      const where = and(hasTerms(scope, variant, isWanted), eq(payments.id, paymentId), inScope(scope));
      return [{ ...range(sql`${paymentTerms} cross join ${payments}`, where), at: paidAt, id: paymentId }];
    };
    const { lead, narrower = lead } = variant;
    return isShared(lead) ? orByCurrency(usual, termSampledSince(scope, narrower), fits(scope, variant)) : usual();
  };
  const byTerm = variantsOf(filter).flatMap((variant) =>
    rangesOf(variant).map((each) => ({ ...each, isLoose: variant.isLoose })),
  );
  if (filter.query === undefined) return byTerm;
  const hasCard =
    last4 === undefined ? undefined : hasTerm(scope.workspaceId, cardTerm(last4), payments.paidAt, payments.id);
  return [range(sql`${payments}`, and(isNamed(scope, filter.query), hasCard)), ...byTerm];
}

export function paymentRanges(scope: Scope, filter: PaymentFilter): IndexRange[] {
  return withAmountInQuery(filter, filter.currenciesInUse ?? [], (sought) =>
    rangesFor(scope, { ...filter, ...sought }),
  );
}

/** The queries whose merged results are the page. */
export function searchPayments(scope: Scope, filter: PaymentFilter): Query<Found<PaymentRecord>>[] {
  return paymentRanges(scope, filter).map((range) => pageOf(RECORD, range, filter));
}

const selectOldest = prepared(({ connectionIds }: Slots<Pick<Scope, "connectionIds">>) => {
  const oldest = sql`select min(${payments.paidAt}) from ${payments} where ${payments.connectionId} = value`;
  return orm.select({ paidAt: sql<number | null>`min((${oldest}))` }).from(sql`json_each(${connectionIds})`);
});

export function oldestPaymentAt(scope: Scope): Query<number | null> {
  return mapQuery(selectOldest(scope), ([row]) => row?.paidAt ?? null);
}
