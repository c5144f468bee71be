/** Reads what a payment bought when the payment is first opened, and keeps its subscription fresh. */

import type { Payment } from "../../core/payment/payment.ts";
import { hasEnded, type Purchase } from "../../core/payment/purchase.ts";
import type { Connection } from "../../core/policy/policy.ts";
import { MINUTE_MS, SECOND_MS } from "../../core/time/calendar.ts";
import { logFailure, type Services } from "../../platform/services.ts";
import { providerKind } from "../../providers/registry.ts";
import { withProvider } from "./connect.ts";
import { markPurchaseChecked } from "./queries/payments.ts";
import { findPayments } from "./queries/search.ts";
import { save } from "./save.ts";

/** How old a subscription's status may be when it is shown. */
export const SUBSCRIPTION_FRESH_MS = MINUTE_MS;
/** How long an answer waits for the provider. */
const PURCHASE_WAIT_MS = 2 * SECOND_MS;

function canBeRead({ provider, archivedAt }: Connection, { erasedAt }: Payment): boolean {
  return erasedAt === null && archivedAt === null && providerKind(provider).hasPurchases === true;
}

function mayChange({ subscription, isIncomplete = false }: Purchase): boolean {
  return isIncomplete || (subscription !== undefined && !hasEnded(subscription));
}

function needsRead(connection: Connection, payment: Payment, now: number): boolean {
  const { purchase, purchaseCheckedAt } = payment;
  if (!canBeRead(connection, payment)) return false;
  return !purchase || (mayChange(purchase) && now - (purchaseCheckedAt ?? 0) >= SUBSCRIPTION_FRESH_MS);
}

/** After `withPurchase`, this means that the provider was slow or gave no answer. */
export function isPurchaseUnread(connection: Connection, payment: Payment): boolean {
  return payment.purchase === null && canBeRead(connection, payment);
}

/**
 * The payment with its purchase, which is read and stored if need be. That stays null for an erased payment, and if the
 * provider has no such thing. Throws `ProviderProblem` if the provider gives no answer.
 */
export async function ensurePurchase(services: Services, connection: Connection, payment: Payment): Promise<Payment> {
  const readAt = services.now();
  if (!needsRead(connection, payment, readAt)) return payment;
  const purchase = await withProvider(services, connection, async (provider) => provider.readPurchase?.(payment));
  if (!purchase) return payment;
  const [saved] = await save(services, { connection }, findPayments({ ids: [payment.id] }), (stored) =>
    stored.map((record) => {
      const previous = record.payment;
      // An erasure or a later read may have come while the provider was being asked.
      const isOvertaken = previous.erasedAt !== null || (previous.purchaseCheckedAt ?? 0) > readAt;
      return { ...record, previous, payment: isOvertaken ? previous : { ...previous, purchase } };
    }),
  );
  if (!saved?.payment.purchase || !mayChange(saved.payment.purchase)) return saved?.payment ?? payment;
  await services.ledger.run(markPurchaseChecked({ id: payment.id, readAt }));
  return { ...saved.payment, purchaseCheckedAt: readAt };
}

/** For showing. If the provider is slow or fails, this gives what is stored, and a slow read still ends up stored. */
export function withPurchase(services: Services, connection: Connection, payment: Payment): Promise<Payment> {
  // A connection that needs a person would only fail again, at every look.
  if (connection.problem !== null || !needsRead(connection, payment, services.now())) return Promise.resolve(payment);
  const reading = ensurePurchase(services, connection, payment).catch((error: unknown) => {
    logFailure(services, "purchase.unread", error, { paymentId: payment.id });
    return payment;
  });
  services.defer(reading);
  return Promise.race([reading, services.timer(PURCHASE_WAIT_MS).then(() => payment)]);
}
