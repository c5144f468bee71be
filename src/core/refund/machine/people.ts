/** What people do to a refund. Roles are checked by the operations; approvers again here, under the policy version. */

import { balanceOf } from "../../payment/balance.ts";
import { signalKeysOf } from "../../payment/signals.ts";
import { hasRole } from "../../policy/policy.ts";
import { HOUR_MS } from "../../time/calendar.ts";
import type { Cause } from "../causes.ts";
import { hasMessageSince, withRevision } from "../discussion.ts";
import { judge } from "../judgement.ts";
import { isUnsent, type Refund } from "../refund.ts";
import { RESOLVE_AFTER_MS } from "../schedule.ts";
import { blockedAt, refuseCancellation } from "./blockers.ts";
import { change, refuse, unchanged } from "./step.ts";
import type { ApproveCommand, Decision, Existing, RejectCommand, ResolveCommand, Step } from "./types.ts";

/** An expiry or a cancellation may have been recorded by this very command, just before it was refused. */
export function wrongStatus({ status, canceledBecause, currency }: Refund, verb: string): Decision {
  return refuse({ reason: "wrong_status", status, canceledBecause, currency, verb });
}

export function approve(context: Existing, { email, digest, bulkId }: ApproveCommand, now: number): Decision {
  const { refund } = context;
  const { votedOn } = refund.review;
  const isSentTwice =
    votedOn !== null && withRevision(votedOn, refund) === digest && refund.review.votes.includes(email);
  if (isSentTwice && refund.review.approval) return unchanged(context);
  if (refund.status !== "awaiting_approval") return wrongStatus(refund, "approved");

  const judgement = judge(context, refund, now);
  const { ruling, balance, blocker } = judgement;
  if (!judgement.approvers.includes(email)) {
    return refuse({ reason: "review", problem: email === refund.madeBy ? "own_request" : "above_ceiling" });
  }
  if (hasMessageSince(digest, refund)) return refuse({ reason: "review", problem: "new_message" });
  if (digest !== judgement.digest) return refuse({ reason: "review", problem: "facts_changed" });
  if (bulkId && judgement.concerns.length > 0) return refuse({ reason: "review", problem: "concern_in_bulk" });
  if (bulkId && judgement.hasOpenQuestion) return refuse({ reason: "review", problem: "question_in_bulk" });
  const notCancelable = refuseCancellation(context, refund.submitted);
  if (notCancelable) return notCancelable;
  const votes = [...new Set([...judgement.votes, email])];
  const isLastVote = votes.length >= judgement.votesNeeded;
  // Only the last vote takes from a limit, and enough of the limit may be free by then.
  if (blocker && (isLastVote || blocker.code !== "no_room")) {
    return refuse(blockedAt("approval", context, ruling, blocker, now));
  }

  const review = { ...refund.review, votes, votedOn: judgement.factsDigest, rule: ruling };
  if (!isLastVote) {
    if (judgement.votes.includes(email)) return unchanged(context);
    return change(context, { review }, { type: "voted", actor: email, facts: bulkId ? { bulkId } : undefined }, now);
  }
  const approval = {
    at: now,
    outsideKeys: balance.outside.map(({ key }) => key),
    signalKeys: signalKeysOf(context.payment.signals),
  };
  const happening = { type: "approved", actor: email, facts: { ruling, bulkId } } as const;
  const approved = change(context, { status: "approved", review: { ...review, approval } }, happening, now);
  return { ...approved, guards: ["limits_have_room"] };
}

export function reject(context: Existing, command: RejectCommand, now: number): Decision {
  const { email, note, staffNote, bulkId, digest } = command;
  const { refund, policy } = context;
  if (!policy.members.some((member) => member.email === email && hasRole(member.role, "approver"))) {
    return refuse({ reason: "review", problem: "not_an_approver" });
  }
  if (refund.status === "rejected" && !refund.replacedBy && refund.decisionNote === note) return unchanged(context);
  if (refund.status !== "awaiting_approval") return wrongStatus(refund, "rejected");
  if (digest && hasMessageSince(digest, refund)) return refuse({ reason: "review", problem: "new_message" });
  const happening = {
    type: "rejected",
    actor: email,
    facts: { message: note ?? undefined, bulkId },
    staffNote,
  } as const;
  return change(context, { status: "rejected", decisionNote: note }, happening, now);
}

export function cancel(context: Existing, actor: string, now: number): Decision {
  const { refund } = context;
  if (refund.status === "canceled") return unchanged(context);
  if (!isUnsent(refund.status)) return wrongStatus(refund, "canceled");
  const canceledBecause: Cause | null =
    actor === (refund.madeBy ?? refund.agentId) ? null : { code: "canceled_by_staff" };
  return change(context, { status: "canceled", canceledBecause }, { type: "canceled", actor }, now);
}

/** The earliest time at which a person may settle an unknown outcome. */
export function resolvableAt(refund: Refund): number {
  return (refund.sending.claimedAt ?? refund.statusSince) + RESOLVE_AFTER_MS;
}

export function resolve(context: Existing, command: ResolveCommand, now: number): Decision {
  const { refund, payment, siblings } = context;
  const found = command.refunded ? "succeeded" : "failed";
  if (refund.status === found && refund.resolvedBy === command.email) return unchanged(context);
  if (refund.status !== "outcome_unknown") return wrongStatus(refund, "resolved");
  if (now < resolvableAt(refund)) {
    return refuse({
      reason: "send_may_be_running",
      until: resolvableAt(refund),
      timeZone: context.policy.workspace.timeZone,
    });
  }
  const providerRefundId = command.refunded ? command.providerRefundId : null;
  const { outside } = balanceOf(payment, [...siblings, refund], now);
  const isMatch = outside.some(
    ({ key, amountMinor }) => key === providerRefundId && amountMinor === refund.amountMinor,
  );
  if (providerRefundId !== null && !isMatch) {
    return refuse({ reason: "review", problem: "no_matching_refund" });
  }
  const answer = providerRefundId === null ? undefined : { refundId: providerRefundId };
  const changes: Partial<Refund> = {
    status: found,
    failure: command.refunded ? null : { code: "found_not_refunded" },
    resolvedBy: command.email,
    providerRefundId,
    sending: { ...refund.sending, leaseUntil: null },
  };
  return change(context, changes, { type: "resolved", actor: command.email, staffNote: command.note, answer }, now);
}

export function acknowledge(context: Existing, email: string, now: number): Decision {
  if (context.refund.attention === null) return unchanged(context);
  return change(context, { attention: null }, { type: "acknowledged", actor: email }, now);
}

/** Withdraws an approval that can no longer be relied on. */
export function returnToPerson(context: Existing, cause: Cause, now: number): Step {
  const { refund, policy } = context;
  // The approval closed any question.
  const discussion = refund.review.discussion && { ...refund.review.discussion, question: undefined };
  const returned: Refund = {
    ...refund,
    status: "awaiting_approval",
    expiresAt: now + policy.workspace.reviewHours * HOUR_MS,
    review: { ...refund.review, votes: [], approval: null, returnedBecause: cause, discussion },
  };
  const { ruling } = judge({ ...context, refund: returned }, refund, now);
  const changes = { ...returned, waitingOn: null, review: { ...returned.review, rule: ruling } };
  return change(context, changes, { type: "returned", facts: { cause } }, now);
}
