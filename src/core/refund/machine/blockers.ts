import type { Blocked } from "../../refusals/reasons.ts";
import type { Ruling } from "../causes.ts";
import type { Blocker, Case } from "../judgement.ts";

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
