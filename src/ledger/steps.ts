/** The one batch that commits a decision. */

import { and, eq, getTableColumns, sql } from "drizzle-orm";
import { digestOf } from "../core/ids.ts";
import type { Guard, Step } from "../core/machine/types.ts";
import type { NewNotice } from "../core/notices.ts";
import type { Refund } from "../core/refund.ts";
import { nameTermsOf } from "../core/search-terms.ts";
import { guard } from "./guards.ts";
import { mapQuery, orm, pick, prepared, type Query, query, type Slots } from "./ledger.ts";
import { insertNotice } from "./notices.ts";
import { policyVersionIs } from "./policy.ts";
import { twinsText } from "./relatives.ts";
import { events, payments, refunds, refundTerms } from "./schema.ts";
import { ofLatestEvent, type StoredSituation } from "./situation.ts";
import { applyUsage, hasRoom, openRequests, type Periods, periodsAt } from "./usage.ts";

type RefundRow = typeof refunds.$inferSelect;
type EventRow = typeof events.$inferSelect;

const EVENT_COLUMNS = Object.keys(getTableColumns(events)) as (keyof EventRow)[];
const REFUND_COLUMNS = Object.keys(getTableColumns(refunds)) as (keyof RefundRow)[];
/** The terms are not among them, so no update can change what was approved. */
const CHANGING_COLUMNS = REFUND_COLUMNS.slice(REFUND_COLUMNS.indexOf("status"));

const guardBasis = prepared(
  (
    slots: Slots<
      Pick<Refund, "id" | "workspaceId" | "paymentId"> & {
        stepId: string | null;
        policyVersion: number;
        version: number | null;
      }
    >,
  ) =>
    guard(
      and(
        sql`${ofLatestEvent(events.stepId, slots.paymentId)} is ${slots.stepId}`,
        sql`(select ${refunds.version} from ${refunds} where ${refunds.id} = ${slots.id}) is ${slots.version}`,
        policyVersionIs(slots.workspaceId, slots.policyVersion),
      ),
    ),
);

const guardRoom = prepared((slots: Slots<Refund & Periods>) => guard(hasRoom(slots, slots.amountMinor, slots)));

const guardInbox = prepared((slots: Slots<Refund & { most: number }>) =>
  guard(sql`${openRequests(slots.workspaceId, slots.agentId)} < ${slots.most}`),
);

const guardTwins = prepared(({ paymentId, text }: Slots<{ paymentId: string; text: string }>) =>
  guard(sql`(select ${twinsText()} from ${payments} where ${payments.id} = ${paymentId}) = ${text}`),
);

const insertEvent = prepared((row: Slots<EventRow>) => orm.insert(events).values(pick(row, EVENT_COLUMNS)));

const insertRefund = prepared((row: Slots<RefundRow>) => orm.insert(refunds).values(pick(row, REFUND_COLUMNS)));

const insertTerms = prepared(({ workspaceId, terms, createdAt, id }: Slots<Refund & { terms: string[] }>) =>
  orm
    .insert(refundTerms)
    .select(sql`select ${workspaceId}, value, ${createdAt}, ${id} from json_each(${terms}) where true`)
    .onConflictDoNothing(),
);

const updateRefund = prepared((row: Slots<RefundRow>) =>
  orm.update(refunds).set(pick(row, CHANGING_COLUMNS)).where(eq(refunds.id, row.id)),
);

export function nextSequence(basis: StoredSituation): number {
  return (basis.sequence ?? 0) + 1;
}

export function identifyNotices(step: Step, stepId: string): (NewNotice & { id: string })[] {
  return step.notices.map((notice, index) => ({ ...notice, id: `msg_${digestOf(stepId, index)}` }));
}

/** `basis` is the read that the step was decided on. */
export function commitStep(step: Step, basis: StoredSituation, stepId: string): Query[] {
  const { workspace } = basis;
  const isNew = basis.refund === null;
  const { refund, event } = step;
  const guards: Record<Guard, () => Query> = {
    limits_have_room: () => guardRoom({ ...refund, ...periodsAt(workspace.timeZone, event.at) }),
    inbox_has_room: () => guardInbox({ ...refund, most: workspace.maxOpenRequests }),
    twins_unchanged: () => guardTwins({ paymentId: refund.paymentId, text: basis.twinsText }),
  };
  return [
    guardBasis({
      ...refund,
      stepId: basis.stepId,
      version: basis.refund?.version ?? null,
      policyVersion: workspace.policyVersion,
    }),
    ...step.guards.map((name) => guards[name]()),
    insertEvent({ ...pick(refund, ["workspaceId", "paymentId"]), ...event, stepId, sequence: nextSequence(basis) }),
    ...(isNew
      ? [insertRefund(refund), insertTerms({ ...refund, terms: nameTermsOf(basis.payment) })]
      : [updateRefund(refund)]),
    ...applyUsage(refund, step.usage),
    ...identifyNotices(step, stepId).map((notice) => insertNotice(notice, event.at)),
  ];
}

/** Matches nothing if the refund has moved on, which is right: the newer step set its own time. */
export const reschedule = prepared((refund: Slots<Pick<Refund, "id" | "version" | "dueAt" | "waitingOn">>) =>
  orm
    .update(refunds)
    .set({ dueAt: refund.dueAt, waitingOn: refund.waitingOn })
    .where(and(eq(refunds.id, refund.id), eq(refunds.version, refund.version))),
);

export function isCommitted(basis: StoredSituation, stepId: string): Query<boolean> {
  const where = and(
    eq(events.paymentId, basis.payment.id),
    eq(events.sequence, nextSequence(basis)),
    eq(events.stepId, stepId),
  );
  return mapQuery(query(orm.select({ stepId: events.stepId }).from(events).where(where)), (rows) => rows.length > 0);
}
