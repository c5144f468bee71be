/** What the reader has just done. The URL only says where to look: the words come from the refund's history. */

import type { Child } from "hono/jsx";
import { digestOf, isRefundId } from "../../core/ids.ts";
import { formatMoney } from "../../core/money/money.ts";
import { refundPath } from "../../core/paths.ts";
import { type Refund, type RefundEvent, statusAt } from "../../core/refund/refund.ts";
import { Refused } from "../../core/refusal.ts";
import { readRefund } from "../../features/refunds/operations/refunds.ts";
import type { Review } from "../../features/review/operations/review.ts";
import { providerKind } from "../../providers/registry.ts";
import { Banner } from "../ui/blocks.tsx";
import { StatusBadge, Time } from "../ui/text.tsx";
import type { Visit } from "../visit.ts";

/** A check that finds nothing new leaves no record, so the URL carries its time, sealed for this person. */
export function proofOfCheck({ formToken }: Visit, refundId: string, at: number): string {
  return `${at}.${digestOf(formToken, "checked", refundId, at)}`;
}

const DEEDS: Partial<Record<RefundEvent["type"], string>> = {
  voted: "Your approval is recorded.",
  approved: "Your approval is recorded.",
  rejected: "The request is rejected.",
  canceled: "The request is canceled.",
  question_asked: "Your question is recorded for the agent.",
  commented: "Your comment is saved.",
  resolved: "Your finding is recorded.",
  acknowledged: "The warning is marked as seen.",
};

function lastDeed(events: RefundEvent[], email: string): RefundEvent["type"] | undefined {
  return events.findLast(({ type, actor }) => actor === email && type in DEEDS)?.type;
}

function isInTrouble({ status, attention }: Refund): boolean {
  return attention !== null || status === "failed" || status === "outcome_unknown";
}

function OwnDeed({ review, email }: { review: Review; email: string }) {
  const { refund, status, events } = review;
  const deed = lastDeed(events, email);
  if (!deed || refund.replacedBy) return null;
  if (deed === "voted" || deed === "approved") {
    const votes = status === "awaiting_approval" ? review.votes : refund.review.votes;
    const hasEnded = ["rejected", "canceled", "expired"].includes(status);
    if (!votes.includes(email) || hasEnded || isInTrouble(refund)) return null;
  }
  const isPassedOn = deed === "rejected" && refund.decisionNote !== null && !refund.madeBy;
  return (
    <Banner tone={isInTrouble(refund) || refund.waitingOn ? "info" : "good"}>
      {DEEDS[deed]}
      {isPassedOn && " The agent will see your message."}
    </Banner>
  );
}

const DECISIONS: Partial<Record<RefundEvent["type"], string>> = {
  voted: "You gave the first approval for",
  approved: "You approved",
  rejected: "You rejected",
};

/** What became of the request that the reviewer has just left. */
export async function previousOf({ services, actor, email, query }: Visit): Promise<Child> {
  const { previous: id = "" } = query;
  if (!isRefundId(id)) return null;
  const found = await readRefund(services, actor, id).catch((error: unknown) => {
    if (error instanceof Refused) return null;
    throw error;
  });
  const deed = found && lastDeed(found.events, email);
  if (!found || !deed) return null;
  const { refund } = found;
  return (
    <Banner tone={isInTrouble(refund) ? "bad" : "info"}>
      <a href={refundPath(id)}>
        {DECISIONS[deed] ?? "Previous:"} {formatMoney(refund.amountMinor, refund.currency)}
      </a>{" "}
      <StatusBadge status={statusAt(refund, services.now())} />
    </Banner>
  );
}

export async function outcomeOf(visit: Visit, review: Review): Promise<Child> {
  const { acted, checked = "", previous } = visit.query;
  if (visit.rejected) return null;
  if (previous) return previousOf(visit);
  if (acted) return <OwnDeed review={review} email={visit.email} />;
  const checkedAt = Number.parseInt(checked, 10);
  if (checked !== proofOfCheck(visit, review.refund.id, checkedAt)) return null;
  return (
    <Banner tone="info">
      Checked with {providerKind(review.policy.connection.provider).label} on <Time at={checkedAt} />.
    </Banner>
  );
}
