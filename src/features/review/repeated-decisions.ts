/** A decision that repeats an earlier one changes nothing. That is a success only if it was the same press, sent twice. */
import type { RefundEvent } from "../../core/refund/refund.ts";
import { Refused } from "../../core/refusal.ts";
import type { Outcome } from "../../platform/refund-object.ts";
import type { Services } from "../../platform/services.ts";
import { listEvents } from "../refunds/queries/search.ts";

interface Press {
  type: Extract<RefundEvent["type"], "rejected" | "resolved">;
  email: string;
  staffNote: string | undefined;
}

export async function refuseIfDecidedBefore(
  services: Services,
  outcome: Outcome,
  { type, email, staffNote }: Press,
): Promise<Outcome> {
  if (outcome.changed) return outcome;
  const first = (await services.ledger.run(listEvents(outcome.refund.id))).findLast((event) => event.type === type);
  const isNoteLost = staffNote !== undefined && (first?.actor !== email || first.staffNote !== staffNote);
  if (first?.actor === email && !isNoteLost) return outcome;
  const who = first?.actor === email ? "You" : (first?.actor ?? "Someone else");
  const note = isNoteLost ? ` Your note for staff was not saved: “${staffNote}”` : "";
  throw new Refused("wrong_status", `${who} had already decided this, and that decision stands.${note}`);
}
