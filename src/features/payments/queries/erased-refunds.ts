/** What is kept of an erased payment's refunds, so that erasure does not reset a customer's history. */
import { and, desc, eq, lte, type SQL, sql } from "drizzle-orm";
import { MAX_REFUNDS_READ } from "../../../core/refund/refund-history.ts";
import { inList, insertRows, subquery } from "../../../platform/database/fragments.ts";
import { condition } from "../../../platform/database/guards.ts";
import { orm, prepared, type Slots } from "../../../platform/database/ledger.ts";
import { erasedRefunds, outsideRefunds, payments, refunds, workspaces } from "../../../platform/database/schema.ts";

export type ErasedRefund = typeof erasedRefunds.$inferSelect;

type Recent = { ids: string[]; since: number };

/** Of the `payments` row of the enclosing query. */
const refundTimes = (since: SQL): SQL =>
  sql`select ${refunds.createdAt} from ${refunds} where ${refunds.paymentId} = ${payments.id} and ${refunds.createdAt} > ${since}
    and +${refunds.status} not in ('failed', 'rejected', 'expired', 'canceled')
    union all select ${outsideRefunds.createdAt} from ${outsideRefunds} where ${outsideRefunds.paymentId} = ${payments.id}
    and +${outsideRefunds.createdAt} > ${since} and ${outsideRefunds.state} <> 'failed'`;

export const listRefundTimes = prepared(({ ids, since }: Slots<Recent>) => {
  const times = subquery(sql`(select json_group_array(created_at) from (${refundTimes(since)}))`);
  const salt = subquery<string>(
    sql`(select ${workspaces.salt} from ${workspaces} where ${workspaces.id} = ${payments.workspaceId})`,
  );
  return orm
    .select({
      customerEmail: payments.customerEmail,
      details: payments.details,
      salt: salt.as("salt"),
      times: times.mapWith((text): number[] => JSON.parse(text)).as("times"),
    })
    .from(payments)
    .where(inList(payments.id, ids));
});

export const refundCountIs = condition(
  ({ ids, since, count }: Slots<Recent & { count: number }>) =>
    sql`(select total((select count(*) from (${refundTimes(since)}))) from ${payments} where ${inList(payments.id, ids)}) = ${count}`,
);

export const keepErasedRefunds = prepared(({ rows }: Slots<{ rows: ErasedRefund[] }>) =>
  insertRows(erasedRefunds, rows).onConflictDoNothing(),
);

/** One row for each refund, however many of the hashes it is kept under. */
export const listErasedRefunds = prepared(({ workspaceId, hashes }: Slots<{ workspaceId: string; hashes: string[] }>) =>
  orm
    .select({ dayEndsAt: erasedRefunds.dayEndsAt })
    .from(erasedRefunds)
    .where(and(eq(erasedRefunds.workspaceId, workspaceId), inList(erasedRefunds.hash, hashes)))
    .groupBy(erasedRefunds.token)
    .orderBy(desc(erasedRefunds.dayEndsAt))
    .limit(MAX_REFUNDS_READ),
);

type Lapsed = Slots<{ until: number }>;

export const findLapsedRefund = prepared(({ until }: Lapsed) =>
  orm
    .select({ dayEndsAt: erasedRefunds.dayEndsAt })
    .from(erasedRefunds)
    .where(lte(erasedRefunds.dayEndsAt, until))
    .limit(1),
);

export const dropErasedRefunds = prepared(({ until }: Lapsed) =>
  orm.delete(erasedRefunds).where(lte(erasedRefunds.dayEndsAt, until)),
);
