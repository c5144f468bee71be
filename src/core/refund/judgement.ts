/** The one judgement of a refund. The request, the approval, the first send, the inbox and the page add no rule to it. */

import { digestOf } from "../ids.ts";
import { sumMinor } from "../money/money.ts";
import { type Balance, balanceOf } from "../payment/balance.ts";
import { MAX_LIST_LENGTH, type Payment, type RelatedPayment } from "../payment/payment.ts";
import { roomMinor } from "../policy/limits.ts";
import { DEFAULT_CONDITIONS, hasRole, type LimitUse, type Member, type Policy, type Rule } from "../policy/policy.ts";
import { DAY_MS } from "../time/calendar.ts";
import type { Cause, Ruling } from "./causes.ts";
import { type Asked, type Concern, concernsOf } from "./concerns.ts";
import { openQuestion, withRevision } from "./discussion.ts";
import {
  isByRule,
  isUnsent,
  mayBePaid,
  REASONS,
  type Refund,
  type RuleInputs,
  type Share,
  type Sibling,
  STAFF,
  type Submitted,
  statusAt,
  takesFromPayment,
} from "./refund.ts";
import { countEarlierRefunds, type History, isWhole } from "./refund-history.ts";
import { restOfOrderMinor } from "./related-payments.ts";

export interface Case {
  /** Null while it is only being requested. */
  refund: Refund | null;
  payment: Payment;
  /** The payment's other refunds, oldest first. */
  siblings: Sibling[];
  relatedPayments: RelatedPayment[];
  history: History;
  policy: Pick<Policy, "workspace" | "members" | "limits" | "hasLimit">;
}

/** Why the refund can be neither approved nor sent as things stand. */
export type Blocker =
  Extract<Cause, { code: "not_refundable" | "too_little_left" }> | { code: "refused_by_rule" } | NoRoom;

interface NoRoom {
  code: "no_room";
  limit: LimitUse;
  /** It would not fit even if nothing else used the limit. */
  isAboveWholeLimit: boolean;
}

/** A request may wait in the inbox for a limit that will have room once it resets. Every other blocker refuses it. */
export function refusesRequest(blocker: Blocker): boolean {
  return blocker.code !== "no_room" || blocker.isAboveWholeLimit || blocker.limit.period === "total";
}

export interface Judgement {
  /** With this refund counted. */
  balance: Balance;
  inputs: RuleInputs;
  ruling: Ruling;
  concerns: Concern[];
  /** Who may approve. */
  approvers: string[];
  votesNeeded: number;
  /** The votes given so far that still count. */
  votes: string[];
  /** Binds a decision to what the reviewer saw: the facts, and the messages. */
  digest: string;
  /** A vote counts while this stays the same. */
  factsDigest: string;
  hasOpenQuestion: boolean;
  blocker: Blocker | null;
}

type RunningTotals = Pick<RuleInputs, "paymentMinor" | "orderMinor">;

/** "Refuse above" judges the payment alone, since an order may be paid in parts that each stay below it. */
export function tierOf(rule: Rule | undefined, paymentMinor: number, orderMinor = paymentMinor): Ruling {
  const { byRuleUpToMinor = null, twoApproversAboveMinor = null, refuseAboveMinor = null } = rule ?? {};
  if (refuseAboveMinor !== null && paymentMinor > refuseAboveMinor)
    return { tier: "refused", thresholdMinor: refuseAboveMinor };
  const above = (tier: Ruling["tier"], thresholdMinor: number): Ruling =>
    paymentMinor > thresholdMinor ? { tier, thresholdMinor } : { tier, thresholdMinor, isPerOrder: true };
  if (twoApproversAboveMinor !== null && orderMinor > twoApproversAboveMinor)
    return above("two_approvers", twoApproversAboveMinor);
  if (byRuleUpToMinor === null) return { tier: "one_approver", because: "off" };
  if (orderMinor > byRuleUpToMinor) return above("one_approver", byRuleUpToMinor);
  return { tier: "by_rule", thresholdMinor: byRuleUpToMinor };
}

