/** Searching the refunds that were made directly at the provider, by the filters of those made through Refundgate. */
import { and, eq, type SQL, sql } from "drizzle-orm";
import type { Payment } from "../../../core/payment/payment.ts";
import { variantsOf } from "../../../core/payment/search/query-variants.ts";
import { through } from "../../../platform/database/fragments.ts";
import { rowOf } from "../../../platform/database/packed-rows.ts";
import type { IndexRange } from "../../../platform/database/page-queries.ts";
import type { Position } from "../../../platform/database/paging.ts";
import { outsideRefunds, payments, paymentTerms } from "../../../platform/database/schema.ts";
import { inScope, paymentIdsNamed, type Scope } from "../../../platform/database/scope.ts";
import { hasTerms } from "../../payments/queries/search.ts";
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
    const source = through(outsideRefunds, "outside_refunds_by_time");
    return [range(eq(outsideRefunds.workspaceId, scope.workspaceId), { source })];
  }
  const byVariant = variantsOf({ query: query.text }).map((variant) => {
    const ids = sql`select ${paymentTerms.paymentId} from ${paymentTerms} where ${hasTerms(scope, variant)}`;
    return range(sql`${outsideRefunds.paymentId} in (${ids})`, { isLoose: variant.isLoose });
  });
  return [range(eq(outsideRefunds.key, query.text)), range(ofPayment(query.text)), ...byVariant];
}
