/** A hindrance as a refusal: with advice for the agent that requests, or for the person who approves. */

import { formatMoney } from "../../money/money.ts";
import { OBSTACLE_WORDS } from "../../payment/non-refundable.ts";
import { roomRefusal } from "../../policy/limits.ts";
import type { Refusal } from "../../refusal.ts";
import type { Ruling } from "../causes.ts";
import type { Case, Hindrance } from "../judgement.ts";
import { rulingWords } from "../words.ts";

export function refusalForStaff(subject: Case, ruling: Ruling, hindrance: Hindrance, now: number): Refusal {
  const { currency } = subject.payment;
  switch (hindrance.code) {
    case "not_refundable":
      return { code: "payment_not_refundable", detail: OBSTACLE_WORDS[hindrance.obstacle] };
    case "too_little_left": {
      const left =
        hindrance.remainingMinor === 0 ? "Nothing" : `Only ${formatMoney(hindrance.remainingMinor, currency)}`;
      return { code: "amount_exceeds_refundable", detail: `${left} is left to refund on this payment.` };
    }
    case "refused_by_rule":
      return { code: "refused_by_rule", detail: `${rulingWords(ruling, currency)}.` };
    case "no_room":
      return roomRefusal(hindrance.limit, subject.policy.workspace.timeZone, now);
  }
}

function withAdvice(refusal: Refusal, advice: string): Refusal {
  return { ...refusal, detail: `${refusal.detail} ${advice}` };
}

export function refusalOfRequest(subject: Case, ruling: Ruling, hindrance: Hindrance, now: number): Refusal {
  const refusal = refusalForStaff(subject, ruling, hindrance, now);
  switch (hindrance.code) {
    case "not_refundable":
      return withAdvice(refusal, "Tell the user.");
    case "too_little_left": {
      const { remainingMinor } = hindrance;
      const advice =
        remainingMinor === 0 ? "Tell the user." : `That is amountMinor ${remainingMinor}. Ask the user how to go on.`;
      return { ...withAdvice(refusal, advice), field: "amountMinor" };
    }
    case "refused_by_rule":
      return withAdvice(refusal, "Tell the user that the merchant must handle this refund.");
    case "no_room":
      return refusal;
  }
}

export function refusalOfApproval(subject: Case, ruling: Ruling, hindrance: Hindrance, now: number): Refusal {
  const refusal = refusalForStaff(subject, ruling, hindrance, now);
  return hindrance.code === "no_room" ? refusal : withAdvice(refusal, "It cannot be approved as it stands.");
}