const NO_REASON = "none";
/** What a rule can list as its reasons. */
export const RULE_REASONS = [...REASONS, NO_REASON] as const;

/** All that a rule looks at. */
export interface RuleFacts extends RuleInputs, Pick<Refund, "agentId">, Pick<Submitted, "reason"> {
  hasLimit: boolean;
  /** Every limit that covers it has room for it. */
  hasRoom: boolean;
}

/** These send a request to a person without alarm. */
function unmetCondition(rule: Rule | undefined, facts: RuleFacts): Ruling["because"] | null {
  const { agentIds, reasons, maxAgeDays, maxEarlierRefunds } = { ...DEFAULT_CONDITIONS, ...rule };
  if (facts.agentId === STAFF) return "staff";
  if (agentIds && !agentIds.includes(facts.agentId)) return "agent";
  if (reasons && !reasons.includes(facts.reason ?? NO_REASON)) return "reason";
  if (facts.ageDays > maxAgeDays) return "age";
  if (facts.earlierRefunds > maxEarlierRefunds) return "history";
  if (!facts.isHistoryWhole) return "history_unread";
  if (!facts.hasLimit) return "no_limit";
  return facts.hasRoom ? null : "limit_full";
}

/** Decides a request, and a rule's preview of past ones. */
export function applyRule(rule: Rule | undefined, facts: RuleFacts): Ruling {
  const ruling = tierOf(rule, facts.paymentMinor, facts.orderMinor);
  if (ruling.tier !== "by_rule") return ruling;
  const because = facts.hasConcern ? "concern" : unmetCondition(rule, facts);
  return because ? { tier: "one_approver", because } : ruling;
}

function ruleInputsOf(
  { payment, history }: Case,
  totals: RunningTotals,
  concerns: readonly Concern[],
  isOpenOrPaid: (other: Sibling) => boolean,
  now: number,
): RuleInputs {
  const mayLackAddress = (payment.details?.addresses.length ?? 0) >= MAX_LIST_LENGTH;
  return {
    ...totals,
    hasConcern: concerns.length > 0,
    ageDays: Math.ceil((now - payment.paidAt) / DAY_MS),
    earlierRefunds: countEarlierRefunds(history, isOpenOrPaid, now),
    isHistoryWhole: isWhole(history, now) && !mayLackAddress,
  };
}

/** Of several limits without room, one that no reset would help comes first. An approved refund already holds its share. */
function lackOfRoom({ refund, policy }: Case, amountMinor: number): NoRoom | null {
  if (refund?.status === "approved") return null;
  const lacking = policy.limits
    .filter((limit) => roomMinor(limit) < amountMinor)
    .map((limit): NoRoom => ({ code: "no_room", limit, isAboveWholeLimit: amountMinor > limit.amountMinor }));
  return lacking.find(refusesRequest) ?? lacking[0] ?? null;
}

function rulingOf(subject: Case, { agentId, amountMinor, submitted }: Asked, inputs: RuleInputs): Ruling {
  const { refund, payment, policy } = subject;
  const room = { hasLimit: policy.hasLimit, hasRoom: lackOfRoom(subject, amountMinor) === null };
  const facts = { ...inputs, ...room, agentId, reason: submitted.reason };
  const ruling = applyRule(policy.workspace.rules[payment.currency], facts);
  if (ruling.tier !== "by_rule") return ruling;
  // A request that waits for a person stays with a person.
  if (refund?.status === "awaiting_approval")
    return { tier: "one_approver", because: refund.review.returnedBecause ? "returned" : undefined };
  return ruling;
}

/** False for a member who asked for the refund and may not vote on their own. */
export function hasVote({ refund, policy }: Case, { email, role }: Pick<Member, "email" | "role">): boolean {
  return email !== refund?.madeBy || role === "owner" || policy.workspace.makersMayVote;
}

export function mayApproveTotal({ role, ceilings }: Member, currency: string, totalMinor: number): boolean {
  return hasRole(role, "approver") && (Object.keys(ceilings).length === 0 || totalMinor <= (ceilings[currency] ?? 0));
}

