/** What an agent should do next about a refund. The API and the webhooks give the same advice. */

import { formatMoney, sumMinor } from "../money/money.ts";
import type { AtBank, Payment } from "../payment/payment.ts";
import { isoTime } from "../time/calendar.ts";
import type { Refund, Status } from "./refund.ts";
import { type Audience, causeWords } from "./words.ts";

/** What the merchant has refunded of the payment directly in Stripe or Clip. */
export interface RefundedDirectly {
  amountMinor: number;
  isPending: boolean;
  isNothingLeft: boolean;
}

export interface NextStepFacts
  extends Pick<Refund, "status" | "currency" | "replacedBy">,
    Partial<Pick<Refund, "atBank" | "waitingOn">> {
  /** A reviewer's open question. */
  question?: string;
  /** Absent if it is not known. */
  refundedDirectly?: RefundedDirectly;
}

const NEXT_STEPS: Record<Status, string> = {
  awaiting_approval:
    "No money has moved. A person must approve it: tell the user, and pass approvalUrl to an approver. Do not request it again.",
  approved: "Approved, but not sent yet. Check the status again shortly. Do not request it again.",
  submitting: "Being sent to the provider. Check the status again in a few seconds.",
  pending:
    "The provider has it but has not completed it, which can take days. Tell the user it is pending. Do not request it again.",
  outcome_unknown:
    "The provider's answer was lost, so the money may have moved. Do not request it again, and do not say that it succeeded or failed. Check later.",
  succeeded: "The provider made the refund. Tell the user that it can take 5 to 10 business days to show.",
  failed:
    "The customer was not refunded. Tell the user the failureReason. Ask again, under a new requestKey, only if they want to.",
  rejected:
    "A reviewer rejected it, and no money moved. Tell the user, with any decisionNote. Do not request it again.",
  expired:
    "Nobody approved it in time, and no money moved. Ask the user whether to request it again under a new requestKey.",
  canceled: "It was canceled, and no money moved. If the user still wants it, request it again under a new requestKey.",
};

const ANSWER_THE_QUESTION =
  "No money has moved. A reviewer has a question: get the answer, from the user if need be, and add it as a note. Do not request it again.";

export function refundedDirectly(refund: Refund, payment: Payment): RefundedDirectly {
  // Each refund that was made through Refundgate carries our id.
  const listed = payment.listedRefunds.filter(
    ({ id, refundId, state }) => refundId === null && id !== refund.providerRefundId && state !== "failed",
  );
  const amountMinor = sumMinor(listed) + payment.unlistedMinor;
  const failedWithNothingLeft = refund.failure?.code === "too_little_left" && refund.failure.remainingMinor === 0;
  return {
    amountMinor,
    isPending: listed.some(({ state }) => state === "pending"),
    isNothingLeft: amountMinor >= payment.amountMinor || failedWithNothingLeft,
  };
}

/** "The customer was not refunded" is said only where no direct refund stands. */
function adviceAfterFailure({ refundedDirectly: direct, currency }: NextStepFacts): string {
  if (!direct) return "This request paid nothing. Check its status before you tell the user or request it again.";
  if (direct.amountMinor === 0) return NEXT_STEPS.failed;

  const amount = formatMoney(direct.amountMinor, currency);
  const pending = direct.isPending ? ", which is still pending" : "";
  const facts = `This request paid nothing, but the merchant refunded ${amount} of the payment directly${pending}.`;
  return direct.isNothingLeft
    ? `${facts} Tell the user. Nothing is left, so do not request it again.`
    : `${facts} Tell the user, with the failureReason. Ask again, under a new requestKey, only if they want more.`;
}

function whereTheMoneyIs({ reference, isReversal }: AtBank): string {
  if (isReversal)
    return "The provider reversed the charge. Tell the user that it will drop off their statement, and no credit will appear.";
  return reference ? `${NEXT_STEPS.succeeded} Their bank can trace it by the bankReference.` : NEXT_STEPS.succeeded;
}

function whatTheCustomerMustDo(until: number | undefined): string {
  const deadline = until === undefined ? "soon" : `by ${isoTime(until)}`;
  return `The provider has e-mailed the customer for their bank details. Tell the user to answer that e-mail ${deadline}, or the refund fails. Do not request it again.`;
}

export function nextStep(facts: NextStepFacts, audience: Audience): string {
  const { status, waitingOn, currency, atBank, replacedBy } = facts;
  if (replacedBy) {
    return `A reviewer made a smaller refund in its place, ${replacedBy}. Check that one's status and tell the user, with any decisionNote. Do not request it again.`;
  }
  if (facts.question) return ANSWER_THE_QUESTION;
  if (status === "pending" && atBank?.awaitsCustomer) return whatTheCustomerMustDo(atBank.awaitsCustomer.until);
  if (status === "failed") return adviceAfterFailure(facts);
  if (status === "succeeded") return whereTheMoneyIs(atBank ?? {});
  if (status === "awaiting_approval" && audience === "customer") {
    return "No money has moved. Tell the customer that the merchant's staff will review it. Do not request it again.";
  }
  const isHeldUp = waitingOn && (status === "approved" || status === "outcome_unknown");
  return isHeldUp ? `${NEXT_STEPS[status]} Held up: ${causeWords(waitingOn, currency, audience)}` : NEXT_STEPS[status];
}
