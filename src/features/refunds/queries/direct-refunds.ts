/** Searching the refunds that were made directly at the provider, by the filters of those made through Refundgate. */
import { and, eq, type SQL, sql } from "drizzle-orm";
import type { Payment } from "../../../core/payment/payment.ts";
import { type QueryVariant, variantsOf } from "../../../core/payment/search/query-variants.ts";
import { through } from "../../../platform/database/fragments.ts";
import { rowOf } from "../../../platform/database/packed-rows.ts";
import type { IndexRange } from "../../../platform/database/page-queries.ts";
import type { Position } from "../../../platform/database/paging.ts";
import { outsideRefunds, outsideRefundTerms, payments, paymentTerms } from "../../../platform/database/schema.ts";
import { inScope, paymentIdsNamed, type Scope } from "../../../platform/database/scope.ts";
import { hasInitial, hasTerms } from "../../payments/queries/search.ts";
import type { RefundFilter } from "./search.ts";

export interface DirectRefundRecord {
  direct: typeof outsideRefunds.$inferSelect;
  payment: Payment;
}

export const DIRECT_REFUND_RECORD = {
  direct: rowOf(outsideRefunds).as("direct"),
  payment: rowOf(payments).as("payment"),
};

/** A key is unique only within its payment. */
const POSITION_ID = sql`${outsideRefunds.paymentId} || ':' || ${outsideRefunds.key}`;

export function positionOfDirect({ direct }: DirectRefundRecord): Position {
  return { at: direct.createdAt, id: `${direct.paymentId}:${direct.key}` };
}

/** The index of the filter that is likely to leave the fewest. Nearly all refunds succeed. */
function indexFor({ amountMinor, status, currency }: RefundFilter): string {
  if (status !== undefined && status !== "succeeded") return "outside_refunds_by_state";
  if (amountMinor !== undefined) return "outside_refunds_by_amount";
  return currency === undefined ? "outside_refunds_by_time" : "outside_refunds_by_currency";
}

/** One word of a name can have many payments, so only those with a direct refund are read. */
function paymentIdsMatching(scope: Scope, variant: QueryVariant): SQL {
  const { oneName } = variant;
  if (oneName === undefined)
    return sql`select ${paymentTerms.paymentId} from ${paymentTerms} where ${hasTerms(scope, variant)}`;
  const { workspaceId, term, paymentId } = outsideRefundTerms;
  const where = and(eq(workspaceId, scope.workspaceId), eq(term, oneName), hasInitial(variant, paymentId));
  return sql`select ${paymentId} from ${outsideRefundTerms} where ${where}`;
}

export function directRefundRanges(scope: Scope, filter: RefundFilter): IndexRange[] {
  const { query, status, amountMinor, currency, paymentId } = filter;
  const ofPayment = (id: string): SQL => sql`${outsideRefunds.paymentId} in ${paymentIdsNamed(id, scope)}`;
  const matchesFilters = and(
    status === undefined ? undefined : sql`${outsideRefunds.state} = ${status}`,
    amountMinor === undefined ? undefined : eq(outsideRefunds.amountMinor, amountMinor),
    currency === undefined ? undefined : eq(outsideRefunds.currency, currency),
    paymentId === undefined ? undefined : ofPayment(paymentId),
  );
  const range = (where: SQL, { source = sql`${outsideRefunds}`, isLoose = false } = {}): IndexRange => ({
    source: sql`${source} cross join ${payments}`,
    where: and(where, matchesFilters, eq(payments.id, outsideRefunds.paymentId), inScope(scope)),
    at: outsideRefunds.createdAt,
    id: POSITION_ID,
    isLoose,
  });

  if (query === undefined) {
    const source = through(outsideRefunds, indexFor(filter));
    return [range(eq(outsideRefunds.workspaceId, scope.workspaceId), { source })];
  }
  const byVariant = variantsOf({ query: query.text }).map((variant) =>
    range(sql`${outsideRefunds.paymentId} in (${paymentIdsMatching(scope, variant)})`, { isLoose: variant.isLoose }),
  );
  return [range(eq(outsideRefunds.key, query.text)), range(ofPayment(query.text)), ...byVariant];
}