function approversOf(subject: Case, totalMinor: number): string[] {
  return subject.policy.members
    .filter((member) => mayApproveTotal(member, subject.payment.currency, totalMinor) && hasVote(subject, member))
    .map(({ email }) => email);
}

/**
 * At its send a refund ignores later requests, so that of two that race exactly one goes. Money that has already left
 * is ignored only by a rule's approval, and only if a person who saw both let it go.
 */
function bearsOn(refund: Refund | null): (other: Sibling) => boolean {
  if (refund?.status !== "approved") return () => true;
  return (other) => {
    const isEarlier = other.createdAt === refund.createdAt ? other.id < refund.id : other.createdAt < refund.createdAt;
    return isEarlier || (mayBePaid(other.status) && (other.isByRule || !isByRule(refund)));
  };
}

function blockerOf(subject: Case, amountMinor: number, ruling: Ruling, now: number): Blocker | null {
  const { refund, payment, siblings } = subject;
  if (payment.obstacle !== null) return { code: "not_refundable", obstacle: payment.obstacle };

  // An approved refund already holds its share of the payment, so only money that left can take it.
  const isApproved = refund?.status === "approved";
  const rivals = isApproved ? siblings.filter(({ status }) => !isUnsent(status)) : siblings;
  const remainingMinor = Math.max(0, balanceOf(payment, rivals, now).remainingMinor);
  if (remainingMinor === 0 || remainingMinor < amountMinor) return { code: "too_little_left", remainingMinor };
  if (ruling.tier === "refused") return { code: "refused_by_rule" };
  return lackOfRoom(subject, amountMinor);
}

/** The expiry tells one round of review from the next. */
export function digestFor(refund: Refund, concerns: readonly Concern[]): string {
  const { id, paymentId, amountMinor, currency, submitted, transferTerms, expiresAt } = refund;
  const facts = concerns.flatMap(({ keys }) => keys).sort();
  return digestOf(id, paymentId, amountMinor, currency, submitted.reason, transferTerms, expiresAt, facts);
}

export function judge(subject: Case, asked: Asked, now: number): Judgement {
  const { amountMinor } = asked;
  const { refund, payment, siblings, relatedPayments } = subject;
  const own: Share = refund ?? { id: "", status: "approved", amountMinor, expiresAt: now, providerRefundId: null };
  const balance = balanceOf(payment, [...siblings, own], now);
  const counts = bearsOn(refund);
  const concerns = concernsOf({ payment, siblings, relatedPayments, outside: balance.outside, counts }, asked, now);

  // Tiers and ceilings judge the order's running total, so splitting a refund or a payment gains nothing.
  const isOpenOrPaid = (other: Sibling): boolean => counts(other) && takesFromPayment(statusAt(other, now));
  const paymentMinor = amountMinor + sumMinor(siblings.filter(isOpenOrPaid)) + sumMinor(balance.outside);
  const orderMinor = paymentMinor + restOfOrderMinor(payment, relatedPayments, isOpenOrPaid, now);
  const inputs = ruleInputsOf(subject, { paymentMinor, orderMinor }, concerns, isOpenOrPaid, now);
  const ruling = rulingOf(subject, asked, inputs);
  const approvers = approversOf(subject, orderMinor);

  const factsDigest = refund ? digestFor(refund, concerns) : "";
  // A vote lapses when the facts change, or when its giver could no longer give it.
  const votes =
    refund?.review.votedOn === factsDigest ? refund.review.votes.filter((by) => approvers.includes(by)) : [];
  return {
    balance,
    inputs,
    ruling,
    concerns,
    approvers,
    votesNeeded: ruling.tier === "two_approvers" ? 2 : 1,
    votes,
    digest: withRevision(factsDigest, refund),
    factsDigest,
    hasOpenQuestion: refund !== null && openQuestion(refund) !== undefined,
    blocker: blockerOf(subject, amountMinor, ruling, now),
  };
}
