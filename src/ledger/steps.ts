/** The one batch that commits a decision. */

import { and, eq, getTableColumns, type SQL, sql } from "drizzle-orm";
import { digestOf } from "../core/ids.ts";
import type { Step } from "../core/machine/types.ts";
import type { NewNotice } from "../core/notices.ts";
import type { Refund } from "../core/refund.ts";
import { nameTermsOf } from "../core/search-terms.ts";
import { mapQuery, orm, pick, prepared, type Query, query, type Slots } from "./ledger.ts";
import { insertNotice } from "./notices.ts";
import { events, refunds, refundTerms, workspaces } from "./schema.ts";
import { ofLatestEvent, type StoredSituation } from "./situation.ts";
import { applyUsage, hasRoom, openRequests, type Periods, periodsAt } from "./usage.ts";

type RefundRow = typeof refunds.$inferSelect;
type EventRow = typeof events.$inferSelect;
type Guards = Pick<Refund, "currency" | "connectionId" | "agentId" | "amountMinor"> & {
  previousStepId: string | null;
  policyVersion: number;
  maxOpenRequests: number | null;
};

const EVENT_COLUMNS = Object.keys(getTableColumns(events)) as (keyof EventRow)[];
const REFUND_COLUMNS = Object.keys(getTableColumns(refunds)) as (keyof RefundRow)[];
/** The terms are not among them, so no update can change what was approved. */
const CHANGING_COLUMNS = REFUND_COLUMNS.slice(REFUND_COLUMNS.indexOf("status"));

/**
 * An UPDATE that matches nothing would let the batch commit, so the guards sit in the event's number instead:
 * if one fails the number is null, NOT NULL is violated, and the whole batch aborts.
 */
function guardedEvent(slots: Slots<EventRow & Guards>, alsoRequired: SQL) {
  const currentPolicy = sql`(select ${workspaces.policyVersion} from ${workspaces} where ${workspaces.id} = ${slots.workspaceId})`;
  const guards = and(
    sql`${ofLatestEvent(events.stepId, slots.paymentId)} is ${slots.previousStepId}`,
    sql`${slots.policyVersion} = ${currentPolicy}`,
    sql`(${slots.maxOpenRequests} is null or ${openRequests(slots.workspaceId, slots.agentId)} < ${slots.maxOpenRequests})`,
    alsoRequired,
  );
  return orm
    .insert(events)
    .values({ ...pick(slots, EVENT_COLUMNS), sequence: sql`case when ${guards} then ${slots.sequence} end` });
}

const insertEvent = prepared((slots: Slots<EventRow & Guards>) => guardedEvent(slots, sql`true`));

const insertEventIfRoom = prepared((slots: Slots<EventRow & Guards & Periods>) =>
  guardedEvent(slots, hasRoom(slots, slots.amountMinor, slots)),
);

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
  const eventRow = {
    ...pick(refund, ["workspaceId", "paymentId", "currency", "connectionId", "agentId", "amountMinor"]),
    ...event,
    stepId,
    sequence: nextSequence(basis),
    previousStepId: basis.stepId,
    policyVersion: workspace.policyVersion,
    maxOpenRequests: isNew && refund.status === "awaiting_approval" ? workspace.maxOpenRequests : null,
  };
  return [
    step.needsRoom
      ? insertEventIfRoom({ ...eventRow, ...periodsAt(workspace.timeZone, event.at) })
      : insertEvent(eventRow),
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
