import { STAFF } from "../core/refund.ts";
import { PAYMENT_NOT_FOUND, Refused } from "../core/refusal.ts";
import { type StaffOutlook, staffOutlook } from "../core/staff-outlook.ts";
import { readSituation } from "../ledger/situation.ts";
import { periodsAt } from "../ledger/usage.ts";
import { toSituation } from "../refunds/situations.ts";
import * as fields from "./fields.ts";
import { reachOf, readOperation } from "./operation.ts";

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
