/** A step that is a person's decision needs that person to have pressed that button on that refund. */
import { mayApprove } from "../record/policy.ts";
import { isOpenOrPaid } from "../record/record.ts";
import { checkNoConcern } from "./bulk.ts";
import type { Checker, Step } from "./checker.ts";

const BUTTONS = { voted: "approve", approved: "approve", rejected: "reject", canceled: "cancel", resolved: "resolve" };

export function checkPress(checker: Checker, step: Step) {
  const { event, request } = step;
  const { record } = checker;
  const button = event.type === "rejected" && event.replacedBy ? "less" : BUTTONS[event.type];
  if (!button) return;
  const policy = record.policyOf(request.shop);
  const wasDisabled = (policy.disablings[request.agent] ?? 0) !== request.agentDisablings;
  if (button === "cancel" && event.actor === null) return checker.expect(wasDisabled, "P3: canceled by nobody");

  const presses = record.pressesOf(button, event);
  checker.expect(presses.length > 0, `P3: ${event.type} in the name of someone who did not press it`);
  checker.expect(!presses.every(({ key }) => policy.revoked[key]), `P10: ${event.type} with a revoked key`);
  if (event.type === "rejected") checker.expect(policy.approvers[event.actor], "P3: rejected by someone who may not");
  if (button === "resolve") {
    const outcome = event.status === "succeeded" ? "refunded" : "not_refunded";
    checker.expect(
      presses.some((press) => press.outcome === outcome),
      "P5: resolved as the person did not say",
    );
  }
  if (button === "approve")
    checker.expect(mayApprove(policy, event.actor, request, request.amount), "P3: a vote by someone who has none");
  if (button === "approve" && presses.every(({ bulkId }) => bulkId)) checkNoConcern(checker, step, presses[0]);
  if (button === "approve" || button === "less") {
    checker.expect(
      presses.some(({ expiresAt }) => expiresAt === request.expiresAt),
      "P3: a vote counted from a page of an earlier round of review",
    );
    const standsAlone = !record.siblingsOf(request).some((other) => isOpenOrPaid(other, event.at));
    checker.expect(
      standsAlone || presses.some(({ stoodAlone }) => !stoodAlone),
      "P9: a vote counted from a page that did not show the payment's other refund",
    );
  }
}
