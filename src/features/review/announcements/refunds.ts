/** Which refunds to announce, and what to say of them. Each topic makes one message, however many refunds it has. */
import type { AlertFacts, RefundFacts, RefundTopic, ReviewTopic } from "../../../core/alerts.ts";
import { type Announced, isGathering, pendingKey } from "../../../core/announcements.ts";
import { countOf, type Total, totalsOf } from "../../../core/money/totals.ts";
import type { LimitUse, Member, Workspace } from "../../../core/policy/policy.ts";
import { statusAt } from "../../../core/refund/refund.ts";
import { MINUTE_MS, SECOND_MS } from "../../../core/time/calendar.ts";
import type { Services } from "../../../platform/services.ts";
import { canVote, judgeAll } from "../operations/inbox.ts";
import type { Brief, TroubledBrief } from "../queries/announcements.ts";
import { listChosen } from "../queries/inbox.ts";

/** How many refunds a summary describes one by one. */
export const MOST_DESCRIBED = 5;
/** Keeps one commit small. Any more go in the next summary. */
const MOST_PER_SUMMARY = 2000;
/** Most unknown outcomes and hold-ups end by themselves within these times, and nobody need be disturbed. */
const UNKNOWN_GRACE_MS = 10 * SECOND_MS;
const HELD_GRACE_MS = 2 * MINUTE_MS;

const REVIEW_TOPICS: ReviewTopic[] = ["request", "second_vote", "answer"];

export interface RefundNews {
  topic: RefundTopic;
  totals: Total[];
  /** The first few. */
  ids: string[];
}

function newsOf(topic: RefundTopic, refunds: Pick<Brief, "id" | "amountMinor" | "currency">[]): RefundNews[] {
  if (refunds.length === 0) return [];
  return [{ topic, totals: totalsOf(refunds), ids: refunds.slice(0, MOST_DESCRIBED).map(({ id }) => id) }];
}

/** A request that was decided while it was being gathered is left out. `keys` are those that this disposes of. */
export function reviewNews(
  pending: { key: string; refund: Brief | null }[],
  announced: Announced,
  now: number,
): { news: RefundNews[]; keys: string[] } {
  const due = REVIEW_TOPICS.filter((topic) => !isGathering(announced, topic, now)).map((topic) => ({
    topic,
    rows: pending.filter(({ key }) => key.startsWith(pendingKey(topic, ""))).slice(0, MOST_PER_SUMMARY),
  }));
  const keys = new Set(pending.map(({ key }) => key));
  const stillWaiting = ({ key, refund }: { key: string; refund: Brief | null }): Brief[] => {
    if (!refund || statusAt(refund, now) !== "awaiting_approval") return [];
    // The call for a second vote says all that the call for a first would.
    return key === pendingKey("request", refund.id) && keys.has(pendingKey("second_vote", refund.id)) ? [] : [refund];
  };
  return {
    news: due.flatMap(({ topic, rows }) => newsOf(topic, rows.flatMap(stillWaiting))),
    keys: due.flatMap(({ rows }) => rows.map(({ key }) => key)),
  };
}

function topicOf({ trouble, attention }: TroubledBrief): RefundTopic {
  return trouble === "unknown" || trouble === "held" || trouble === "customer" ? trouble : (attention ?? "failed");
}

/** A refund that is approved anew, and held up anew, is announced again. */
export function troubleKey(refund: TroubledBrief): string {
  return `refund:${topicOf(refund)}:${refund.id}:${refund.trouble === "held" ? refund.approvedAt : ""}`;
}

function hasLasted({ trouble, statusSince, approvedAt }: TroubledBrief, now: number): boolean {
  if (trouble === "unknown") return now >= statusSince + UNKNOWN_GRACE_MS;
  return trouble !== "held" || now >= (approvedAt ?? statusSince) + HELD_GRACE_MS;
}

export function troubleNews(
  troubled: TroubledBrief[],
  announced: Announced,
  now: number,
): { news: RefundNews[]; keys: string[] } {
  const fresh = troubled.filter((refund) => !announced.has(troubleKey(refund)) && hasLasted(refund, now));
  const due = [...Map.groupBy(fresh, topicOf)]
    .filter(([topic]) => !isGathering(announced, topic, now))
    .map(([topic, refunds]) => ({ topic, refunds: refunds.slice(0, MOST_PER_SUMMARY) }));
  return {
    news: due.flatMap(({ topic, refunds }) => newsOf(topic, refunds)),
    keys: due.flatMap(({ refunds }) => refunds.map(troubleKey)),
  };
}

interface Surroundings {
  workspace: Workspace;
  members: Member[];
  limits: LimitUse[];
  agents: { id: string; name: string }[];
}

/** The concerns are the judgement's, so they are those that the review page shows. */
export async function describeRefunds(
  services: Services,
  { workspace, members, limits, agents }: Surroundings,
  news: RefundNews[],
): Promise<AlertFacts[]> {
  if (news.length === 0) return [];
  const rows = await services.ledger.run(
    listChosen(
      workspace.id,
      news.flatMap(({ ids }) => ids),
    ),
  );
  const judged = judgeAll(services, { workspace }, [rows, members, limits], services.now());
  return news.map(({ topic, totals, ids }) => {
    const described = judged.filter(({ refund }) => ids.includes(refund.id));
    const refunds = described.map(
      ({ refund, payment, judgement }): RefundFacts => ({
        id: refund.id,
        amountMinor: refund.amountMinor,
        currency: refund.currency,
        orderId: payment.orderId,
        providerPaymentId: payment.providerPaymentId,
        reason: refund.submitted.reason,
        agent: refund.madeBy === null ? (agents.find(({ id }) => id === refund.agentId)?.name ?? "an agent") : null,
        concerns: refund.status === "awaiting_approval" ? judgement.concerns.map(({ code }) => code) : [],
      }),
    );
    const votersOfEach = described.map(({ refund, judgement }) =>
      refund.status === "awaiting_approval" ? judgement.approvers.filter((email) => canVote(judgement, email)) : [],
    );
    // Where some request has nobody to vote on it, or was not judged, every approver hears.
    const areKnown = countOf(totals) === described.length && votersOfEach.every((each) => each.length > 0);
    return {
      code: "refunds",
      topic,
      totals,
      refunds,
      voters: areKnown ? [...new Set(votersOfEach.flat())] : undefined,
    };
  });
}
