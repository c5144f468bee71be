/** The writes of an erasure. They take only ids, hashes and times, so the journal may keep them. */
import { sql } from "drizzle-orm";
import type { PersonalTable } from "../../../core/personal-fields.ts";
import { inList, insertFrom } from "../../../platform/database/fragments.ts";
import { orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import { blankedColumns } from "../../../platform/database/personal-columns.ts";
import { eraseRefusalsNaming } from "../../../platform/database/refusal-erasure.ts";
import {
  erasureMarks,
  erasuresDue,
  events,
  notifications,
  payments,
  refunds,
} from "../../../platform/database/schema.ts";
import { removeTerms } from "../../payments/queries/search-index.ts";

export interface Erasure {
  workspaceId: string;
  /** Of payments. */
  ids: string[];
  at: number;
}

const blankPayments = prepared(({ ids, at }: Slots<Erasure>) =>
  orm
    .update(payments)
    .set({ ...blankedColumns("payments"), erasedAt: sql`coalesce(${payments.erasedAt}, ${at})` })
    .where(inList(payments.id, ids)),
);

const blankRefunds = prepared(({ ids }: Slots<Erasure>) =>
  orm.update(refunds).set(blankedColumns("refunds")).where(inList(refunds.paymentId, ids)),
);

const blankEvents = prepared(({ ids }: Slots<Erasure>) =>
  orm.update(events).set(blankedColumns("events")).where(inList(events.paymentId, ids)),
);

const blankNotifications = prepared(({ ids }: Slots<Erasure>) => {
  // The plus drops the column's affinity, which would keep SQLite from using an index on an expression.
  const refundIds = sql`select +${refunds.id} from ${refunds} where ${inList(refunds.paymentId, ids)}`;
  return orm
    .update(notifications)
    .set(blankedColumns("notifications"))
    .where(sql`${notifications.snapshot} ->> 'id' in (${refundIds})`);
});

const BLANK_TABLE: Record<PersonalTable, (erasure: Erasure) => Query> = {
  payments: blankPayments,
  refunds: blankRefunds,
  events: blankEvents,
  notifications: blankNotifications,
};

const deleteDue = prepared(({ ids }: Slots<Erasure>) =>
  orm.delete(erasuresDue).where(inList(erasuresDue.paymentId, ids)),
);

export function erasePayments(erasure: Erasure): Query[] {
  const writes = [...Object.values(BLANK_TABLE), eraseRefusalsNaming, deleteDue];
  return [...removeTerms(erasure.ids), ...writes.map((write) => write(erasure))];
}

export const eraseLater = prepared(({ paymentId, dueAt }: Slots<typeof erasuresDue.$inferSelect>) =>
  orm
    .insert(erasuresDue)
    .values({ paymentId, dueAt })
    .onConflictDoUpdate({ target: erasuresDue.paymentId, set: { dueAt } }),
);

export const markErased = prepared(
  ({ connectionIds, hashes, at }: Slots<{ connectionIds: string[]; hashes: string[]; at: number }>) =>
    insertFrom(
      erasureMarks,
      { connectionId: sql`place.value`, hash: sql`mark.value`, erasedAt: at },
      sql`from json_each(${connectionIds}) as place cross join json_each(${hashes}) as mark where true`,
    ).onConflictDoUpdate({
      target: [erasureMarks.connectionId, erasureMarks.hash],
      set: { erasedAt: sql`max(${erasureMarks.erasedAt}, ${at})` },
    }),
);
