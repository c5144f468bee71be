import { refundPath } from "../../core/paths.ts";
import { getPayment } from "../../features/refunds/operations/payment-refunds.ts";
import { requestAsStaff } from "../../features/review/operations/staff-refunds.ts";
import { ensurePermitted } from "../../platform/operations/operation.ts";
import { amountAboveZero } from "../ui/amount-box.ts";
import type { Typed, Visit } from "../visit.ts";

export async function requestFromForm({ services, actor, params }: Visit, typed: Typed): Promise<string> {
  ensurePermitted(actor, ["approver"]);
  const { id: paymentId, currency } = await getPayment(services, actor, { paymentId: params.paymentId });
  const { requestKey, reason, note, reference, cancelSubscription } = typed;
  const input = {
    paymentId,
    requestKey,
    amountMinor: amountAboveZero(typed, currency),
    reason,
    note,
    reference,
    cancelSubscription,
  };
  const { refund } = await requestAsStaff(services, actor, input);
  return refundPath(refund.id);
}
