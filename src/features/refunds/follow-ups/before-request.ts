import type { Submitted } from "../../../core/refund/refund.ts";
import { Refused } from "../../../core/refusal.ts";
import { type Actor, connectionInScope, scopeOf } from "../../../platform/operations/operation.ts";
import type { Services } from "../../../platform/services.ts";
import { ProviderProblem } from "../../../providers/provider.ts";
import { ensurePurchase } from "../../payments/purchase.ts";
import { findPayment } from "../../payments/queries/search.ts";

async function readSubscription(services: Services, actor: Actor, paymentId: string): Promise<ProviderProblem | null> {
  const record = await services.ledger.run(findPayment(scopeOf(actor), paymentId));
  if (!record) return null;
  const connection = connectionInScope(actor, record.payment.connectionId);
  try {
    if (connection.cancelsSubscriptions) await ensurePurchase(services, connection, record.payment);
    return null;
  } catch (error) {
    if (error instanceof ProviderProblem) return error;
    throw error;
  }
}

/**
 * Reads the payment's subscription before a request that would cancel it. If the provider gives no answer the request
 * is still tried, since a repeat needs none.
 */
export async function withSubscriptionRead<Result>(
  services: Services,
  actor: Actor,
  { paymentId, cancelSubscription }: Submitted,
  request: () => Promise<Result>,
): Promise<Result> {
  const problem = cancelSubscription ? await readSubscription(services, actor, paymentId) : null;
  try {
    return await request();
  } catch (error) {
    const reason = error instanceof Refused ? error.reason : null;
    throw problem && reason?.reason === "subscription_not_cancelable" && reason.why === "unread" ? problem : error;
  }
}
