/** A decided step as the journal takes it. */

import { pendingKey } from "../../core/announcements.ts";
import { digestOf } from "../../core/ids.ts";
import type { NewNotification } from "../../core/notifications.ts";
import { hasRefundsAtProvider, type Payment, type PaymentState } from "../../core/payment/payment.ts";
import type { Guard, Step } from "../../core/refund/machine/types.ts";
import { DAY_MS, localDay } from "../../core/time/calendar.ts";
import { pick } from "../../platform/database/fragments.ts";
import { periodsAt, type UsageRow, usageRow, usageRows } from "../../platform/database/usage.ts";
import type { Condition, Write } from "../../platform/journal/entry.ts";
import type { Proposal } from "../../platform/journal/protocol.ts";
import { withoutAgentsWords } from "../notifications/queries/notifications.ts";
import type { StoredContext } from "./queries/context.ts";
import { CHANGING_COLUMNS } from "./queries/steps.ts";

export function nextSequence(basis: StoredContext): number {
  return (basis.sequence ?? 0) + 1;
}

export function notificationsOf(step: Step, stepId: string): (NewNotification & { id: string })[] {
  return step.notifications.map((notification, index) => ({ ...notification, id: `msg_${digestOf(stepId, index)}` }));
}

export function basisGuard(refundId: string, basis: StoredContext): Condition {
  const { workspace, payment, refund, stepId } = basis;
  const ids = { id: refundId, workspaceId: workspace.id, paymentId: payment.id };
  return [
    "basisUnchanged",
    { ...ids, stepId, version: refund?.version ?? null, policyVersion: workspace.policyVersion },
  ];
}

function conditionFor(guard: Guard, { refund, event }: Step, { workspace, relatedText }: StoredContext): Condition {
  switch (guard) {
    case "limits_have_room": {
      const scope = pick(refund, ["workspaceId", "currency", "connectionId", "agentId", "amountMinor"]);
      return ["limitsHaveRoom", { ...scope, ...periodsAt(workspace.timeZone, event.at) }];
    }
    case "inbox_has_room":
      return ["inboxHasRoom", { workspaceId: workspace.id, agentId: refund.agentId, most: workspace.maxOpenRequests }];
    case "related_unchanged":
      return ["relatedUnchanged", { paymentId: refund.paymentId, text: relatedText }];
  }
}

/** Without a new state too, since a step can make a listed refund ours. */
export function paymentWrites(payment: Payment, state: PaymentState | undefined): Write[] {
  const writes: Write[] = state ? [["updatePaymentState", payment.id, state]] : [];
  if (hasRefundsAtProvider(payment) || (state && hasRefundsAtProvider(state)))
    writes.push(["syncOutsideRefunds", [payment.id]]);
  return writes;
}

/** `tallyStep` adds today's row of usage, and counts the step for reports. */
function usageWrites({ refund, event, usage }: Step, timeZone: string): Write[] {
  const rows = usageRows(refund, usage);
  const add = (row: UsageRow): Write => ["addToUsage", row];
  if (event.movedMinor === 0 && event.type !== "rejected") return rows.map(add);
  const today = localDay(event.at, timeZone);
  const row = rows.find(({ day }) => day === today) ?? usageRow(refund, today);
  return [
    ...rows.filter((other) => other !== row).map(add),
    ["tallyStep", { ...row, timeZone, refundId: refund.id, movedMinor: event.movedMinor }],
  ];
}

function pendingWrites({ forReviewers, refund, event }: Step): Write[] {
  return forReviewers
    ? [["putAnnouncements", refund.workspaceId, [pendingKey(forReviewers, refund.id)], event.at]]
    : [];
}

function writesFor(step: Step, stepId: string, sequence: number, timeZone: string): Write[] {
  const { refund, event } = step;
  const { workspaceId, paymentId } = refund;
  return [
    ["insertEvent", { ...event, workspaceId, paymentId, stepId, sequence }],
    event.type === "requested" ? ["insertRefund", refund] : ["updateRefund", pick(refund, ["id", ...CHANGING_COLUMNS])],
    ...usageWrites(step, timeZone),
    ...pendingWrites(step),
    ...notificationsOf(step, stepId).map(
      (notification): Write => ["insertNotification", withoutAgentsWords(notification), event.at],
    ),
  ];
}

/** A step can bring new text about a customer who was erased. A day lets the agent read the outcome. */
function erasureAgain({ id, erasedAt }: Payment, now: number): Write[] {
  return erasedAt === null ? [] : [["eraseLater", { paymentId: id, dueAt: now + DAY_MS }]];
}

/** The step and those that follow it, each with an id of its own. */
export function stepsOf(first: Step, stepId: string): { step: Step; stepId: string }[] {
  const following = (first.followedBy ?? []).map((step, index) => ({ step, stepId: `${stepId}.${index}` }));
  return [{ step: first, stepId }, ...following];
}

/** `basis` is the read that the step was decided on. */
export function proposalFor(first: Step, basis: StoredContext, firstId: string): Proposal {
  const { refund } = first;
  const steps = stepsOf(first, firstId);
  return {
    guards: [
      basisGuard(refund.id, basis),
      ...steps.flatMap(({ step }) => step.guards.map((guard) => conditionFor(guard, step, basis))),
    ],
    writes: [
      ...steps.flatMap(({ step, stepId }, index) =>
        writesFor(step, stepId, nextSequence(basis) + index, basis.workspace.timeZone),
      ),
      ...paymentWrites(basis.payment, first.paymentState),
      ...erasureAgain(basis.payment, first.event.at),
    ],
    turn: `${refund.paymentId} ${basis.stepId}`,
    claim: first.task === "send" ? { refundId: refund.id, attempt: refund.sending.attempt } : undefined,
  };
}
