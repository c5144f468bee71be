/** A model pays for every field that it reads, so these answers are HTTP's without what it knows or cannot use. */
import type * as z from "zod";
import { isMade } from "../core/refund/subscription-words.ts";
import * as wire from "../platform/operations/wire.ts";

export const foundPaymentSchema = wire.paymentSchema
  .extend(wire.purchaseSchema.shape)
  .partial({ providerPaymentId: true })
  .omit({ provider: true, mode: true });

/** Among several, the provider's ids are given only where nothing plainer names the order or the customer. */
export function foundPayment(
  payment: wire.Payment & wire.Purchase,
  isOnlyOne: boolean,
): z.infer<typeof foundPaymentSchema> {
  const { provider: _provider, mode: _mode, ...found } = payment;
  if (isOnlyOne) return found;
  const { name, email } = found.customer;
  return {
    ...found,
    providerPaymentId: found.orderId ? undefined : found.providerPaymentId,
    customer: name || email ? { name, email } : found.customer,
  };
}

const KNOWN_TO_THE_ASKER = { requestKey: true, paymentId: true, customer: true, createdAt: true } as const;

export const requestedRefundSchema = wire.requestedRefundSchema.partial(KNOWN_TO_THE_ASKER);

/** A repeat is answered whole: it may come from a conversation that never saw the first request. */
export function requestedRefund(refund: wire.RequestedRefund): z.infer<typeof requestedRefundSchema> {
  if (refund.replayed) return refund;
  const { requestKey: _key, paymentId: _payment, customer: _customer, createdAt: _now, ...news } = refund;
  // It was made just now, with nobody's approval.
  return isMade(news) ? { ...news, approvalUrl: undefined, settledAt: undefined } : news;
}
