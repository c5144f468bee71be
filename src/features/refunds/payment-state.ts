/** Saves what a refund's read of the provider showed of its payment, when the refund itself takes no step. */

import type { PaymentState } from "../../core/payment/payment.ts";
import { commit } from "../../platform/journal/commit.ts";
import type { Services } from "../../platform/services.ts";
import { basisGuard, paymentWrites } from "./proposal.ts";
import type { StoredContext } from "./queries/context.ts";

/** False if `stored` no longer holds. */
export async function savePaymentState(
  services: Services,
  refundId: string,
  stored: StoredContext,
  state: PaymentState,
): Promise<boolean> {
  const guards = [basisGuard(refundId, stored)];
  const { outcome } = await commit(services, { guards, writes: paymentWrites(stored.payment, state) });
  return outcome === "committed";
}
