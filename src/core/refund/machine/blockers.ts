/** A hindrance as a refusal: with advice for the agent that requests, or for the person who approves. */

import { formatMoney } from "../../money/money.ts";
import { NON_REFUNDABLE_WORDS } from "../../payment/non-refundable.ts";
import { roomRefusal } from "../../policy/limits.ts";
import type { Refusal } from "../../refusal.ts";
import type { Ruling } from "../causes.ts";
import type { Blocker, Case } from "../judgement.ts";
import { rulingWords } from "../words.ts";

export function refusalForStaff(subject: Case, ruling: Ruling, blocker: Blocker, now: number): Refusal {
  const { currency } = subject.payment;
  switch (blocker.code) {
    case "not_refundable":
      return { code: "payment_not_refundable", detail: NON_REFUNDABLE_WORDS[blocker.obstacle] };
    case "too_little_left": {
      const left = blocker.remainingMinor === 0 ? "Nothing" : `Only ${formatMoney(blocker.remainingMinor, currency)}`;
      return { code: "amount_exceeds_refundable", detail: `${left} is left to refund on this payment.` };
    }
    case "refused_by_rule":
      return { code: "refused_by_rule", detail: `${rulingWords(ruling, currency)}.` };
    case "no_room":
      return roomRefusal(blocker.limit, subject.policy.workspace.timeZone, now);
  }
}

function withAdvice(refusal: Refusal, advice: string): Refusal {
  return { ...refusal, detail: `${refusal.detail} ${advice}` };
}

export function refusalOfRequest(subject: Case, ruling: Ruling, blocker: Blocker, now: number): Refusal {
  const refusal = refusalForStaff(subject, ruling, blocker, now);
  switch (blocker.code) {
    case "not_refundable":
      return withAdvice(refusal, "Tell the user.");
    case "too_little_left": {
      const { remainingMinor } = blocker;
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

export function refusalOfApproval(subject: Case, ruling: Ruling, blocker: Blocker, now: number): Refusal {
  const refusal = refusalForStaff(subject, ruling, blocker, now);
  return blocker.code === "no_room" ? refusal : withAdvice(refusal, "It cannot be approved as it stands.");
}
