import { formatMoney } from "../../core/money/money.ts";
import { refundPath } from "../../core/paths.ts";
import type { Cause } from "../../core/refund/causes.ts";
import { isFollowUpUnderWay } from "../../core/refund/follow-ups.ts";
import { resolvableAt } from "../../core/refund/machine/people.ts";
import { statusAt } from "../../core/refund/refund.ts";
import { subscriptionAfter } from "../../core/refund/subscription-words.ts";
import { causeWords } from "../../core/refund/words.ts";
import { openReview } from "../../features/review/operations/open-review.ts";
import type { Review } from "../../features/review/operations/review.ts";
import type { Page, Screen } from "../routing.tsx";
import { AwaitsCustomer } from "../ui/awaits-customer.tsx";
import { Banner, Card } from "../ui/blocks.tsx";
import { CustomerLink, ErasedBanner, HistoryCard } from "../ui/history.tsx";
import { PurchaseCard } from "../ui/purchase.tsx";
import { Customer, StatusBadge, Time } from "../ui/text.tsx";
import { useVisit, type Visit } from "../visit.ts";
import { Resolution, Tools } from "./actions.tsx";
import { Blockers, Concerns } from "./concerns.tsx";
import { Decision, NextRequest } from "./decision.tsx";
import { CommentForm, Messages } from "./discussion.tsx";
import { OtherRefunds, PaymentFacts } from "./facts.tsx";
import { FollowUps } from "./follow-ups.tsx";
import { outcomeOf } from "./outcome.tsx";
import { Receipt } from "./receipt.tsx";
import { Summary, WholeNote } from "./summary.tsx";
import { eventSentence, Timeline } from "./timeline.tsx";
import { inTurn, pathWith } from "./turn.ts";
import { ATTENTION_WORDS, nextStepAfter } from "./words.ts";

const HISTORY_ENTRIES = 5;

/** "Refund less" leaves two refunds, and each names the other. */
function Replacement({ review }: { review: Review }) {
  const { refund, siblings, original, now } = review;
  const smaller = siblings.find(({ id }) => id === refund.replacedBy);
  const money = (amountMinor: number): string => formatMoney(amountMinor, refund.currency);
  return (
    <>
      {smaller && (
        <Banner tone="info">
          It was replaced by <a href={refundPath(smaller.id)}>a smaller refund of {money(smaller.amountMinor)}</a>.{" "}
          <StatusBadge status={statusAt(smaller, now)} />
        </Banner>
      )}
      {original && (
        <Banner tone="info">
          It takes the place of <a href={refundPath(original.id)}>a request for {money(original.amountMinor)}</a>.
        </Banner>
      )}
    </>
  );
}

/** The next step goes once someone has marked the failure as seen, so that nobody takes it a second time. */
function Failure({ review: { refund, payment } }: { review: Review }) {
  if (!refund.failure) return null;
  const nextStep = refund.attention && nextStepAfter(refund.failure);
  return (
    <Banner tone="warn">
      {causeWords(refund.failure, refund.currency, "staff")}
      {nextStep && (
        <p class="next-step">
          <strong>What to do:</strong> {nextStep}{" "}
          <a href={`${useVisit().base}/payments/${payment.id}`}>Open the payment</a>
        </p>
      )}
    </Banner>
  );
}

