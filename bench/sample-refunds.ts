/** Made-up refunds, each taken through the real state machine. */
import { refundIdFor } from "../src/core/ids.ts";
import { judge } from "../src/core/refund/judgement.ts";
import { decide } from "../src/core/refund/machine/decide.ts";
import { DAY_MS } from "../src/core/time/calendar.ts";
import { afterStep, toDecisionContext } from "../src/features/refunds/context.ts";
import { proposalFor } from "../src/features/refunds/proposal.ts";
import { readContext } from "../src/features/refunds/queries/context.ts";
import { periodsAt } from "../src/platform/database/usage.ts";
import { Settings } from "../src/platform/settings.ts";
import { OWNER_EMAIL } from "../src/sandbox/worker-vars.ts";
import { writesOf } from "../src/worker/journal/entries.ts";

const services = { settings: new Settings({ OWNER_EMAILS: OWNER_EMAIL }) };

/**
 * What became of a shop's refund with this serial number. Every tenth succeeded after a discussion. Trouble is left
 * standing for some days, so a busier shop has more of it.
 */
export function variedCourse(serial, ageMs) {
  if (serial % 10 === 0) return { ending: "succeeded", isDiscussed: true };
  if (serial % 20 === 3) return { ending: "rejected" };
  if (serial % 100 === 11) return { ending: "failed", isAcknowledged: ageMs > 30 * DAY_MS };
  if (serial % 20 === 9 && ageMs < 7 * DAY_MS) return { ending: "pending", awaitsCustomer: serial % 100 === 9 };
  return { ending: "succeeded" };
}

/** `ending` is the refund's last status. Returns its steps as the journal would get them. */
export function addRefund(run, ids, payment, { ending, isDiscussed, isAcknowledged, awaitsCustomer }) {
  const { workspaceId, agentId, stripeConnectionId } = ids;
  const { id: paymentId, orderId, paidAt } = payment;
  const refundId = refundIdFor(workspaceId, orderId);
  const scope = { workspaceId, connectionIds: [stripeConnectionId], customer: null };
  let stored = run(readContext({ refundId, paymentId, scope, agentId, periods: periodsAt("UTC", paidAt) }));
  let now = paidAt;
  const proposals = [];
  const apply = (command) => {
    now += 1000;
    const step = decide(toDecisionContext(services, stored), command, now);
    if (step.kind !== "step") throw new Error(`${command.type} made no step: ${JSON.stringify(step.refusal)}`);
    const stepId = crypto.randomUUID();
    proposals.push(proposalFor(step, stored, stepId));
    for (const write of writesOf(proposals.at(-1))) run(write);
    stored = afterStep(stored, step, stepId);
  };

  const note = "The sample customer returned an item.";
  const submitted = { paymentId, amountMinor: 500, currency: null, reason: null, note };
  apply({ type: "request", refundId, requestKey: orderId, submitted, agentId, reference: null });
  if (isDiscussed) {
    const say = (messageType, author, text) => apply({ type: "add_message", messageType, author, text });
    say("question_asked", OWNER_EMAIL, "Has the parcel come back?");
    say("note_added", agentId, "Yes, the warehouse has it.");
    say("commented", OWNER_EMAIL, "It was unopened.");
  }
  if (ending === "rejected") apply({ type: "reject", email: OWNER_EMAIL, note: "The item was used." });
  if (ending === "rejected" || ending === "awaiting_approval") return proposals;

  const { digest } = judge(toDecisionContext(services, stored), stored.refund, now);
  apply({ type: "approve", email: OWNER_EMAIL, digest });
  const snapshot = { ...payment, capturedMinor: payment.amountMinor, refundedMinor: 0, refunds: [] };
  apply({ type: "observe", version: stored.refund.version, readAt: now, observation: { kind: "payment", snapshot } });
  const made = {
    id: `re_${orderId}`,
    state: ending,
    status: ending,
    reason: null,
    balanceTransaction: `txn_${orderId}`,
    atBank: awaitsCustomer ? { awaitsCustomer: {} } : undefined,
  };
  apply({ type: "report", attempt: 1, result: { outcome: "created", refund: made, answer: { httpStatus: 200 } } });
  if (isAcknowledged) apply({ type: "acknowledge", email: OWNER_EMAIL });
  return proposals;
}
