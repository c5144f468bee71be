/** Refunds that people ask for themselves, through the same machine and limits as an agent's. */

import { refundIdFor } from "../../../core/ids.ts";
import { CANCEL_TIMES } from "../../../core/refund/follow-ups.ts";
import { REASONS, STAFF } from "../../../core/refund/refund.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { operation } from "../../../platform/operations/operation.ts";
import { command, commandRequest, refundId } from "../../refunds/operations/refunds.ts";
import { refuseIfDecidedBefore } from "../repeated-decisions.ts";

const cancelChoice = fields.choice(["no", ...CANCEL_TIMES]).optional();

export const requestAsStaff = operation({
  allow: ["approver"],
  input: {
    paymentId: fields.paymentId,
    /** Drawn when the form is shown, so that sending it twice asks once. */
    requestKey: fields.requestKey,
    amountMinor: fields.amountMinor,
    reason: fields.choice(REASONS).optional(),
    cancelSubscription: cancelChoice,
    note: fields.text(500).optional(),
    reference: fields.text(200).optional(),
  },
  run(services, actor, input) {
    const { paymentId, requestKey, amountMinor, reason = null, note = null, reference = null } = input;
    const cancelSubscription = input.cancelSubscription === "no" ? undefined : input.cancelSubscription;
    const id = refundIdFor(actor.workspace.id, requestKey);
    const submitted = { paymentId, amountMinor, currency: null, reason, note, cancelSubscription };
    const request = { refundId: id, requestKey, reference, submitted, agentId: STAFF, madeBy: actor.email };
    return commandRequest(services, actor, { type: "request", ...request });
  },
});

export const refundLess = operation({
  allow: ["approver"],
  input: {
    id: refundId,
    digest: fields.text(100),
    amountMinor: fields.amountMinor,
    cancelSubscription: cancelChoice,
    message: fields.text(500).optional(),
    note: fields.text(500).optional(),
  },
  async run(services, actor, { id, digest, amountMinor, cancelSubscription, message = null, note }) {
    const press = { email: actor.email, staffNote: note };
    const outcome = await command(services, actor, id, {
      type: "replace",
      digest,
      amountMinor,
      cancelSubscription,
      note: message,
      ...press,
    });
    return refuseIfDecidedBefore(services, outcome, { type: "rejected", ...press });
  },
});
