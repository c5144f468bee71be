/** Limits, tiers and ceilings: when an approval is given, and again by what the provider showed at the send. */
import { limitsOver, mayApprove, tierOf } from "../record/policy.ts";
import { dayIn, HELD, type Press, type Request } from "../record/record.ts";
import { type Snapshot, sum } from "../record/wire.ts";
import type { Checker, Step } from "./checker.ts";

/** Why these votes do not carry the approval, if the payment also had so much refunded elsewhere. */
function shortfall(request: Request, votes: Press[], outsideMinor: number) {
  const { approval, currency } = request;
  const total = approval.total + outsideMinor;
  const orderTotal = total + approval.restOfOrder;
  const tier = tierOf(approval.policy, currency, total, orderTotal);
  const able = votes.filter(({ who }) => mayApprove(approval.policy, who, request, orderTotal));
  if (tier === "refused") return "P3: approved above the tier that refuses";
  if (!able.includes(approval.votes.at(-1))) return "P3: approved by someone who may not approve it";
  return tier === "two" && able.length < 2 ? "P3: one person approved what needs two" : null;
}

export function usedOf({ record }: Checker, limit, shop: Request["shop"], at: number) {
  const today = dayIn(shop, at);
  const uses = ({ currency, agent, status, settledDay }: Request) =>
    currency === limit.currency &&
    agent === (limit.appliesTo ?? agent) &&
    (HELD.includes(status) || settledDay >= (limit.period === "day" ? today : ""));
  return sum(record.requestsIn(shop).filter(uses));
}

export function checkApproval(checker: Checker, { event, after }: Step) {
  const { shop, approval } = after;
  for (const limit of limitsOver(approval.policy, after))
    checker.expect(
      usedOf(checker, limit, shop, event.at) <= limit.amount,
      "P4: an approval took a limit past its amount",
    );
  const problem = event.type === "approved" && shortfall(after, approval.votes, 0);
  if (problem) checker.fail(problem);
}

/**
 * Which of several reads a send relied on cannot be seen from outside. So one of those since the refund's last step
 * must leave nothing to object to.
 */
export function checkFreshRead(checker: Checker, request: Request, objectionTo: (snapshot: Snapshot) => string | null) {
  const objections = checker.record.wire.snapshotsOf(request.sale, { after: request.lastTick }).map(objectionTo);
  if (!objections.includes(null)) checker.fail(objections.at(-1) ?? "P9: sent without a fresh read of the payment");
}

export function checkApprovalAtSend(checker: Checker, { request }: Step) {
  const { record } = checker;
  const { sale, approval } = request;
  if (!approval) return;
  const paidBefore = record
    .siblingsOf(request)
    .filter(({ status, takenTick }) => status === "succeeded" && takenTick < request.askedTick);

  checkFreshRead(checker, request, (snapshot) => {
    const outsideMinor = record.wire.outsideMinor(sale, snapshot);
    const couldHaveSeen = ({ tick }: Press) => {
      const earlier = record.wire.snapshotsOf(sale, { before: tick });
      const shownIds = earlier.flatMap(({ outside }) => outside.map(({ id }) => id));
      const mostShown = Math.max(0, ...earlier.map((each) => Math.max(each.refundedMinor ?? 0, sum(each.outside))));
      return outsideMinor <= mostShown && snapshot.outside.every(({ id }) => shownIds.includes(id));
    };
    const informed = approval.votes.filter(couldHaveSeen);
    if (!informed.includes(approval.votes.at(-1)))
      return "P3: sent despite an outside refund that the approver never saw";
    const total = sum([request, ...paidBefore]) + outsideMinor;
    if (tierOf(record.policyOf(request.shop), request.currency, total) === "refused")
      return "P9: sent though a rule now refuses the amount";
    return shortfall(request, informed, outsideMinor);
  });
}
