/** Reading refunds. These reads go straight to the ledger, past the Durable Object. */

import { and, type Column, eq, gt, lte, type SQL, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import type { Payment } from "../../../core/payment/payment.ts";
import { type QueryVariant, variantsOf } from "../../../core/payment/search/query-variants.ts";
import type { Refund, RefundEvent, Status } from "../../../core/refund/refund.ts";
import { through } from "../../../platform/database/fragments.ts";
import { first, mapQuery, orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import { rowOf } from "../../../platform/database/packed-rows.ts";
import { type IndexRange, pageOf } from "../../../platform/database/page-queries.ts";
import type { Found, Window } from "../../../platform/database/paging.ts";
import { events, payments, paymentTerms, refunds, refundTerms } from "../../../platform/database/schema.ts";
import { inScope, paymentIdsNamed, type Scope } from "../../../platform/database/scope.ts";
import { customersMatching, hasInitial, hasTerms } from "../../payments/queries/search.ts";

export interface RefundRecord {
  refund: Refund;
  payment: Payment;
}

export interface RefundFilter extends Window {
  amountMinor?: number;
  currency?: string;
  agentId?: string;
  refundId?: string;
  paymentId?: string;
  status?: Status;
  /** The text, and the ids of the refunds that it could name by itself. */
  query?: { text: string; refundIds: string[] };
}

export const REFUND_RECORD = { refund: rowOf(refunds).as("refund"), payment: rowOf(payments).as("payment") };

function selectRefunds(where: SQL | undefined) {
  return orm
    .select(REFUND_RECORD)
    .from(sql`${refunds} cross join ${payments}`)
    .where(and(eq(payments.id, refunds.paymentId), where));
}

const selectVersion = prepared(({ id }: Slots<{ id: string }>) =>
  orm.select({ version: refunds.version }).from(refunds).where(eq(refunds.id, id)),
);

export function readVersion(id: string): Query<number | null> {
  return mapQuery(first(selectVersion({ id })), (row) => row?.version ?? null);
}

const selectInScope = prepared((slots: Slots<Scope & { id: string }>) =>
  selectRefunds(and(eq(refunds.id, slots.id), inScope(slots))),
);

export function findRefundWithin(scope: Scope, id: string): Query<RefundRecord | null> {
  return first(selectInScope({ ...scope, id }));
}

const selectEvents = prepared(({ id }: Slots<{ id: string }>) => {
  const paymentId = orm.select({ id: refunds.paymentId }).from(refunds).where(eq(refunds.id, id));
  return orm
    .select()
    .from(events)
    .where(and(eq(events.paymentId, paymentId), eq(events.refundId, id)))
    .orderBy(events.sequence);
});

export function listEvents(refundId: string): Query<RefundEvent[]> {
  return selectEvents({ id: refundId });
}

/**
 * An index of `refunds` under a name of its own, joined to the table. SQLite then filters within the index, and fetches
 * only the rows that match. Under one name it would fetch every row first, since the table has no rowid.
 */
const listed = alias(refunds, "refund_index");
type Filtered = typeof refunds | typeof listed;

/** A request past its expiry reads as expired, so each such status is two ranges of the index. */
function statusConditions(table: Filtered, status: Status | undefined, now: number): (SQL | undefined)[] {
  const isAwaiting = eq(table.status, "awaiting_approval");
  if (status === undefined) return [undefined];
  if (status === "awaiting_approval") return [and(isAwaiting, gt(refunds.expiresAt, now))];
  if (status === "expired") return [eq(table.status, status), and(isAwaiting, lte(refunds.expiresAt, now))];
  return [eq(table.status, status)];
}

/** One way into the refunds: where to start, and the columns that come in order from there. */
interface Entry {
  source: SQL;
  where?: SQL;
  order?: [at: Column, id: Column];
  isLoose?: boolean;
  /** Where the filters are tried, if not on `refunds`. */
  filtered?: Filtered;
}

function ofPayment(scope: Scope, id: string): SQL {
  return sql`${refunds.paymentId} in ${paymentIdsNamed(id, scope)}`;
}

function ofCustomer(scope: Scope, customer: string[], variant?: QueryVariant): Entry {
  const where = sql`${refunds.paymentId} in (select ${payments.id} from ${payments} where ${customersMatching(scope, customer, variant)})`;
  return { source: sql`${refunds}`, where, isLoose: variant?.isLoose };
}

/** "#881" and "881" are one ticket. */
function byReference(scope: Scope, text: string): Entry[] {
  const bare = text.replace(/^#\s*/, "");
  return [bare, `#${bare}`].map((reference): Entry => {
    const isIt = sql`${refunds.reference} is not null and lower(${refunds.reference}) = lower(${reference})`;
    if (!scope.customer)
      return {
        source: through(refunds, "refunds_by_reference"),
        where: and(eq(refunds.workspaceId, scope.workspaceId), isIt),
      };
    const theirs = ofCustomer(scope, scope.customer);
    return { ...theirs, where: and(theirs.where, isIt) };
  });
}

function entriesForText(scope: Scope, { text, refundIds }: NonNullable<RefundFilter["query"]>): Entry[] {
  const source = sql`${refunds}`;
  const byVariant = variantsOf({ query: text }).map((variant): Entry => {
    const { oneName, isLoose } = variant;
    if (scope.customer) return ofCustomer(scope, scope.customer, variant);
    if (oneName === undefined) {
      return {
        isLoose,
        source,
        where: sql`${refunds.paymentId} in (select ${paymentTerms.paymentId} from ${paymentTerms} where ${hasTerms(scope, variant)})`,
      };
    }
    const { workspaceId, term, createdAt, refundId } = refundTerms;
    const hasName = and(eq(workspaceId, scope.workspaceId), eq(term, oneName), hasInitial(variant, refunds.paymentId));
    const where = and(hasName, eq(refunds.id, refundId));
    return { source: sql`${refundTerms} cross join ${refunds}`, where, order: [createdAt, refundId], isLoose };
  });
  return [
    { source, where: sql`(${refunds.id} in ${refundIds} or ${refunds.providerRefundId} = ${text})` },
    { source, where: ofPayment(scope, text) },
    ...byReference(scope, text),
    ...byVariant,
  ];
}

function ofConnection(connectionId: string, { status }: RefundFilter): Entry {
  const index = sql.identifier(status ? "refunds_by_status" : "refunds_by_time");
  return {
    source: sql`${refunds} ${listed} indexed by ${index} cross join ${refunds}`,
    where: and(eq(listed.connectionId, connectionId), eq(refunds.id, listed.id)),
    order: [listed.createdAt, listed.id],
    filtered: listed,
  };
}

function matchesFilters(table: Filtered, { amountMinor, currency, agentId }: RefundFilter): SQL | undefined {
  return and(
    amountMinor === undefined ? undefined : eq(table.amountMinor, amountMinor),
    currency === undefined ? undefined : eq(table.currency, currency),
    agentId === undefined ? undefined : eq(table.agentId, agentId),
  );
}

function entriesFor(scope: Scope, filter: RefundFilter, now: number): Entry[] {
  const exact = and(
    filter.refundId === undefined ? undefined : eq(refunds.id, filter.refundId),
    filter.paymentId === undefined ? undefined : ofPayment(scope, filter.paymentId),
  );
  let entries = scope.connectionIds.map((id) => ofConnection(id, filter));
  if (scope.customer) entries = [ofCustomer(scope, scope.customer)];
  if (exact) entries = [{ source: sql`${refunds}` }];
  if (filter.query) entries = entriesForText(scope, filter.query);

  return entries.flatMap(({ filtered = refunds, ...entry }) =>
    statusConditions(filtered, filter.status, now).map((hasStatus) => ({
      ...entry,
      where: and(entry.where, exact, hasStatus, matchesFilters(filtered, filter)),
    })),
  );
}

export function refundRanges(scope: Scope, filter: RefundFilter, now: number): IndexRange[] {
  return entriesFor(scope, filter, now).map(({ source, where, isLoose, order }) => {
    const [at, id] = order ?? [refunds.createdAt, refunds.id];
    return {
      source: sql`${source} cross join ${payments}`,
      where: and(eq(payments.id, refunds.paymentId), where, inScope(scope)),
      at,
      id,
      isLoose,
    };
  });
}

/** The queries whose merged results are the page. */
export function searchRefunds(scope: Scope, filter: RefundFilter, now: number): Query<Found<RefundRecord>>[] {
  return refundRanges(scope, filter, now).map((range) => pageOf(REFUND_RECORD, range, filter));
}
