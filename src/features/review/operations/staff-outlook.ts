import { STAFF } from "../../../core/refund/refund.ts";
import { type StaffOutlook, staffOutlook } from "../../../core/refund/staff-outlook.ts";
import { PAYMENT_NOT_FOUND, Refused } from "../../../core/refusal.ts";
import { periodsAt } from "../../../platform/database/usage.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { readOperation, scopeOf } from "../../../platform/operations/operation.ts";
import { toDecisionContext } from "../../refunds/context.ts";
import { readContext } from "../../refunds/queries/context.ts";

/** How much this person could request of a payment, and who would have to approve. */
export const getStaffOutlook = readOperation({
  allow: ["approver"],
  input: { paymentId: fields.paymentId },
  async run(services, actor, { paymentId }): Promise<StaffOutlook> {
    const now = services.now();
    const periods = periodsAt(actor.workspace.timeZone, now);
    const key = { refundId: "", paymentId, scope: scopeOf(actor), agentId: STAFF, periods };
    const stored = await services.ledger.run(readContext(key));
    if (!stored?.isInScope) throw Refused.from(PAYMENT_NOT_FOUND);
    return staffOutlook(toDecisionContext(services, stored), actor.email, now);
  },
});
