/** Who has to approve a refund, and who may. */
import type { OutsideRefund } from "./balance.ts";
import { digestOf } from "./ids.ts";
import { formatMoney } from "./money.ts";
import type { Payment } from "./payment.ts";
import { hasRole, type Member, type Workspace } from "./policy.ts";
import type { Flag, Refund, Sibling } from "./refund.ts";

export interface Judgement {
  tier: "by_rule" | "one_approver" | "two_approvers" | "refused";
  rule: string;
}

/** `totalMinor` is all that is taken from the payment, this refund included, so splitting a refund gains nothing. */
export function judge(workspace: Workspace, currency: string, totalMinor: number): Judgement {
  const {
    byRuleUpToMinor = null,
    twoApproversAboveMinor = null,
    refuseAboveMinor = null,
  } = workspace.rules[currency] ?? {};
  const perPayment = (amountMinor: number): string => `${formatMoney(amountMinor, currency)} per payment`;
  if (refuseAboveMinor !== null && totalMinor > refuseAboveMinor) {
    return { tier: "refused", rule: `Refused above ${perPayment(refuseAboveMinor)}` };
  }
  if (twoApproversAboveMinor !== null && totalMinor > twoApproversAboveMinor) {
    return { tier: "two_approvers", rule: `Two approvers above ${perPayment(twoApproversAboveMinor)}` };
  }
  if (byRuleUpToMinor === null) return { tier: "one_approver", rule: "One approver" };
  if (totalMinor > byRuleUpToMinor) {
    return { tier: "one_approver", rule: `One approver above ${perPayment(byRuleUpToMinor)}` };
  }
  return { tier: "by_rule", rule: `Approved by rule up to ${perPayment(byRuleUpToMinor)}` };
}

export function votesNeeded(judgement: Judgement): number {
  return judgement.tier === "two_approvers" ? 2 : 1;
}

export function flagsFor(payment: Payment, siblings: readonly Sibling[], amountMinor: number): Flag[] {
  const flags: Flag[] = [];
  if (siblings.some((sibling) => sibling.amountMinor === amountMinor)) flags.push("same_amount_before");
  if (siblings.some((sibling) => sibling.status === "rejected")) flags.push("earlier_rejection");
  if (siblings.some((sibling) => sibling.resolvedBy !== null)) flags.push("earlier_resolution");
  if (!payment.outsideRefundsVisible) flags.push("outside_refunds_unseen");
  return flags;
}

/** Ceilings, like tiers, judge the payment's running total. */
export function ableApprovers(members: readonly Member[], currency: string, totalMinor: number): string[] {
  const isWithinCeiling = ({ ceilings }: Member): boolean =>
    Object.keys(ceilings).length === 0 || totalMinor <= (ceilings[currency] ?? 0);
  return members
    .filter((member) => hasRole(member.role, "approver") && isWithinCeiling(member))
    .map(({ email }) => email);
}

/** Binds an approval to what the reviewer saw. The expiry tells one round of review from the next. */
export function reviewDigest(refund: Refund, outside: readonly OutsideRefund[]): string {
  const { id, paymentId, amountMinor, currency, submitted, transferTerms, expiresAt } = refund;
  const outsideKeys = outside.map(({ key }) => key).sort();
  return digestOf(id, paymentId, amountMinor, currency, submitted.reason, transferTerms, expiresAt, outsideKeys);
}

/** A vote lapses when the facts change, or when its giver could no longer give it. */
export function standingVotes({ review }: Refund, digest: string, able: readonly string[]): string[] {
  return review.votedOn === digest ? review.votes.filter((voter) => able.includes(voter)) : [];
}
