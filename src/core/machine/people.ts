/** What people do to a refund. Roles are checked by the operations; approvers again here, under the policy version. */

import { balanceOf } from "../balance.ts";
import { HOUR_MS, isoTime } from "../calendar.ts";
import { roomRefusal } from "../limits.ts";
import { OBSTACLE_WORDS } from "../obstacles.ts";
import { hasRole } from "../policy.ts";
import { isUnsent, type Refund } from "../refund.ts";
import { ableApprovers, judge, reviewDigest, standingVotes, votesNeeded } from "../rules.ts";
import { RESOLVE_AFTER_MS } from "../schedule.ts";
import { change, refuse, unchanged } from "./step.ts";
import type { Decision, Existing, ResolveCommand, Step } from "./types.ts";

function wrongStatus(refund: Refund, verb: string): Decision {
  const status = refund.status.replaceAll("_", " ");
  return refuse("wrong_status", `This refund cannot be ${verb}: its status is "${status}". Nothing was changed.`);
}

export function approve(situation: Existing, email: string, digest: string, now: number): Decision {
  const { refund, payment, siblings, policy } = situation;
  if (refund.status !== "awaiting_approval") return wrongStatus(refund, "approved");

  const balance = balanceOf(payment, [...siblings, refund], now);
  const able = ableApprovers(policy.members, refund.currency, balance.takenMinor);
  if (!able.includes(email)) {
    return refuse("forbidden", "Your role or ceiling does not cover this refund. Another approver must decide it.");
  }
  if (digest !== reviewDigest(refund, balance.outside)) {
    return refuse("stale_review", "The facts changed after you opened this page. Read them again before you decide.");
  }
  if (payment.obstacle !== null)
    return refuse("payment_not_refundable", `${OBSTACLE_WORDS[payment.obstacle]} Reject the request.`);
  if (balance.remainingMinor < 0) {
    return refuse(
      "amount_exceeds_refundable",
      "The payment no longer covers all that is requested of it. Reject a request.",
    );
  }
  const judgement = judge(policy.workspace, refund.currency, balance.takenMinor);
  if (judgement.tier === "refused") return refuse("refused_by_rule", `${judgement.rule}. Reject the request.`);

  const earlier = standingVotes(refund, digest, able);
  const votes = [...new Set([...earlier, email])];
  const review = {
    ...refund.review,
    votes,
    votedOn: digest,
    rule: judgement.tier === "by_rule" ? "One approver" : judgement.rule,
  };
  if (votes.length < votesNeeded(judgement)) {
    if (earlier.includes(email)) {
      return refuse("wrong_status", "You have already approved this refund. It needs a second person.");
    }
    return change(situation, { review }, { type: "voted", actor: email }, now);
  }

  const refusal = roomRefusal(policy, refund.amountMinor, now);
  if (refusal) return { kind: "refused", refusal };
  const approval = { at: now, outsideKeys: balance.outside.map(({ key }) => key) };
  const happening = { type: "approved", actor: email, detail: review.rule } as const;
  const approved = change(situation, { status: "approved", review: { ...review, approval } }, happening, now);
  return { ...approved, needsRoom: true };
}

export function reject(situation: Existing, email: string, note: string | null, now: number): Decision {
  const { refund, policy } = situation;
  if (!policy.members.some((member) => member.email === email && hasRole(member.role, "approver"))) {
    return refuse("forbidden", "Only an approver can reject a refund.");
  }
  if (refund.status !== "awaiting_approval") return wrongStatus(refund, "rejected");
  const happening = { type: "rejected", actor: email, detail: note ?? undefined } as const;
  return change(situation, { status: "rejected", decisionNote: note }, happening, now);
}

export function cancel(situation: Existing, actor: string, now: number): Decision {
  const { refund } = situation;
  if (refund.status === "canceled") return unchanged(situation);
  if (!isUnsent(refund.status)) return wrongStatus(refund, "canceled");
  return change(situation, { status: "canceled" }, { type: "canceled", actor }, now);
}

/** The earliest time at which a person may settle an unknown outcome. */
export function resolvableAt(refund: Refund): number {
  return (refund.sending.claimedAt ?? refund.statusSince) + RESOLVE_AFTER_MS;
}

export function resolve(situation: Existing, command: ResolveCommand, now: number): Decision {
  const { refund, payment, siblings } = situation;
  if (refund.status !== "outcome_unknown") return wrongStatus(refund, "resolved");
  if (now < resolvableAt(refund)) {
    return refuse(
      "wrong_status",
      `The last send may still be running. Try again after ${isoTime(resolvableAt(refund))}.`,
    );
  }
  const providerRefundId = command.refunded ? command.providerRefundId : null;
  const { outside } = balanceOf(payment, [...siblings, refund], now);
  const isMatch = outside.some(
    ({ key, amountMinor }) => key === providerRefundId && amountMinor === refund.amountMinor,
  );
  if (providerRefundId !== null && !isMatch) {
    return refuse("invalid_request", "The payment has no other refund with that id and this amount.", {
      field: "providerRefundId",
    });
  }
  const answer = providerRefundId === null ? undefined : { refundId: providerRefundId };
  const changes: Partial<Refund> = {
    status: command.refunded ? "succeeded" : "failed",
    failureReason: command.refunded ? null : "A person checked with the provider and found no refund.",
    resolvedBy: command.email,
    decisionNote: command.note,
    providerRefundId,
    sending: { ...refund.sending, leaseUntil: null },
  };
  return change(situation, changes, { type: "resolved", actor: command.email, detail: command.note, answer }, now);
}

export function acknowledge(situation: Existing, email: string, now: number): Decision {
  if (situation.refund.attention === null) return unchanged(situation);
  return change(situation, { attention: null }, { type: "acknowledged", actor: email }, now);
}

/** Withdraws an approval that can no longer be relied on. */
export function returnToPerson(situation: Existing, because: string, now: number): Step {
  const { refund, policy } = situation;
  const rule = refund.review.votes.length === 0 ? "One approver, because the approval went stale" : refund.review.rule;
  const changes: Partial<Refund> = {
    status: "awaiting_approval",
    expiresAt: now + policy.workspace.reviewHours * HOUR_MS,
    review: { ...refund.review, rule, votes: [], approval: null, returnedBecause: because },
  };
  return change(situation, changes, { type: "returned", detail: because }, now);
}
