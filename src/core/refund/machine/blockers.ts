import type { Blocked } from "../../refusals/reasons.ts";
import type { Ruling } from "../causes.ts";
import type { Blocker, Case } from "../judgement.ts";
import type { Submitted } from "../refund.ts";
import { refuse } from "./step.ts";
import type { Decision, DecisionContext } from "./types.ts";

/** A blocker as a refusal's reason, with the facts that its wording needs. */
export function blockedAt(
  step: Blocked["step"],
  subject: Case,
  ruling: Ruling,
  blocker: Blocker,
  now: number,
): Blocked {
  const { currency } = subject.payment;
  const { timeZone } = subject.policy.workspace;
  return { reason: "blocked", step, blocker, ruling, currency, timeZone, now };
}

/** Also asked at an approval, whose button must not promise a cancellation that an owner has since turned off. */
export function refuseCancellation({ payment, policy }: DecisionContext, submitted: Submitted): Decision | null {
  if (!submitted.cancelSubscription) return null;
  if (!policy.connection.cancelsSubscriptions)
    return refuse({ reason: "subscription_not_cancelable", why: "turned_off" });
  if (submitted.subscriptionId) return null;
  return refuse({ reason: "subscription_not_cancelable", why: payment.purchase ? "none" : "unread" });
}
