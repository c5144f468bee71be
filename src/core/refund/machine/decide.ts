/** The refund machine. Pure: no I/O and no clock. Nothing else writes a status. */

import { REFUND_NOT_FOUND } from "../../refusal.ts";
import { noteSecondRefund, observe, report } from "./evidence.ts";
import { claimFollowUp, reportFollowUp } from "./follow-ups.ts";
import { addMessage } from "./messages.ts";
import { acknowledge, approve, cancel, reject, resolve } from "./people.ts";
import { wake } from "./provider-reads.ts";
import { replace } from "./replace.ts";
import { newRequest, repeatRequest } from "./request.ts";
import type { Command, Decision, DecisionContext, Existing } from "./types.ts";

/** Any `overdueStep` must have been recorded first. */
export function decide(context: DecisionContext, command: Command, now: number): Decision {
  const { refund } = context;
  if (refund === null) {
    return command.type === "request"
      ? newRequest(context, command, now)
      : { kind: "refused", refusal: REFUND_NOT_FOUND };
  }
  return decideExisting({ ...context, refund }, command, now);
}

function decideExisting(context: Existing, command: Command, now: number): Decision {
  switch (command.type) {
    case "request":
      return repeatRequest(context, command);
    case "approve":
      return approve(context, command, now);
    case "replace":
      return replace(context, command, now);
    case "reject":
      return reject(context, command, now);
    case "cancel":
      return cancel(context, command.actor, now);
    case "resolve":
      return resolve(context, command, now);
    case "acknowledge":
      return acknowledge(context, command.email, now);
    case "add_message":
      return addMessage(context, command, now);
    case "wake":
      return wake(context, command, now);
    case "observe":
      return observe(context, command, now);
    case "second_refund":
      return noteSecondRefund(context, { refundId: command.providerRefundId }, now);
    case "claim_follow_up":
      return claimFollowUp(context, now);
    case "report_follow_up":
      return reportFollowUp(context, command, now);
    case "report":
      return report(context, command.attempt, command.result, now);
  }
}
