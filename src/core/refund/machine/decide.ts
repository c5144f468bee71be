/** The refund machine. Pure: no I/O and no clock. Nothing else writes a status. */
import { REFUND_NOT_FOUND } from "../../refusal.ts";
import { noteSecondRefund, observe, report } from "./evidence.ts";
import { acknowledge, approve, cancel, reject, resolve } from "./people.ts";
import { wake } from "./provider-reads.ts";
import { replace } from "./replace.ts";
import { newRequest, repeatRequest } from "./request.ts";
import type { Command, Decision, Existing, Situation } from "./types.ts";

/** Any `overdueStep` must have been recorded first. */
export function decide(situation: Situation, command: Command, now: number): Decision {
  const { refund } = situation;
  if (refund === null) {
    return command.type === "request"
      ? newRequest(situation, command, now)
      : { kind: "refused", refusal: REFUND_NOT_FOUND };
  }
  return decideExisting({ ...situation, refund }, command, now);
}

function decideExisting(situation: Existing, command: Command, now: number): Decision {
  switch (command.type) {
    case "request":
      return repeatRequest(situation, command);
    case "approve":
      return approve(situation, command, now);
    case "replace":
      return replace(situation, command, now);
    case "reject":
      return reject(situation, command, now);
    case "cancel":
      return cancel(situation, command.actor, now);
    case "resolve":
      return resolve(situation, command, now);
    case "acknowledge":
      return acknowledge(situation, command.email, now);
    case "wake":
      return wake(situation, command, now);
    case "observe":
      return observe(situation, command, now);
    case "second_refund":
      return noteSecondRefund(situation, { refundId: command.providerRefundId }, now);
    case "report":
      return report(situation, command.attempt, command.result, now);
  }
}
