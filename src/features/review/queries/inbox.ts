/** What waits for a person. */
import { and, desc, eq, gt, type SQL, sql } from "drizzle-orm";
import type { Total } from "../../../core/money/totals.ts";
import { variantsOf } from "../../../core/payment/search/query-variants.ts";
import type { Sibling } from "../../../core/refund/refund.ts";
import { inList } from "../../../platform/database/fragments.ts";
import { first, orm, type Query, query } from "../../../platform/database/ledger.ts";
import type { Position, Window } from "../../../platform/database/paging.ts";
import { payments, paymentTerms, refunds } from "../../../platform/database/schema.ts";
import { paymentRefunds, relatedText } from "../../payments/queries/related.ts";
import { REFUND_RECORD, type RefundRecord } from "../../refunds/queries/search.ts";

export interface Waiting extends RefundRecord {
  /** All of the payment's refunds, this one too. */
  paymentRefunds: Sibling[];
  relatedText: string;
}

export interface InboxFilter {
  agentId?: string;
  /** A name, an e-mail address or a customer id, as the search for payments reads them. */
  customer?: string;
  /** Any part of it, in any letter case. */
  reference?: string;
  reason?: string;
}

/** A near match does not count, since all that match may be approved together. */
function isForCustomer(workspaceId: string, customer: string): SQL {
  const exact = variantsOf({ query: customer }).filter(({ isLoose }) => !isLoose);
  // Bound as one value, since a pasted line can have more terms than D1 allows values.
  const variants = JSON.stringify(exact.map(({ lead, others }) => [lead, ...others]));
  const hasTerm = sql`exists (select 1 from ${paymentTerms} where ${paymentTerms.workspaceId} = ${workspaceId}
    and ${paymentTerms.term} = wanted.value and ${paymentTerms.paidAt} = ${payments.paidAt}
    and ${paymentTerms.paymentId} = ${payments.id})`;
  return sql`exists (select 1 from ${payments} cross join json_each(${variants}) variant
    where ${payments.id} = ${refunds.paymentId}
    and not exists (select 1 from json_each(variant.value) wanted where not ${hasTerm}))`;
}

function isAwaiting(
  workspaceId: string,
  filter: InboxFilter,
  after: Position | undefined,
  now: number,
): SQL | undefined {
  const { agentId, customer, reference, reason } = filter;
  return and(
    eq(refunds.workspaceId, workspaceId),
    // Spelt out rather than bound, so that it matches the partial index.
    sql`${refunds.status} = 'awaiting_approval'`,
    after && after.at > now
      ? sql`(${refunds.expiresAt}, ${refunds.id}) > (${after.at}, ${after.id})`
      : gt(refunds.expiresAt, now),
    agentId ? eq(refunds.agentId, agentId) : undefined,
    customer ? isForCustomer(workspaceId, customer) : undefined,
    reference ? sql`instr(lower(${refunds.reference}), lower(${reference})) > 0` : undefined,
    reason ? sql`${refunds.submitted} ->> 'reason' = ${reason}` : undefined,
  );
}

function listWaiting(where: SQL | undefined, limit: number): Query<Waiting[]> {
  return query(
    orm
      .select({
        ...REFUND_RECORD,
        paymentRefunds: paymentRefunds().as("payment_refunds"),
        relatedText: relatedText().as("relatives"),
      })
      .from(sql`${refunds} cross join ${payments}`)
      .where(and(eq(payments.id, refunds.paymentId), where))
      .orderBy(refunds.expiresAt, refunds.id)
      .limit(limit),
  );
}

/** Soonest expiry first, with all that their judgement needs of the payment. */
export function listAwaiting(
  workspaceId: string,
  filter: InboxFilter,
  { after, limit }: Pick<Window, "after" | "limit">,
  now: number,
): Query<Waiting[]> {
  return listWaiting(isAwaiting(workspaceId, filter, after, now), limit);
}

/** The request after which the page before begins, or null if that page is the first. */
export function findPreviousPlace(
  workspaceId: string,
  filter: InboxFilter,
  { after, limit }: Pick<Window, "after" | "limit">,
  now: number,
): Query<Position | null> {
  const isBehind = after ? sql`(${refunds.expiresAt}, ${refunds.id}) <= (${after.at}, ${after.id})` : sql`false`;
  return first(
    query(
      orm
        .select({ at: refunds.expiresAt, id: refunds.id })
        .from(refunds)
        .where(and(isAwaiting(workspaceId, filter, undefined, now), isBehind))
        .orderBy(desc(refunds.expiresAt), desc(refunds.id))
        .limit(1)
        .offset(limit),
    ),
  );
}

/** Whatever their status is by now. */
export function listChosen(workspaceId: string, ids: string[]): Query<Waiting[]> {
  return listWaiting(and(inList(refunds.id, ids), sql`+${refunds.workspaceId} = ${workspaceId}`), ids.length);
}

export function totalAwaiting(workspaceId: string, filter: InboxFilter, now: number): Query<Total[]> {
  return query(
    orm
      .select({
        currency: refunds.currency,
        count: sql<number>`count(*)`.as("count"),
        amountMinor: sql<number>`sum(${refunds.amountMinor})`.as("total"),
      })
      .from(refunds)
      .where(isAwaiting(workspaceId, filter, undefined, now))
      .groupBy(refunds.currency)
      .orderBy(refunds.currency),
  );
}