/** Where the refund stands and whom it waits for. A reviewer who comes second sees here who decided. */
function Standing({ review }: { review: Review }) {
  const { refund, status, events } = review;
  const deciding = status === "awaiting_approval" ? [] : ["approved", "rejected", "canceled", "resolved"];
  // An approval that was withdrawn decided nothing.
  const latest = events.findLast(({ type }) => type === "returned" || deciding.includes(type));
  const decision = latest?.type !== "returned" && latest;
  const inWords = (cause: Cause): string => causeWords(cause, refund.currency, "staff");
  const returnedBecause = status === "awaiting_approval" && refund.review.returnedBecause;
  return (
    <>
      <p class="standing">
        <StatusBadge status={status} />
        <span class="clamped">
          For <Customer payment={review.payment} />
        </span>
        {decision && (
          <span>
            {eventSentence(review, decision)}, <Time at={decision.at} />
          </span>
        )}
      </p>
      <Replacement review={review} />
      {refund.attention && <Banner tone="bad">{ATTENTION_WORDS[refund.attention]}</Banner>}
      <Failure review={review} />
      {returnedBecause && <Banner tone="info">This was approved before. {inWords(returnedBecause)}</Banner>}
      {status === "outcome_unknown" && (
        <Banner tone="warn">
          The money may have moved. Do not refund this by hand until you know. Other refunds of this payment wait.
        </Banner>
      )}
      {status === "pending" && refund.atBank?.awaitsCustomer && (
        <Banner tone="warn">
          <AwaitsCustomer refund={refund} />
        </Banner>
      )}
      {refund.waitingOn && <Banner tone="warn">{inWords(refund.waitingOn)}</Banner>}
      <FollowUps review={review} />
    </>
  );
}

function SubscriptionGoesOn({ review: { refund, payment, policy } }: { review: Review }) {
  const words = subscriptionAfter(refund, payment, null, policy.workspace.timeZone);
  return words ? <Banner tone="warn">{words}</Banner> : null;
}

/** The page follows a refund that is under way, but never while there is a form to type into. */
function refreshFor({ refund, status, now }: Review, visit: Visit): Screen["refresh"] {
  const url = pathWith(refund.id, inTurn(visit));
  if (status === "submitting" || (status === "approved" && !refund.waitingOn)) return { seconds: 1, url };
  if (isFollowUpUnderWay(refund) && now - refund.statusSince < 10_000) return { seconds: 1, url };
  // Nothing is about to happen, and a reload would close the question that Cancel asks.
  if (status === "approved" && refund.waitingOn?.code === "paused") return { seconds: 60, url };
  const isWaiting =
    status === "approved" || status === "pending" || (status === "outcome_unknown" && now < resolvableAt(refund));
  return isWaiting ? { seconds: now - refund.statusSince < 60_000 ? 3 : 60, url } : undefined;
}

export const refundPage: Page = async (visit) => {
  const review = await openReview(visit.services, visit.actor, { id: visit.params.refundId });
  const { refund, payment, status } = review;
  const refresh = refreshFor(review, visit);
  const body = (
    <div class="refund">
      <Standing review={review} />
      <SubscriptionGoesOn review={review} />
      <ErasedBanner at={payment.erasedAt} />
      <div class="columns">
        <div>
          {status === "outcome_unknown" && <Resolution review={review} />}
          <Card>
            <Summary review={review} />
            <Messages review={review} />
            {status === "awaiting_approval" ? (
              [<Concerns review={review} />, <Blockers review={review} />, <Decision review={review} />]
            ) : (
              <NextRequest review={review} />
            )}
          </Card>
          <WholeNote review={review} />
          <Timeline review={review} />
          {!refresh && <CommentForm review={review} />}
          <Tools review={review} />
          {status !== "awaiting_approval" && <Receipt refundId={review.refund.id} />}
        </div>
        <div>
          <PurchaseCard payment={payment} />
          <PaymentFacts review={review} />
          <OtherRefunds review={review} />
          {payment.erasedAt === null && (
            <HistoryCard history={review.customerHistory} most={HISTORY_ENTRIES}>
              <CustomerLink paymentId={payment.id} />
            </HistoryCard>
          )}
        </div>
      </div>
    </div>
  );
  const title = `Refund of ${formatMoney(refund.amountMinor, refund.currency)}`;
  // Never empty, so that no message for `?done=` is shown here.
  const banner = [await outcomeOf(visit, review)];
  return { title, banner, body, refresh };
};
