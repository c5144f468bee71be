/** Keeps the records of refunds made directly at the provider in step with their payments' rows. */
import { and, eq, type SQL, sql } from "drizzle-orm";
import { UNLISTED } from "../../../core/payment/balance.ts";
import { inList, insertFrom } from "../../../platform/database/fragments.ts";
import { orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import { outsideRefunds, payments, refunds } from "../../../platform/database/schema.ts";
import { countOutside } from "./outside-totals.ts";
import { indexOutsideRefunds } from "./search-index.ts";

type Ids = Slots<{ ids: string[] }>;

const SCOPE = { paymentId: payments.id, workspaceId: payments.workspaceId, currency: payments.currency };

const listed = (field: string): SQL => sql.raw(`listed.value ->> '${field}'`);

/** As `isSameRefund` has it. */
const isOurs = sql`exists (select 1 from ${refunds} where ${refunds.paymentId} = ${payments.id} and iif(
  ${refunds.providerRefundId} is null,
  ${refunds.id} = ${listed("refundId")} and ${refunds.amountMinor} = ${listed("amountMinor")},
  ${refunds.providerRefundId} = ${listed("id")}))`;

const isUnlisted = sql`instr(${outsideRefunds.key}, ${UNLISTED}) = 1`;

const removeStale = prepared(({ ids }: Ids) => {
  const totalWhenNoticed = sql`cast(substr(${outsideRefunds.key}, ${sql.raw(String(UNLISTED.length + 1))}) as integer)`;
  const isStillValid = sql`exists (select 1 from ${payments} where ${payments.id} = ${outsideRefunds.paymentId} and iif(
    ${isUnlisted},
    ${totalWhenNoticed} <= ${payments.unlistedMinor},
    exists (select 1 from json_each(${payments.listedRefunds}) as listed where ${listed("id")} = ${outsideRefunds.key} and not ${isOurs})))`;
  return orm.delete(outsideRefunds).where(and(inList(outsideRefunds.paymentId, ids), sql`not ${isStillValid}`));
});

const madeAt = sql`coalesce(${listed("createdAt")}, ${payments.readAt})`;
const noticedAt = sql`(select max(${payments.readAt}, excluded.created_at) from ${payments} where ${payments.id} = excluded.payment_id)`;

const putListed = prepared(({ ids }: Ids) =>
  insertFrom(
    outsideRefunds,
    {
      ...SCOPE,
      key: listed("id"),
      amountMinor: listed("amountMinor"),
      state: sql`coalesce(${listed("state")}, 'succeeded')`,
      createdAt: madeAt,
      // One that had failed before it was first seen cancels out on its own day, not on the day of an import.
      failedAt: sql`iif(${listed("state")} = 'failed', ${madeAt}, null)`,
    },
    sql`from ${payments}, json_each(${payments.listedRefunds}) as listed where ${inList(payments.id, ids)} and not ${isOurs}`,
  ).onConflictDoUpdate({
    target: [outsideRefunds.paymentId, outsideRefunds.key],
    set: {
      state: sql`excluded.state`,
      createdAt: sql`min(${outsideRefunds.createdAt}, excluded.created_at)`,
      failedAt: sql`iif(excluded.state = 'failed', coalesce(${outsideRefunds.failedAt}, ${noticedAt}), null)`,
    },
  }),
);

const addUnlisted = prepared(({ ids }: Ids) => {
  const known = sql`(select coalesce(sum(${outsideRefunds.amountMinor}), 0) from ${outsideRefunds}
    where ${and(eq(outsideRefunds.paymentId, payments.id), isUnlisted)})`;
  return insertFrom(
    outsideRefunds,
    {
      ...SCOPE,
      key: sql`${UNLISTED} || ${payments.unlistedMinor}`,
      amountMinor: sql`${payments.unlistedMinor} - ${known}`,
      state: "succeeded",
      createdAt: payments.readAt,
      failedAt: null,
    },
    sql`from ${payments} where ${inList(payments.id, ids)} and ${payments.unlistedMinor} > ${known}`,
  );
});

export function syncOutsideRefunds(ids: string[]): Query[] {
  return [
    countOutside({ ids, sign: -1 }),
    removeStale({ ids }),
    putListed({ ids }),
    addUnlisted({ ids }),
    countOutside({ ids, sign: 1 }),
    indexOutsideRefunds({ ids }),
  ];
}
