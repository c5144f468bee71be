import type { Cause } from "../../core/causes.ts";
import { resolvableAt } from "../../core/machine/people.ts";
import { formatMoney } from "../../core/money.ts";
import { refundPath } from "../../core/paths.ts";
import { causeWords } from "../../core/words.ts";
import { getReview, type Review } from "../../operations/review.ts";
import type { Page, Screen } from "../routing.tsx";
import { Banner } from "../ui/blocks.tsx";
import { CustomerLink, ErasedBanner, HistoryCard } from "../ui/history.tsx";
import { Customer, StatusBadge, Time } from "../ui/text.tsx";
import { Decision, Resolution, Tools } from "./actions.tsx";
import { Concerns, Hindrances } from "./concerns.tsx";
import { AgentNote, OtherRefunds, PaymentFacts } from "./facts.tsx";
import { eventSentence, Timeline } from "./timeline.tsx";
import { ATTENTION_WORDS } from "./words.ts";

const HISTORY_ENTRIES = 5;

/** Where the refund stands and whom it waits for. A reviewer who comes second sees here who decided. */
function Standing({ review }: { review: Review }) {
  const { refund, status, events } = review;
  const deciding =
    status === "awaiting_approval" ? ["voted", "returned"] : ["approved", "rejected", "canceled", "resolved"];
  const decision = events.findLast(({ type }) => deciding.includes(type));
  const inWords = (cause: Cause): string => causeWords(cause, refund.currency, "staff");
  const returnedBecause = status === "awaiting_approval" && refund.review.returnedBecause;
  return (
    <>
      <p class="standing">
        <StatusBadge status={status} />
        <span>
          For <Customer payment={review.payment} />
        </span>
        {decision && (
          <span>
            {eventSentence(review, decision)}, <Time at={decision.at} />
          </span>
        )}
      </p>
      {refund.attention && <Banner tone="bad">{ATTENTION_WORDS[refund.attention]}</Banner>}
      {refund.failure && <Banner tone="warn">{inWords(refund.failure)}</Banner>}
      {returnedBecause && <Banner tone="info">This was approved before. {inWords(returnedBecause)}</Banner>}
      {status === "outcome_unknown" && (
        <Banner tone="warn">
          The money may have moved. Do not refund this by hand until you know. Other refunds of this payment wait.
        </Banner>
      )}
      {refund.waitingOn && <Banner tone="warn">{inWords(refund.waitingOn)}</Banner>}
    </>
  );
}

/** The page follows a refund that is under way, but never while there is a form to type into. */
function refreshFor({ refund, status, now }: Review): Screen["refresh"] {
  const url = refundPath(refund.id);
  if (status === "submitting" || (status === "approved" && !refund.waitingOn)) return { seconds: 1, url };
  const isWaiting =
    status === "approved" || status === "pending" || (status === "outcome_unknown" && now < resolvableAt(refund));
  return isWaiting ? { seconds: now - refund.statusSince < 60_000 ? 3 : 60, url } : undefined;
}

export const refundPage: Page = async ({ services, actor, params }) => {
  const review = await getReview(services, actor, { id: params.refundId });
  const { refund, payment, status } = review;
  const body = (
    <>
      <Standing review={review} />
      <ErasedBanner at={payment.erasedAt} />
      {status === "awaiting_approval" && [<Concerns review={review} />, <Hindrances review={review} />]}
      <div class="columns">
        <div>
          <PaymentFacts review={review} />
          <OtherRefunds review={review} />
          {payment.erasedAt === null && (
            <HistoryCard history={review.customerHistory} most={HISTORY_ENTRIES}>
              <CustomerLink paymentId={payment.id} />
            </HistoryCard>
          )}
        </div>
        <div>
          {status === "outcome_unknown" && <Resolution review={review} />}
          <AgentNote review={review} />
          {status === "awaiting_approval" && <Decision review={review} />}
          <Timeline review={review} />
          <Tools review={review} />
        </div>
      </div>
    </>
  );
  return { title: `Refund of ${formatMoney(refund.amountMinor, refund.currency)}`, body, refresh: refreshFor(review) };
};
