/** What has already happened to a refund, though no step has said so yet. It is recorded before any command. */

import type { Workspace } from "../../policy/policy.ts";
import type { Cause } from "../causes.ts";
import { isUnsent, type Refund, statusAt } from "../refund.ts";
import { APPROVAL_LIFETIME_MS } from "../schedule.ts";
import { hasUnflaggedDispute } from "./disputes.ts";
import { returnToPerson } from "./people.ts";
import { settleSetAside } from "./set-aside.ts";
import { change, unanswered } from "./step.ts";
import type { DecisionContext, Existing, Step } from "./types.ts";

function withdrawnPermission({ refund, policy: { agent, connection } }: Existing): Cause | null {
  if (refund.madeBy === null) {
    if (agent?.epoch !== refund.agentEpoch) return { code: "agent_disabled" };
    if (!agent.connectionIds.includes(refund.connectionId)) return { code: "connection_withdrawn" };
  }
  return connection.currencies.includes(refund.currency) ? null : { code: "currency_withdrawn" };
}

/** Approvals given at this time or before no longer count: they are too old, or were sent back. */
export function lapsedUpTo({ sentBackAt }: Pick<Workspace, "sentBackAt">, now: number): number {
  return Math.max(sentBackAt ?? -1, now - APPROVAL_LIFETIME_MS);
}

/** `attemptsSent` comes from the journal, so it is right even after the ledger is restored. */
export function overdueStep(subject: DecisionContext, attemptsSent: number, now: number): Step | null {
  const { refund } = subject;
  if (refund === null) return null;
  const context = { ...subject, refund };
  const { sending, status } = refund;

  if (sending.setAside) return settleSetAside(context, sending.setAside, now);
  if (attemptsSent > sending.attempt && refund.providerRefundId === null) {
    const forgotten = { ...sending, attempt: attemptsSent, claimedAt: now, leaseUntil: null, replayBarred: true };
    return change(context, { status: "outcome_unknown", sending: forgotten }, unanswered("sent_before"), now);
  }
  if (statusAt(refund, now) !== status) return change(context, { status: "expired" }, { type: "expired" }, now);

  const cause = isUnsent(status) ? withdrawnPermission(context) : null;
  if (cause !== null) {
    return change(context, { status: "canceled", canceledBecause: cause }, { type: "canceled", facts: { cause } }, now);
  }
  const approvedAt = refund.review.approval?.at ?? 0;
  const { workspace } = context.policy;
  if (status === "approved" && approvedAt <= lapsedUpTo(workspace, now)) {
    const wasSentBack = approvedAt <= (workspace.sentBackAt ?? -1);
    const why: Cause = wasSentBack ? { code: "sent_back" } : { code: "approval_expired", heldUpBy: refund.waitingOn };
    return returnToPerson(context, why, now);
  }
  if (status === "submitting" && now >= (sending.leaseUntil ?? 0)) {
    const changes: Partial<Refund> = { status: "outcome_unknown", sending: { ...sending, leaseUntil: null } };
    return change(
      context,
      changes,
      unanswered(sending.doubtfulRefusal ? "refusal_unconfirmed" : "never_reported"),
      now,
    );
  }
  if (status === "pending" && sending.deferredUntil !== null && now >= sending.deferredUntil) {
    return change(context, { status: "outcome_unknown" }, unanswered("deferral_lapsed"), now);
  }
  // Every step raises this flag, so this one has nothing else to change.
  return hasUnflaggedDispute(refund, context.payment) ? change(context, {}, { type: "disputed" }, now) : null;
}
