/** What would become of a person's request, for every amount. It asks the machine and the judgement, and adds no rule. */

import { digestOf } from "../ids.ts";
import { smallestStepMinor } from "../money/money.ts";
import type { Refusal } from "../refusal.ts";
import { forStaff } from "../refusals/for-staff.ts";
import { judge, refusesRequest } from "./judgement.ts";
import { blockedAt } from "./machine/blockers.ts";
import { newRequest } from "./machine/request.ts";
import type { Decision, DecisionContext } from "./machine/types.ts";
import { STAFF } from "./refund.ts";

/** Amounts that take the same approvals. */
export interface Band {
  upToMinor: number;
  votesNeeded: number;
  approvers: string[];
  /** It can be requested, but not approved until a limit has room. */
  waitsForLimit?: boolean;
}

export interface StaffOutlook {
  /** Smallest first. With none, nothing can be requested. */
  bands: Band[];
  /** What an amount above the last band would meet. */
  beyond: Refusal;
}

function smallestRequest(context: DecisionContext, madeBy: string, now: number): Decision {
  const { id: paymentId, currency } = context.payment;
  const stepMinor = smallestStepMinor(currency);
  const ask = (amountMinor: number): Decision => {
    const submitted = { paymentId, amountMinor, currency, reason: null, note: null };
    const request = { refundId: "", requestKey: "", reference: null, submitted, agentId: STAFF, madeBy };
    const decision = newRequest(context, { type: "request", ...request }, now);
    const isOnlyTaken = decision.kind === "refused" && decision.refusal.reason === "duplicate_in_flight";
    return isOnlyTaken ? ask(amountMinor + stepMinor) : decision;
  };
  return ask(stepMinor);
}

/** The last whole number from `low` to `high` that passes, given that `low` does and that none after a failure does. */
function lastThat(passes: (each: number) => boolean, low: number, high: number): number {
  if (low >= high) return low;
  const middle = Math.ceil((low + high) / 2);
  return passes(middle) ? lastThat(passes, middle, high) : lastThat(passes, low, middle - 1);
}

export function staffOutlook(context: DecisionContext, madeBy: string, now: number): StaffOutlook {
  const smallest = smallestRequest(context, madeBy, now);
  if (smallest.kind === "refused") return { bands: [], beyond: forStaff(smallest.refusal) };

  const stepMinor = smallestStepMinor(context.payment.currency);
  const judged = (steps: number) => {
    const refund = { ...smallest.refund, amountMinor: steps * stepMinor };
    return judge({ ...context, refund }, refund, now);
  };
  const termsAt = (steps: number): string => {
    const { votesNeeded, approvers, blocker } = judged(steps);
    return digestOf(votesNeeded, approvers, blocker);
  };
  const mostSteps = Math.floor(context.payment.amountMinor / stepMinor);
  const bands: Band[] = [];
  for (let first = 1; ; ) {
    const { votesNeeded, approvers, ruling, blocker } = judged(first);
    if (blocker && refusesRequest(blocker))
      return { bands, beyond: forStaff(blockedAt("request", context, ruling, blocker, now)) };
    const terms = termsAt(first);
    const last = lastThat((steps) => termsAt(steps) === terms, first, mostSteps);
    bands.push({ upToMinor: last * stepMinor, votesNeeded, approvers, ...(blocker && { waitsForLimit: true }) });
    first = last + 1;
  }
}
