/** What a rule would have done to past requests, by the same `applyRule` that decides new ones. */

import { sumMinor } from "../money/money.ts";
import { covers } from "../policy/limits.ts";
import type { Limit, Rule } from "../policy/policy.ts";
import type { Ruling } from "./causes.ts";
import { applyRule } from "./judgement.ts";
import type { Refund, RuleInputs, Submitted } from "./refund.ts";

export const PREVIEW_DAYS = 90;
/** The latest ones. */
export const MAX_PREVIEWED = 10_000;
/** Of the rejected requests, and again of the reduced ones. */
const MAX_LISTED = 50;

export type ListedRequest = Pick<Refund, "id" | "amountMinor" | "createdAt">;

export interface PastRequest
  extends ListedRequest,
    Pick<Refund, "currency" | "connectionId" | "agentId" | "status" | "replacedBy">,
    Pick<Submitted, "reason"> {
  /** Null if it was made before these were stored. */
  inputs: RuleInputs | null;
  /** The provider's signals are read after a request. Any one of them stops an automatic send. */
  signals: "none" | "found" | "unread";
}

export interface RequestList {
  count: number;
  latest: ListedRequest[];
}

export interface RulePreview {
  currency: string;
  judged: number;
  approved: number;
  approvedMinor: number;
  /** Among the approved. */
  rejected: RequestList;
  reduced: RequestList;
  signalsUnread: number;
  /** These meet the rule, but are not among the approved. */
  stoppedBySignals: number;
  outsideLimits: number;
  refused: number;
  tooOld: number;
  /** The period holds more requests than were read. */
  isCutShort: boolean;
}

/** The request is judged alone: under today's limits, with nothing taken from them. Null if it cannot be judged. */
function rulingOn(request: PastRequest, rule: Rule, limits: readonly Limit[]): Ruling | null {
  const { inputs, agentId, reason, amountMinor } = request;
  if (!inputs) return null;
  const covering = limits.filter((limit) => covers(limit, request));
  const hasRoom = covering.every((limit) => amountMinor <= limit.amountMinor);
  return applyRule(rule, { ...inputs, agentId, reason, hasLimit: covering.length > 0, hasRoom });
}

function listOf(requests: PastRequest[]): RequestList {
  const latest = requests
    .slice(0, MAX_LISTED)
    .map(({ id, amountMinor, createdAt }) => ({ id, amountMinor, createdAt }));
  return { count: requests.length, latest };
}

/** `latestFirst` holds one more than `MAX_PREVIEWED` if there are more. */
export function previewOf(
  currency: string,
  rule: Rule,
  limits: readonly Limit[],
  latestFirst: PastRequest[],
): RulePreview {
  const requests = latestFirst.slice(0, MAX_PREVIEWED);
  const judged = requests.flatMap((request) => {
    const ruling = rulingOn(request, rule, limits);
    return ruling ? { ...request, ruling } : [];
  });
  const byRule = judged.filter(({ ruling }) => ruling.tier === "by_rule");
  const approved = byRule.filter(({ signals }) => signals !== "found");
  const turnedDown = approved.filter(({ status }) => status === "rejected");
  return {
    currency,
    judged: judged.length,
    approved: approved.length,
    approvedMinor: sumMinor(approved),
    rejected: listOf(turnedDown.filter(({ replacedBy }) => replacedBy === null)),
    reduced: listOf(turnedDown.filter(({ replacedBy }) => replacedBy !== null)),
    signalsUnread: approved.filter(({ signals }) => signals === "unread").length,
    stoppedBySignals: byRule.length - approved.length,
    outsideLimits: judged.filter(({ ruling }) => ruling.because === "no_limit" || ruling.because === "limit_full")
      .length,
    refused: judged.filter(({ ruling }) => ruling.tier === "refused").length,
    tooOld: requests.length - judged.length,
    isCutShort: latestFirst.length > requests.length,
  };
}
