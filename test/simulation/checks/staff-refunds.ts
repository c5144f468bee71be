/** Requests that people make: a smaller one in the place of another, or one of their own. */
import { REVIEW_MS } from "../record/record.ts";
import type { Shop } from "../shops.ts";
import type { Checker, Step } from "./checker.ts";

/** What a reviewer's press asked for, if that explains a request under a key that nobody sent. It is also their vote. */
export function askOfSmaller(checker: Checker, shop: Shop, { actor, at }, row) {
  const { record } = checker;
  const stem = row.request_key.replace(/:less-\w+$/, "");
  const original = record.requestsIn(shop).find(({ requestKey }) => requestKey === stem);
  const presses = original ? record.pressesOf("less", { actor, refund_id: original.id }) : [];
  const press = presses.findLast(({ amount }) => amount === row.amount_minor);
  if (!press) return undefined;

  checker.expect(original.status === "rejected", "P2: a smaller request stands beside its original");
  checker.expect(!record.replacementOf(original), "P2: a request was replaced twice");
  checker.expect(press.amount < original.amount, "P3: refunding less did not refund less");
  const stoodAlone = presses.every((each) => each.stoodAlone);
  record.press({ ...press, button: "approve", refundId: row.id, stoodAlone, expiresAt: at + REVIEW_MS });
  const { sale, agent, maker, reference } = original;
  const input = {
    requestKey: row.request_key,
    amountMinor: press.amount,
    reference,
    cancelSubscription: press.cancels,
  };
  return { sale, agent, maker, input, replaces: original.id, tick: press.tick };
}

/** At the end of the transaction that rejected the original. */
export function checkReplaced(checker: Checker, { refund_id, replacedBy, actor }) {
  const smaller = checker.record.replacementOf(checker.record.request(refund_id));
  if (smaller?.id !== replacedBy) return checker.fail("a request was replaced by nothing");
  checker.count(`refunded less, ${smaller.status}`);
  checker.expect(
    `${smaller.votes.map(({ who }) => who)}` === actor,
    "P3: refunding less was not the reviewer's one vote",
  );
}

export function checkPersonsRequest(checker: Checker, { event, request }: Step) {
  const { approvers } = checker.record.policyOf(request.shop);
  if (!request.replaces) checker.count("asked by staff");
  checker.expect(event.status === "awaiting_approval", "P9: a rule approved what a person asked for");
  checker.expect(request.replaces || event.actor === request.maker, "P3: a staff refund in another's name");
  checker.expect(approvers[event.actor], "P3: asked for by someone who may not");
}
