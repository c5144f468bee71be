/** The judgement's concerns and nothing else, so that a reviewer who sees none can trust that. */

import type { Child } from "hono/jsx";
import { formatMoney } from "../../core/money/money.ts";
import { brokenTermWords } from "../../core/payment/method-terms.ts";
import { describeLimit, resetsAt, roomMinor } from "../../core/policy/limits.ts";
import type { LimitUse } from "../../core/policy/policy.ts";
import type { Concern } from "../../core/refund/concerns.ts";
import { CANCEL_TIME_WORDS } from "../../core/refund/follow-up-words.ts";
import { blockedAt } from "../../core/refund/machine/blockers.ts";
import { forStaff } from "../../core/refusals/for-staff.ts";
import type { Review } from "../../features/review/operations/review.ts";
import { providerKind } from "../../providers/registry.ts";
import { Banner } from "../ui/blocks.tsx";
import { Time } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";
import { signalWords } from "./signal-words.ts";

const CANNOT_SEE = {
  released_hold:
    "One refund of this payment may only be the released part of a hold. Check the provider's dashboard first.",
  earlier_refunds: "The provider does not report what was already refunded of this payment. Check its dashboard first.",
  related_payments:
    "Other payments of this order, or possible double charges, cannot all be checked for refunds: there are too many, or one is on another connection or shows no refunds. Check the provider's dashboard first.",
  erased: "This customer's details were erased, so their other payments and refunds cannot be seen.",
};

function wordsOf(concern: Concern, { refund: { currency, submitted }, original, policy }: Review, base: string): Child {
  switch (concern.code) {
    case "already_refunded": {
      const { oursMinor, outsideMinor, isLikelyDuplicate } = concern;
      const { label } = providerKind(policy.connection.provider);
      const sentences = [
        isLikelyDuplicate && "Likely duplicate: another refund of this payment has the same amount.",
        oursMinor > 0 && `${formatMoney(oursMinor, currency)} of this payment is already refunded or requested.`,
        outsideMinor > 0 && `${formatMoney(outsideMinor, currency)} of this payment was refunded directly in ${label}.`,
      ];
      return sentences.filter(Boolean).join(" ");
    }
    case "turned_down":
      if (original && concern.keys.length === 1)
        return "A person turned down the larger request that this one replaces.";
      return "A person rejected, canceled or resolved another request on this payment.";
    case "failed_before":
      return "Another refund of this payment failed, so staff may have repaid it another way.";
    case "twin": {
      const { id, isSameOrder, providerPaymentId, amountMinor, paidAt } = concern.related;
      return (
        <>
          {isSameOrder ? "Another payment of this order" : "Another payment of this amount by the same customer"} has a
          refund that is open or paid: <a href={`${base}/payments/${id}`}>{providerPaymentId}</a>,{" "}
          {formatMoney(amountMinor, concern.related.currency)} on <Time at={paidAt} />. Refunding both may make the
          order free.
        </>
      );
    }
    case "no_second_charge":
      return "The reason is a duplicate charge, but no second charge is on record: no other payment of this amount for this order, or from this customer within a day.";
    case "disputed":
      return "The payment has a dispute or an inquiry, so the customer may get the money back twice.";
    case "cancels_subscription":
      return policy.connection.cancelsSubscriptions
        ? `Approving also cancels subscription ${submitted.subscriptionId} ${CANCEL_TIME_WORDS[concern.when]}, with no proration or final invoice.`
        : "It also asks to cancel the subscription, which an owner has since turned off. It cannot be approved until that is on again.";
    case "cannot_see":
      return CANNOT_SEE[concern.what];
    case "window_passed":
    case "full_only":
      return brokenTermWords(concern);
    default:
      return signalWords(concern);
  }
}

export function Concerns({ review }: { review: Review }) {
  const { concerns } = review;
  const { base } = useVisit();
  if (concerns.length === 0) return null;
  return (
    <section class="highlights">
      <h2>Look closely</h2>
      <ul>
        {concerns.map((concern) => (
          <li>{wordsOf(concern, review, base)}</li>
        ))}
      </ul>
    </section>
  );
}

function NoRoom({ limit, review }: { limit: LimitUse; review: Review }) {
  const reset = resetsAt(limit, review.policy.workspace.timeZone, review.now);
  return (
    <>
      The limit of {describeLimit(limit)} has only {formatMoney(roomMinor(limit), limit.currency)} left.
      {reset !== null && [" It resets ", <Time at={reset} />, "."]}
    </>
  );
}

/** Why no approval could go through just now. */
export function Blockers({ review }: { review: Review }) {
  const { blocker, ruling, approvers, votesNeeded, now } = review;
  return (
    <>
      {blocker && (
        <Banner tone="bad">
          {blocker.code === "no_room" && !blocker.isAboveWholeLimit ? (
            <NoRoom limit={blocker.limit} review={review} />
          ) : (
            forStaff(blockedAt("approval", review, ruling, blocker, now)).detail
          )}
        </Banner>
      )}
      {approvers.length < votesNeeded && (
        <Banner tone="warn">
          Too few people can approve this: it needs {votesNeeded}, and {approvers.length} can. An owner can add
          approvers or raise a ceiling.
        </Banner>
      )}
    </>
  );
}
