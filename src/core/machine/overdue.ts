/** What has already happened to a refund, though no step has said so yet. It is recorded before any command. */
import type { Cause } from "../causes.ts";
import { isUnsent, type Refund, statusAt } from "../refund.ts";
import { APPROVAL_LIFETIME_MS } from "../schedule.ts";
import { returnToPerson } from "./people.ts";
import { change, unanswered } from "./step.ts";
import type { Existing, Step } from "./types.ts";

function withdrawnPermission({ refund, policy: { agent, connection } }: Existing): Cause | null {
  if (agent?.epoch !== refund.agentEpoch) return { code: "agent_disabled" };
  if (!agent.connectionIds.includes(refund.connectionId)) return { code: "connection_withdrawn" };
  return connection.currencies.includes(refund.currency) ? null : { code: "currency_withdrawn" };
}

export function recordLapse(situation: Existing, now: number): Step | null {
  const { refund } = situation;
  const { sending, status } = refund;

  if (statusAt(refund, now) !== status) return change(situation, { status: "expired" }, { type: "expired" }, now);

  const cause = isUnsent(status) ? withdrawnPermission(situation) : null;
  if (cause !== null) {
    return change(
      situation,
      { status: "canceled", canceledBecause: cause },
      { type: "canceled", facts: { cause } },
      now,
    );
  }
  if (status === "approved" && now >= (refund.review.approval?.at ?? 0) + APPROVAL_LIFETIME_MS) {
    return returnToPerson(situation, { code: "approval_expired", heldUpBy: refund.waitingOn }, now);
  }
  if (status === "submitting" && now >= (sending.leaseUntil ?? 0)) {
    const changes: Partial<Refund> = { status: "outcome_unknown", sending: { ...sending, leaseUntil: null } };
    return change(
      situation,
      changes,
      unanswered(sending.doubtfulRefusal ? "refusal_unconfirmed" : "never_reported"),
      now,
    );
  }
  if (status === "pending" && sending.deferredUntil !== null && now >= sending.deferredUntil) {
    return change(situation, { status: "outcome_unknown" }, unanswered("deferral_lapsed"), now);
  }
  return null;
}
