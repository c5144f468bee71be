/** The ways a decision can end. Everything that follows from a status is derived here, once. */

import { reviewTopicOf } from "../../announcements.ts";
import { notificationsFor } from "../../notifications.ts";
import { usageChange } from "../../policy/limits.ts";
import type { RefusalReason } from "../../refusals/reasons.ts";
import { localDay } from "../../time/calendar.ts";
import type { Cause } from "../causes.ts";
import { type Happening, isInDoubt, type Refund } from "../refund.ts";
import { nextDueAt } from "../schedule.ts";
import { withDisputeFlag } from "./disputes.ts";
import { withFollowUps } from "./follow-up-plan.ts";
import type { Accepted, Decision, DecisionContext, Existing, Step } from "./types.ts";

export function step(context: DecisionContext, next: Refund, happening: Happening, now: number): Step {
  const before = context.refund;
  const { workspace, channels, sendsEmail } = context.policy;
  const today = localDay(now, workspace.timeZone);
  const settledDay = next.status === "succeeded" ? (before?.settledDay ?? today) : null;
  const refund: Refund = {
    ...withFollowUps(context, withDisputeFlag(next, context.payment), happening, now),
    settledDay,
    version: Math.max(next.version, before?.version ?? 0) + 1,
    statusSince: next.status === before?.status ? before.statusSince : now,
  };
  refund.dueAt = nextDueAt(refund, context.policy, now);

  const usage = usageChange(before, refund, today);
  const leftTheWay = before !== null && before.status !== "awaiting_approval" && !isInDoubt(refund.status);
  const nextInLine = context.siblings.find((sibling) => sibling.status === "approved");
  const { type, actor = null, facts = null, staffNote = null, answer = null } = happening;
  const movedMinor = usage.spent?.amountMinor ?? 0;
  const canBeHeard = sendsEmail || channels.some(({ kind }) => kind !== "webhook");
  return {
    kind: "step",
    refund,
    event: { type, refundId: refund.id, at: now, status: refund.status, actor, facts, staffNote, answer, movedMinor },
    usage,
    guards: [],
    notifications: notificationsFor(
      channels,
      { before, after: refund, payment: context.payment, mode: workspace.mode },
      now,
    ),
    forReviewers: canBeHeard ? reviewTopicOf(before, refund) : null,
    unblocks: leftTheWay && refund.status !== "approved" && nextInLine ? nextInLine.id : null,
  };
}

export function change(context: Existing, changes: Partial<Refund>, happening: Happening, now: number): Step {
  return step(context, { ...context.refund, waitingOn: null, ...changes }, happening, now);
}

export function unchanged({ refund }: Existing): Accepted {
  return { kind: "unchanged", refund };
}

export function lookAgainLater(context: Existing, waitingOn: Cause | null, now: number): Accepted {
  const refund = { ...context.refund, waitingOn };
  return { kind: "rescheduled", refund: { ...refund, dueAt: nextDueAt(refund, context.policy, now) } };
}

export function refuse(refusal: RefusalReason): Decision {
  return { kind: "refused", refusal };
}

export function unanswered(
  code:
    | "never_reported"
    | "sent_before"
    | "refusal_unconfirmed"
    | "deferral_lapsed"
    | "no_longer_shown"
    | "total_shows_it",
): Happening {
  return { type: "unanswered", facts: { cause: { code } } };
}
