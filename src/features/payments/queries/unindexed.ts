/** Payments that an older release stored, whose customer keys are missing or wrong until they are indexed again. */
import { type SQL, sql } from "drizzle-orm";
import { inList, insertFrom, subquery, through } from "../../../platform/database/fragments.ts";
import { condition } from "../../../platform/database/guards.ts";
import { orm, prepared, type Slots } from "../../../platform/database/ledger.ts";
import {
  HAS_OLD_INDEX,
  paymentKeys,
  payments,
  paymentTerms,
  WAS_NEVER_INDEXED,
} from "../../../platform/database/schema.ts";

const PAGE_SIZE = 100;

const unindexedIds = (): SQL =>
  sql`select payment_id from ${through(paymentKeys, "payment_keys_outdated")} where ${sql.raw(HAS_OLD_INDEX)}
    union all select id from ${through(payments, "payments_never_indexed")} where ${sql.raw(WAS_NEVER_INDEXED)}`;

/** While this holds, no list of a customer's payments is known to be whole. */
export const someAreUnindexed = (): SQL => sql`exists (${unindexedIds()})`;

export const allAreIndexed = condition((_: Slots<object>) => sql`not ${someAreUnindexed()}`);

export const listUnindexed = prepared(() => {
  const hasTermList = subquery<number>(
    sql`exists (select 1 from ${paymentKeys} where ${paymentKeys.paymentId} = ${payments.id})`,
  );
  return orm
    .select({ id: payments.id, connectionId: payments.connectionId, hasTermList: hasTermList.as("has_term_list") })
    .from(payments)
    .where(sql`${payments.id} in (${unindexedIds()} limit ${PAGE_SIZE})`);
});

/**
 * The first release kept no list of a payment's search terms, and without one they cannot be removed. This reads every
 * term, so it is only for the few payments that it recorded after the migrations.
 */
export const listStrayTerms = prepared(({ ids }: Slots<{ ids: string[] }>) =>
  insertFrom(
    paymentKeys,
    { paymentId: paymentTerms.paymentId, terms: sql`json_group_array(${paymentTerms.term})`, indexVersion: 0 },
    sql`from ${paymentTerms} where ${inList(paymentTerms.paymentId, ids)} group by ${paymentTerms.paymentId}`,
  ).onConflictDoNothing(),
);
