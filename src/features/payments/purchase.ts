/** Reads what a payment bought when the payment is first opened, and keeps its subscription fresh. */

import type { Payment } from "../../core/payment/payment.ts";
import { hasEnded, type Purchase } from "../../core/payment/purchase.ts";
import type { Connection } from "../../core/policy/policy.ts";
import { MINUTE_MS, SECOND_MS } from "../../core/time/calendar.ts";
import { logFailure, type Services } from "../../platform/services.ts";
import type { Provider } from "../../providers/provider.ts";
import { withProvider } from "./connect.ts";
import { markPurchaseChecked } from "./queries/payments.ts";
import { findPayments } from "./queries/search.ts";
import { save } from "./save.ts";

/** How old a subscription's status may be when it is shown. */
export const SUBSCRIPTION_FRESH_MS = 5 * MINUTE_MS;
/** How long an answer waits for the provider. */
export const PURCHASE_WAIT_MS = 2 * SECOND_MS;

function needsRead({ purchase, purchaseCheckedAt, erasedAt }: Payment, now: number): boolean {
  if (erasedAt !== null) return false;
  if (!purchase) return true;
  if (!purchase.subscription || hasEnded(purchase.subscription)) return false;
  return now - (purchaseCheckedAt ?? 0) >= SUBSCRIPTION_FRESH_MS;
}

async function readFrom(provider: Provider, payment: Payment): Promise<Purchase | null> {
  return (await provider.readPurchase?.(payment)) ?? null;
}

/**
 * The payment with its purchase, which is read and stored if need be. That stays null for an erased payment, and if the
 * provider has no such thing. Throws `ProviderProblem` if the provider gives no answer.
 */
export async function ensurePurchase(services: Services, connection: Connection, payment: Payment): Promise<Payment> {
  const readAt = services.now();
  if (connection.archivedAt !== null || !needsRead(payment, readAt)) return payment;
  const purchase = await withProvider(services, connection, (provider) => readFrom(provider, payment));
  if (!purchase) return payment;
  const [saved] = await save(services, { connection }, findPayments({ ids: [payment.id] }), (stored) =>
    stored.map((record) => {
      const previous = record.payment;
      // An erasure or a later read may have come while the provider was being asked.
      const isOvertaken = previous.erasedAt !== null || (previous.purchaseCheckedAt ?? 0) > readAt;
      return { ...record, previous, payment: isOvertaken ? previous : { ...previous, purchase } };
    }),
  );
  if (saved?.payment.purchase?.subscription) await services.ledger.run(markPurchaseChecked({ id: payment.id, readAt }));
  return saved?.payment ?? payment;
}

/** For showing. If the provider is slow or fails, this gives what is stored, and a slow read still ends up stored. */
export function withPurchase(services: Services, connection: Connection, payment: Payment): Promise<Payment> {
  if (!needsRead(payment, services.now())) return Promise.resolve(payment);
  const reading = ensurePurchase(services, connection, payment).catch((error: unknown) => {
    logFailure(services, "purchase.unread", error, { paymentId: payment.id });
    return payment;
  });
  services.defer(reading);
  return Promise.race([reading, services.timer(PURCHASE_WAIT_MS).then(() => payment)]);
}
