/** After a restore of the ledger, which forgets what the provider answered and what people decided since. */
import { isInDoubt, type Refund } from "../refund.ts";
import { returnToPerson } from "./people.ts";
import { change, step, unchanged } from "./step.ts";
import type { Decision, Existing, Situation } from "./types.ts";

/** The object remembers a send that the ledger does not. From now on that refund is only ever read. */
export function rebuildFromNote(situation: Situation, now: number): Decision | null {
  const { refund, note, payment } = situation;
  if (!note || (refund && refund.sending.attempt >= note.refund.sending.attempt)) return null;
  const sending = { ...note.refund.sending, leaseUntil: null, replayBarred: true };
  const rebuilt: Refund = { ...note.refund, failure: null, canceledBecause: null, status: "outcome_unknown", sending };
  // While its row was gone it may have been taken for an outside refund. If not, the next read puts the figure back.
  const paymentState = { ...payment, unlistedMinor: Math.max(0, payment.unlistedMinor - rebuilt.amountMinor) };
  return { ...step(situation, rebuilt, { type: "restored" }, now), paymentState, precedesCommand: true };
}

/** Nothing may go out on the strength of a state that a person has perhaps overruled. */
export function reconcile(situation: Existing, now: number): Decision {
  const { status, sending } = situation.refund;
  if (status === "approved") {
    return returnToPerson(situation, { code: "restored" }, now);
  }
  if (!isInDoubt(status) || sending.replayBarred) return unchanged(situation);
  return change(situation, { sending: { ...sending, replayBarred: true } }, { type: "restored" }, now);
}
