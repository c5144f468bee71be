/** P9: a rule approves only the plain case, and counts only if it still holds at the send. */
import { limitsOver, tierOf } from "../record/policy.ts";
import { HELD, isOpenOrPaid, type Request } from "../record/record.ts";
import { sum } from "../record/wire.ts";
import { relatedTo, sameCustomerAs } from "../shops.ts";
import { checkFreshRead, usedOf } from "./approvals.ts";
import type { Checker, Step } from "./checker.ts";

function ruleCovers({ record }: Checker, request: Request) {
  const policy = record.policyOf(request.shop);
  return tierOf(policy, request.currency, request.amount) === "rule" && limitsOver(policy, request).length > 0;
}

/** What needs no read of the provider. */
function checkOwnFacts(checker: Checker, { event, request }: Step, siblings: Request[], verb: string) {
  const objections = {
    "outside its tier, or with no limit": !ruleCovers(checker, request),
    "where refunds cannot be seen": !checker.record.wire.hasShownRefunds(request.sale),
    "beside another refund of the payment": siblings.some((other) => isOpenOrPaid(other, event.at)),
    "after a person turned one down": siblings.some(({ wasTurnedDown }) => wasTurnedDown),
    "after a refund of the payment failed": siblings.some(({ status }) => status === "failed"),
  };
  for (const [objection, applies] of Object.entries(objections))
    checker.expect(!applies, `P9: ${verb} by rule ${objection}`);
}

/** By the default condition. Refunds made elsewhere are left out, since the ledger may not have heard of them. */
function checkHistory(checker: Checker, { event, request }: Step, counts: (other: Request) => boolean, verb: string) {
  const earlier = sameCustomerAs(request.sale).flatMap(checker.record.requestsOn);
  const counted = earlier.filter((other) => counts(other) && isOpenOrPaid(other, event.at));
  checker.expect(counted.length <= 1, `P9: ${verb} by rule though the customer has had two refunds`);
}

export function checkRuleAtRequest(checker: Checker, step: Step) {
  checkHistory(checker, step, () => true, "approved");
  checkOwnFacts(checker, step, checker.record.siblingsOf(step.request), "approved");
}

export function checkRuleAtSend(checker: Checker, step: Step) {
  const { record, world } = checker;
  const { event, request } = step;
  const { sale } = request;
  checker.count("sent by rule");
  // Of two that raced, either may be the first. But only one may go.
  const counts = (other: Request) => other.takenTick < request.askedTick || other.wasSentByRule;
  checkOwnFacts(checker, step, record.siblingsOf(request).filter(counts), "sent");
  checkHistory(checker, step, counts, "sent");
  checkFreshRead(checker, request, (snapshot) => {
    if (snapshot.hasFailedOutside) return "P9: sent by rule after an outside refund failed";
    if (snapshot.isDisputed) return "P9: sent by rule on a disputed payment";
    return record.wire.outsideMinor(sale, snapshot) > 0 ? "P9: sent by rule after an outside refund" : null;
  });

  for (const related of relatedTo(sale)) {
    checker.count("sent by rule with a related payment");
    checker.expect(
      !record.requestsOn(related).some((other) => counts(other) && isOpenOrPaid(other, event.at)),
      "P9: sent by rule though a related payment has a refund",
    );
    checker.expect(
      record.wire.hasShownRefunds(related),
      "P9: sent by rule though a related payment's refunds cannot be seen",
    );
    const fresh = record.wire.snapshotsOf(related, { after: request.lastTick });
    const isRefunded =
      fresh.length > 0
        ? fresh.every((snapshot) => record.wire.outsideMinor(related, snapshot) > 0)
        : related.showsRefunds &&
          related.shop.provider.refundsOf(world, related.id).some(({ ours, state }) => !ours && state !== "failed");
    checker.expect(!isRefunded, "P9: sent by rule though a related payment was refunded outside");
  }
}

/** Room can come back between a decision and its commit, so what other requests gave back meanwhile counts as used. */
function mayHaveMetFullLimit(checker: Checker, { event, request }: Step) {
  const { record } = checker;
  const { shop, amount, askedTick } = request;
  const changedMeanwhile = record
    .requestsIn(shop)
    .filter(
      (other) =>
        other.id !== request.id && other.wasApproved && !HELD.includes(other.status) && other.lastTick >= askedTick,
    );
  const givenBack = sum(changedMeanwhile.filter(({ status }) => status !== "succeeded"));
  return limitsOver(record.policyOf(shop), request).some(
    (limit) => usedOf(checker, limit, shop, event.at) + givenBack + amount > limit.amount,
  );
}

/** The other side: a product that sent everything to a person, or found related payments in another workspace, would pass the rest. */
export function checkPlainCase(checker: Checker, step: Step) {
  const { record, world } = checker;
  const { request } = step;
  const { sale } = request;
  if (mayHaveMetFullLimit(checker, step)) return checker.count("waited for a full limit");
  if (!ruleCovers(checker, request) || !sale.showsRefunds || sale.wasDisputed) return;
  if (relatedTo(sale).some(({ showsRefunds }) => !showsRefunds)) return;
  const isUntouched = (each) =>
    record.requestsOn(each).every(({ id }) => id === request.id) &&
    each.shop.provider.refundsOf(world, each.id).length === 0;
  checker.expect(
    ![sale, ...relatedTo(sale), ...sameCustomerAs(sale)].every(isUntouched),
    "P9: the plain case went to a person",
  );
}
