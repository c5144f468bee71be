/** What has already happened to a refund, though no step has said so yet. It is recorded before any command. */
import { isUnsent, type Refund, statusAt } from "../refund.ts";
import { APPROVAL_LIFETIME_MS } from "../schedule.ts";
import { returnToPerson } from "./people.ts";
import { change } from "./step.ts";
import type { Existing, Step } from "./types.ts";

function withdrawnPermission({ refund, policy: { agent, connection } }: Existing): string | null {
  if (agent?.epoch !== refund.agentEpoch) return "Its agent was disabled.";
  if (!agent.connectionIds.includes(refund.connectionId)) return "Its agent may no longer use this connection.";
  return connection.currencies.includes(refund.currency) ? null : "The connection no longer allows this currency.";
}

export function recordLapse(situation: Existing, now: number): Step | null {
  const { refund } = situation;
  const { sending, status } = refund;

  if (statusAt(refund, now) !== status) return change(situation, { status: "expired" }, { type: "expired" }, now);

  const withdrawn = isUnsent(status) ? withdrawnPermission(situation) : null;
  if (withdrawn !== null) {
    return change(
      situation,
      { status: "canceled", decisionNote: withdrawn },
      { type: "canceled", detail: withdrawn },
      now,
    );
  }
  if (status === "approved" && now >= (refund.review.approval?.at ?? 0) + APPROVAL_LIFETIME_MS) {
    const cause = refund.waitingOn ? ` ${refund.waitingOn}` : "";
    return returnToPerson(situation, `The approval went unsent for 24 hours.${cause}`, now);
  }
  if (status === "submitting" && now >= (sending.leaseUntil ?? 0)) {
    const changes: Partial<Refund> = { status: "outcome_unknown", sending: { ...sending, leaseUntil: null } };
    return change(situation, changes, { type: "unanswered", detail: "The send was never reported back." }, now);
  }
  if (status === "pending" && sending.deferredUntil !== null && now >= sending.deferredUntil) {
    const detail = "The provider deferred this refund, and it has not appeared in 14 days.";
    return change(situation, { status: "outcome_unknown" }, { type: "unanswered", detail }, now);
  }
  return null;
}
