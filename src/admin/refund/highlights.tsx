/** Only what is unusual, so that a reviewer who sees nothing here can trust that. */

import type { Child } from "hono/jsx";
import { describeLimit, resetsAt, roomMinor } from "../../core/limits.ts";
import { formatMoney, sumMinor } from "../../core/money.ts";
import { OBSTACLE_WORDS } from "../../core/obstacles.ts";
import type { Payment } from "../../core/payment.ts";
import type { LimitUse } from "../../core/policy.ts";
import { flagsFor, votesNeeded } from "../../core/rules.ts";
import type { Review } from "../../operations/review.ts";
import { Customer, Time } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";
import { FLAG_WORDS } from "./words.ts";

/** Less than this share of a limit left is worth a mention. */
const LOW_ROOM_SHARE = 0.2;

function aboutLimit(limit: LimitUse, { refund, policy, now }: Review): Child {
  const leftMinor = roomMinor(limit) - refund.amountMinor;
  if (leftMinor >= limit.amountMinor * LOW_ROOM_SHARE) return null;
  const reset = resetsAt(limit, policy.workspace.timeZone, now);
  return (
    <>
      {leftMinor < 0
        ? `No room: the limit of ${describeLimit(limit)} has only ${formatMoney(roomMinor(limit), limit.currency)} left.`
        : `This leaves ${formatMoney(leftMinor, limit.currency)} of the limit of ${describeLimit(limit)}.`}
      {reset !== null && (
        <>
          {" "}
          It resets <Time at={reset} />.
        </>
      )}
    </>
  );
}

function aboutOutsideRefunds({ balance, refund }: Review): Child {
  if (balance.outside.length === 0) return null;
  const isTwin = balance.outside.some(({ amountMinor }) => amountMinor === refund.amountMinor);
  const total = formatMoney(sumMinor(balance.outside), refund.currency);
  return `${total} of this payment was refunded outside Refundgate.${isTwin ? " Likely duplicate: one such refund has this very amount." : ""}`;
}

function aboutApprovers({ judgement, ableApprovers }: Review): Child {
  if (judgement.tier === "refused") return `The rules no longer allow it: ${judgement.rule}.`;
  const needed = votesNeeded(judgement);
  if (ableApprovers.length >= needed) return null;
  return `Too few people can approve this: it needs ${needed}, and ${ableApprovers.length} can. An owner can add approvers or raise a ceiling.`;
}

function Lookalikes({ payments }: { payments: Payment[] }) {
  const { base } = useVisit();
  return (
    <>
      Check that this is the right payment. The same amount was also paid that day by{" "}
      {payments.map((payment, index) => (
        <>
          {index > 0 && ", "}
          <a href={`${base}/payments/${payment.id}`}>
            <Customer payment={payment} />
          </a>
        </>
      ))}
      .
    </>
  );
}

export function Highlights({ review }: { review: Review }) {
  const { refund, payment, siblings, policy, balance, lookalikes } = review;
  const items = [
    refund.review.returnedBecause && `This was approved before. ${refund.review.returnedBecause}`,
    payment.obstacle ? OBSTACLE_WORDS[payment.obstacle] : payment.disputed && "The payment has been disputed.",
    balance.remainingMinor < 0 && "The payment no longer covers all that is requested of it.",
    ...flagsFor(payment, siblings, refund.amountMinor).map((flag) => FLAG_WORDS[flag]),
    aboutOutsideRefunds(review),
    lookalikes.length > 0 && <Lookalikes payments={lookalikes} />,
    ...policy.limits.map((limit) => aboutLimit(limit, review)),
    aboutApprovers(review),
  ].filter(Boolean);
  if (items.length === 0) return null;
  return (
    <section class="highlights">
      <h2>Look closely</h2>
      <ul>
        {items.map((item) => (
          <li>{item}</li>
        ))}
      </ul>
    </section>
  );
}
