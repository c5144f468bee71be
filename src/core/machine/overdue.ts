/** What has already happened to a refund, though no step has said so yet. It is recorded before any command. */
import { isUnsent, type Refund, statusAt } from "../refund.ts";
import { APPROVAL_LIFETIME_MS } from "../schedule.ts";
import { returnToPerson } from "./people.ts";
import { change } from "./step.ts";
import type { Existing, Step } from "./types.ts";

export function recordLapse(situation: Existing, now: number): Step | null {
  const { refund, policy } = situation;
  const { sending, status } = refund;

  if (statusAt(refund, now) !== status) return change(situation, { status: "expired" }, { type: "expired" }, now);

  if (isUnsent(status) && policy.agent?.epoch !== refund.agentEpoch) {
    const detail = "Its agent was disabled.";
    return change(situation, { status: "canceled", decisionNote: detail }, { type: "canceled", detail }, now);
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
