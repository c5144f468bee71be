/** Saves what a refund's read of the provider showed of its payment, when the refund itself takes no step. */

import type { PaymentState } from "../../core/payment/payment.ts";
import { commit } from "../../platform/journal/commit.ts";
import type { Services } from "../../platform/services.ts";
import { hasSameFacts } from "../payments/queries/payments.ts";
import { confirmUnchanged } from "../payments/save.ts";
import { basisGuard, paymentWrites } from "./proposal.ts";
import type { StoredContext } from "./queries/context.ts";

/** False if `stored` no longer holds. A read that brings no news adds nothing to the journal. */
export async function savePaymentState(
  services: Services,
  refundId: string,
  stored: StoredContext,
  state: PaymentState,
): Promise<boolean> {
  const guards = [basisGuard(refundId, stored)];
  const { payment: previous, paymentRefunds: refunds, stepId } = stored;
  const payment = { ...previous, ...state };
  if (hasSameFacts(payment, previous))
    return confirmUnchanged(services, [{ payment, previous, refunds, stepId }], guards);
  const { outcome } = await commit(services, { guards, writes: paymentWrites(previous, state) });
  return outcome === "committed";
}
