/** A bulk approval or rejection. It is only a list: each request still goes through the refund machine by itself. */
import { covers, roomMinor } from "../policy/limits.ts";
import type { LimitUse } from "../policy/policy.ts";
import { DAY_MS, HOUR_MS } from "../time/calendar.ts";
import type { Blocker, Judgement } from "./judgement.ts";
import type { Refund, Status } from "./refund.ts";

export const MOST_AT_ONCE = 1000;
export const DRAFT_LIFETIME_MS = HOUR_MS;
export const REPORT_LIFETIME_MS = 30 * DAY_MS;

export const VERBS = ["approve", "reject"] as const;
export type Verb = (typeof VERBS)[number];

/** "voted" is the first of two approvals. */
const DEEDS = ["approved", "voted", "rejected"] as const;
export type Deed = (typeof DEEDS)[number];

export type WhyNot =
  | Blocker["code"]
  | "concern"
  | "open_question"
  | "not_allowed"
  | "already_voted"
  | "no_longer_waiting"
  | "facts_changed"
  | "kept_failing";

export type BulkOutcome = Deed | WhyNot;

export function isDeed(outcome: string | null): outcome is Deed {
  return DEEDS.some((deed) => deed === outcome);
}

/** Whether one more vote would leave it waiting for another. */
export function needsSecondVote({ votes, votesNeeded }: Judgement, email: string): boolean {
  return new Set([...votes, email]).size < votesNeeded;
}

/** What the machine would answer just now, so that a confirmation promises no more than can be done. */
export function whyLeftOut(verb: Verb, status: Status, judgement: Judgement, email: string): WhyNot | null {
  const { approvers, concerns, votes, blocker } = judgement;
  if (status !== "awaiting_approval") return "no_longer_waiting";
  if (verb === "reject") return null;
  if (concerns.length > 0) return "concern";
  if (judgement.hasOpenQuestion) return "open_question";
  if (!approvers.includes(email)) return "not_allowed";
  const isFirstOfTwo = needsSecondVote(judgement, email);
  if (isFirstOfTwo && votes.includes(email)) return "already_voted";
  return blocker && !(isFirstOfTwo && blocker.code === "no_room") ? blocker.code : null;
}

/**
 * The refunds that find no room if all are approved in this order. One that does not fit takes no room, so a smaller one
 * after it may still fit. The others fit together, in whatever order they are then approved.
 */
export function overLimits(refunds: readonly Refund[], limits: readonly LimitUse[]): Set<Refund> {
  const rooms = limits.map((limit) => ({ limit, leftMinor: roomMinor(limit) }));
  const over = new Set<Refund>();
  for (const refund of refunds) {
    const covering = rooms.filter(({ limit }) => covers(limit, refund));
    if (covering.some(({ leftMinor }) => leftMinor < refund.amountMinor)) over.add(refund);
    else for (const room of covering) room.leftMinor -= refund.amountMinor;
  }
  return over;
}
