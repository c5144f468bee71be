import Stripe from "stripe";
import type { ProviderKind } from "../provider.ts";
import { idOf, REFUND_ID_KEY } from "./objects.ts";

const TOLERANCE_SECONDS = 300;

export const stripeWebhooks: ProviderKind["webhooks"] = {
  eventTypes: [
    "charge.succeeded",
    "charge.captured",
    "charge.refunded",
    "charge.dispute.created",
    "charge.dispute.closed",
    "refund.created",
    "refund.updated",
    "refund.failed",
  ],

  async read({ body, headers }, secret, connection, now) {
    const signature = headers.get("stripe-signature") ?? "";
    const subtle = Stripe.createSubtleCryptoProvider();
    const event = await Stripe.webhooks.constructEventAsync(body, signature, secret, TOLERANCE_SECONDS, subtle, now);
    const account = connection.platformAccountId === null ? null : connection.accountId;
    if (event.livemode !== (connection.mode === "live") || (event.account ?? null) !== account) return null;

    const subject = event.data.object as Stripe.Charge | Stripe.Refund | Stripe.Dispute;
    switch (subject.object) {
      case "charge":
        return { chargeId: subject.id, refundId: null, providerRefundId: null };
      case "dispute":
        return { chargeId: idOf(subject.charge), refundId: null, providerRefundId: null };
      case "refund":
        return {
          chargeId: idOf(subject.charge),
          refundId: subject.metadata?.[REFUND_ID_KEY] ?? null,
          providerRefundId: subject.id,
        };
      default:
        return null;
    }
  },
};
