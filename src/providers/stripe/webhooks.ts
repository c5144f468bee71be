import Stripe from "stripe";
import type { ProviderEvent, ProviderKind } from "../provider.ts";
import { EVENT_TYPES } from "./event-types.ts";
import { idOf, toProviderRefund } from "./objects.ts";

const TOLERANCE_SECONDS = 300;

/** Nearly every charge is updated, and a read for each would spend the allowance. A last capture has its own event. */
function isPartlyCaptured({ amount, amount_captured, captured }: Stripe.Charge): boolean {
  return amount_captured > 0 && (!captured || amount_captured < amount);
}

export function providerEventOf(event: Stripe.Event): ProviderEvent | null {
  if (!EVENT_TYPES.includes(event.type)) return null;
  if (event.type === "charge.updated" && !isPartlyCaptured(event.data.object)) return null;
  const subject = event.data.object as Stripe.Charge | Stripe.Refund | Stripe.Dispute;
  const chargeId = subject.object === "charge" ? subject.id : idOf(subject.charge);
  if (chargeId === null) return null;
  return subject.object === "refund" ? { chargeId, refund: toProviderRefund(subject) } : { chargeId };
}

export const readWebhook: NonNullable<ProviderKind["webhooks"]>["read"] = async (
  { body, headers },
  secret,
  connection,
  now,
) => {
  const signature = headers.get("stripe-signature") ?? "";
  const subtle = Stripe.createSubtleCryptoProvider();
  const event = await Stripe.webhooks.constructEventAsync(body, signature, secret, TOLERANCE_SECONDS, subtle, now);
  const account = connection.platformAccountId === null ? null : connection.accountId;
  const isOurs = event.livemode === (connection.mode === "live") && (event.account ?? null) === account;
  return isOurs ? providerEventOf(event) : null;
};
