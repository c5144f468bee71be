import { and, eq } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import { first, mapQuery, orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import { refunds } from "../../../platform/database/schema.ts";

const smaller = alias(refunds, "smaller");

const selectReplaced = prepared(({ id }: Slots<{ id: string }>) => {
  const paymentId = orm.select({ id: smaller.paymentId }).from(smaller).where(eq(smaller.id, id));
  return orm
    .select({ id: refunds.id })
    .from(refunds)
    .where(and(eq(refunds.paymentId, paymentId), eq(refunds.replacedBy, id)));
});

/** The request in whose place this refund was made. */
export function findReplacedId(refundId: string): Query<string | undefined> {
  return mapQuery(first(selectReplaced({ id: refundId })), (row) => row?.id);
}
