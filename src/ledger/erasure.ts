/** The writes of an erasure. They take only ids, hashes and times, so the journal may keep them. */
import { type Column, type SQL, sql } from "drizzle-orm";
import { ERASED } from "../core/erasure.ts";
import { inList, insertFrom, through } from "./fragments.ts";
import { orm, prepared, type Query, type Slots } from "./ledger.ts";
import { audit, erasureMarks, erasuresDue, events, notices, payments, refunds } from "./schema.ts";
import { removeTerms } from "./terms.ts";

export interface Erasure {
  workspaceId: string;
  /** Of payments. */
  ids: string[];
  at: number;
}

/** Blanks the provider's words in the causes at these paths. The first release stored a sentence in a cause's place. */
function withoutSaid(json: SQL | Column, ...paths: string[]): SQL {
  const words = paths.flatMap((path) =>
    ["said", "text", "heldUpBy.said", "heldUpBy.text"].map((field) => `'${path}.${field}', '${ERASED}'`),
  );
  return paths.reduce(
    (blanked, path) =>
      sql`json_replace(${blanked}, iif(json_type(${json}, ${path}) = 'text', ${path}, '$.none'), ${ERASED})`,
    sql`json_replace(${json}, ${sql.raw(words.join(", "))})`,
  );
}

const blankCause = (column: Column): SQL =>
  sql`case when ${column} like '{%' then ${withoutSaid(column, "$")} when ${column} is not null then ${ERASED} end`;

const blankPayments = prepared(({ ids, at }: Slots<Erasure>) => {
  const erasedAt = sql`coalesce(${payments.erasedAt}, ${at})`;
  return orm
    .update(payments)
    .set({ customerName: null, customerEmail: null, details: sql`null`, labels: sql`null`, erasedAt })
    .where(inList(payments.id, ids));
});

const blankRefunds = prepared(({ ids }: Slots<Erasure>) =>
  orm
    .update(refunds)
    .set({
      requestKey: ERASED,
      reference: null,
      decisionNote: null,
      submitted: sql`json_replace(${refunds.submitted}, '$.note', null)`,
      sending: sql`json_remove(${refunds.sending}, '$.instructionsEmail', '$.doubtfulRefusal.message')`,
      review: withoutSaid(refunds.review, "$.returnedBecause"),
      waitingOn: blankCause(refunds.waitingOn),
      failure: blankCause(refunds.failure),
    })
    .where(inList(refunds.paymentId, ids)),
);

const blankEvents = prepared(({ ids }: Slots<Erasure>) =>
  orm
    .update(events)
    .set({
      staffNote: null,
      answer: sql`json_remove(${events.answer}, '$.message')`,
      facts: sql`json_remove(${withoutSaid(events.facts, "$.cause")}, '$.message')`,
    })
    .where(inList(events.paymentId, ids)),
);

const blankNotices = prepared(({ ids }: Slots<Erasure>) => {
  const snapshot = sql`json_replace(${withoutSaid(notices.snapshot, "$.failure")},
    '$.requestKey', ${ERASED}, '$.reference', null, '$.decisionNote', null, '$.failureReason', null)`;
  // The plus drops the column's affinity, which would keep SQLite from using an index on an expression.
  const refundIds = sql`select +${refunds.id} from ${refunds} where ${inList(refunds.paymentId, ids)}`;
  return orm.update(notices).set({ snapshot }).where(sql`${notices.snapshot} ->> 'id' in (${refundIds})`);
});

const namedInRefusal = sql`${audit.after} ->> 'paymentId'`;

function blankRefusals(workspaceId: SQL, where: SQL) {
  const after = sql`json_object('amountMinor', ${audit.after} ->> 'amountMinor', 'currency', ${audit.after} ->> 'currency')`;
  const ids = sql`select ${audit.id} from ${through(audit, "audit_refusals_by_payment")}
    where ${audit.workspaceId} = ${workspaceId} and ${audit.kind} = 'refusal' and ${namedInRefusal} is not null and ${where}`;
  return orm.update(audit).set({ after }).where(sql`${audit.id} in (${ids})`);
}

const blankRefusalsNaming = prepared(({ workspaceId, ids }: Slots<Erasure>) => {
  const names = sql`select +name.value from ${payments}
    cross join json_each(json_array(${payments.id}, ${payments.chargeId}, ${payments.providerPaymentId})) as name
    where ${inList(payments.id, ids)}`;
  return blankRefusals(workspaceId, sql`${namedInRefusal} in (${names})`);
});

/** A refusal that names no payment, or an erased one, could be about anybody. */
export const eraseStrayRefusals = prepared(({ workspaceId, before }: Slots<{ workspaceId: string; before: number }>) =>
  blankRefusals(
    workspaceId,
    sql`${audit.at} < ${before} and not exists (select 1 from ${payments}
      where (${payments.id} = ${namedInRefusal} or ${payments.chargeId} = ${namedInRefusal} or ${payments.providerPaymentId} = ${namedInRefusal})
      and +${payments.workspaceId} = ${workspaceId} and +${payments.erasedAt} is null)`,
  ),
);

const deleteDue = prepared(({ ids }: Slots<Erasure>) =>
  orm.delete(erasuresDue).where(inList(erasuresDue.paymentId, ids)),
);

export function erasePayments(erasure: Erasure): Query[] {
  const writes = [blankPayments, blankRefunds, blankEvents, blankNotices, blankRefusalsNaming, deleteDue];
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
