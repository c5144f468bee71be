/** When people are told. The keys are a stored format: each names one thing that is announced once. */
import type { RefundTopic, ReviewTopic } from "./alerts.ts";
import type { Workspace } from "./policy/policy.ts";
import { openQuestion } from "./refund/discussion.ts";
import type { Refund } from "./refund/refund.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "./time/calendar.ts";

/** After a message about refunds, more of its topic are gathered for this long and then sent as one summary. */
export const GATHER_MS = 5 * MINUTE_MS;

/** What a step gives reviewers to do. */
export function reviewTopicOf(before: Refund | null, after: Refund): ReviewTopic | null {
  if (after.status !== "awaiting_approval") return null;
  if (before?.status !== "awaiting_approval") return "request";
  if (after.review.votes.some((email) => !before.review.votes.includes(email))) return "second_vote";
  return openQuestion(before) !== undefined && openQuestion(after) === undefined ? "answer" : null;
}

/** Stored with the step, and removed when reviewers have been told. */
export function pendingKey(topic: ReviewTopic, refundId: string): string {
  return `pending:${topic} ${refundId}`;
}

/** Its time is that of the topic's latest message. */
export function lastSentKey(topic: RefundTopic): string {
  return `last:${topic}`;
}

/** Its time moves with every announcement, so that of two that race only one is committed. */
export const LAST_CHANGE_KEY = "last:change";

/** Stored keys, with their times. */
export type Announced = ReadonlyMap<string, number>;

export function isGathering(announced: Announced, topic: RefundTopic, now: number): boolean {
  return now < (announced.get(lastSentKey(topic)) ?? -Infinity) + GATHER_MS;
}

/** No later than halfway to expiry, so that there is time left to decide. */
export function reminderAgeMs({ reminderHours, reviewHours }: Workspace): number {
  return Math.min(reminderHours, reviewHours / 2) * HOUR_MS;
}

/**
 * A reminder is due if some request is old enough and began to wait after the time that this gives. Within a day of
 * the last reminder, only a request that was too young for that one counts. Null while it is too soon for any.
 */
export function remindsOfRequestsSince(workspace: Workspace, announced: Announced, now: number): number | null {
  const last = announced.get(lastSentKey("reminder"));
  if (last === undefined || now >= last + DAY_MS) return -Infinity;
  const ageMs = reminderAgeMs(workspace);
  return now >= last + ageMs ? last - ageMs : null;
}

/**
 * By a key's first word: how long after its announcement a trouble that has ended is remembered, so that one that comes
 * and goes is not announced each time. A limit's key names its period.
 */
const REMEMBERED_MS: Partial<Record<string, number>> = {
  refund: DAY_MS,
  connection: HOUR_MS,
  channel: HOUR_MS,
  storage: DAY_MS,
  limit: 32 * DAY_MS,
  pending: Infinity,
  last: Infinity,
};

export function keysToForget(announced: Announced, current: ReadonlySet<string>, now: number): string[] {
  return [...announced]
    .filter(([key, at]) => !current.has(key) && now >= at + (REMEMBERED_MS[key.split(":")[0] ?? ""] ?? -Infinity))
    .map(([key]) => key);
}
