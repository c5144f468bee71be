/** What has already happened to a refund, though no step has said so yet. It is recorded before any command. */
import { isUnsent, type Refund, statusAt } from "../refund.ts";
import { APPROVAL_LIFETIME_MS } from "../schedule.ts";
import { returnToPerson } from "./people.ts";
import { change, step } from "./step.ts";
import type { Existing, Situation, Step } from "./types.ts";

/** The object remembers a send that the ledger does not: the ledger was restored. */
export function rebuildFromNote(situation: Situation, now: number): Step | null {
  const { refund, note } = situation;
  if (!note || (refund && refund.sending.attempt >= note.refund.sending.attempt)) return null;
  // What the provider answered and what people decided since is forgotten, so it is only ever read from now on.
  const sending = { ...note.refund.sending, leaseUntil: null, replayBarred: true };
  const rebuilt: Refund = { ...note.refund, status: "outcome_unknown", sending };
  const detail = "The ledger was restored to a time before this refund was sent.";
  return step(situation, rebuilt, { type: "restored", detail }, now);
}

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
