import { STAFF } from "../../../core/refund/refund.ts";
import { type StaffOutlook, staffOutlook } from "../../../core/refund/staff-outlook.ts";
import { PAYMENT_NOT_FOUND, Refused } from "../../../core/refusal.ts";
import { periodsAt } from "../../../platform/database/usage.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { reachOf, readOperation } from "../../../platform/operations/operation.ts";
import { toSituation } from "../../refunds/context.ts";
import { readSituation } from "../../refunds/queries/context.ts";

/** How much this person could request of a payment, and who would have to approve. */
export const getStaffOutlook = readOperation({
  allow: ["approver"],
  input: { paymentId: fields.paymentId },
  async run(services, actor, { paymentId }): Promise<StaffOutlook> {
    const now = services.now();
    const periods = periodsAt(actor.workspace.timeZone, now);
    const key = { refundId: "", paymentId, reach: reachOf(actor), agentId: STAFF, periods };
    const stored = await services.ledger.run(readSituation(key));
    if (!stored?.isWithinReach) throw Refused.from(PAYMENT_NOT_FOUND);
    return staffOutlook(toSituation(services, stored), actor.email, now);
  },
});
