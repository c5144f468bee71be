/** Stored payments as callers see them. */

import { currencyProblem, formatMoney } from "../../core/money/money.ts";
import { outsideRecordsOf, refundableMinor } from "../../core/payment/balance.ts";
import { refundWarningOf } from "../../core/payment/method-terms.ts";
import { ARCHIVED_WORDS, NON_REFUNDABLE_WORDS } from "../../core/payment/non-refundable.ts";
import type { Payment } from "../../core/payment/payment.ts";
import { subscriptionFor } from "../../core/payment/purchase.ts";
import { descriptionOf, itemsOf } from "../../core/payment/purchase-words.ts";
import type { Share } from "../../core/refund/refund.ts";
import { isoTime } from "../../core/time/calendar.ts";
import { type Actor, connectionInScope, scopeOf } from "../../platform/operations/operation.ts";
import type * as Wire from "../../platform/operations/wire.ts";
import type { Services } from "../../platform/services.ts";
import { isPurchaseUnread } from "./purchase.ts";
import type { PaymentRecord } from "./queries/search.ts";

export function customerOf({ customerName, customerEmail, details }: Payment): Wire.Payment["customer"] {
  return { name: customerName ?? undefined, email: customerEmail ?? undefined, providerId: details?.customerId };
}

export function presentedOf({ details }: Payment): Wire.Payment["presented"] {
  const presented = details?.presented;
  // Without the currency's unit, its amount could only be guessed.
  if (!presented || currencyProblem(presented.currency)) return undefined;
  return { ...presented, amountDisplay: formatMoney(presented.amountMinor, presented.currency) };
}

export function outsideRefundViews({ payment, refunds }: { payment: Payment; refunds: Share[] }): Wire.OutsideRefund[] {
  return outsideRecordsOf(payment, refunds).map(({ id, amountMinor, state, createdAt }) => ({
    amountMinor,
    amountDisplay: formatMoney(amountMinor, payment.currency),
    status: state,
    createdAt: createdAt === undefined ? undefined : isoTime(createdAt),
    providerRefundId: id,
  }));
}

export function paymentView(services: Services, actor: Actor, record: PaymentRecord): Wire.Payment {
  const { payment, refunds } = record;
  const outsideRefunds = outsideRefundViews(record);
  const { provider, archivedAt } = connectionInScope(actor, payment.connectionId);
  const balance =
    archivedAt === null
      ? {
          refundableMinor: refundableMinor(payment, refunds, services.now()),
          notRefundableReason: payment.obstacle ? NON_REFUNDABLE_WORDS[payment.obstacle] : undefined,
        }
      : { refundableMinor: 0, notRefundableReason: ARCHIVED_WORDS };
  return {
    id: payment.id,
    providerPaymentId: payment.providerPaymentId,
    provider,
    mode: actor.workspace.mode,
    orderId: payment.orderId ?? undefined,
    description: descriptionOf(payment, actor.workspace.timeZone),
    customer: customerOf(payment),
    method: payment.details?.method,
    currency: payment.currency,
    amountMinor: payment.amountMinor,
    amountDisplay: formatMoney(payment.amountMinor, payment.currency),
    presented: presentedOf(payment),
    ...balance,
    refundWarning: balance.refundableMinor > 0 ? refundWarningOf(payment, null, services.now()) : undefined,
    outsideRefunds: outsideRefunds.length > 0 ? outsideRefunds : undefined,
    paidAt: isoTime(payment.paidAt),
  };
}

/** Only for a payment that is read singly. */
export function purchaseView(actor: Actor, payment: Payment): Wire.Purchase {
  const items = itemsOf(payment).map(({ period, ...item }) => ({
    ...item,
    period: period && { from: isoTime(period.from), to: isoTime(period.to) },
  }));
  const subscription = subscriptionFor(payment, scopeOf(actor).customer);
  const timeOf = (at: number | undefined): string | undefined => (at === undefined ? undefined : isoTime(at));
  return {
    items: items.length > 0 ? items : undefined,
    shippingMinor: payment.purchase?.shippingMinor,
    subscription: subscription
      ? { status: subscription.status, renewsAt: timeOf(subscription.renewsAt), endsAt: timeOf(subscription.endsAt) }
      : undefined,
    itemsNotRead: isPurchaseUnread(connectionInScope(actor, payment.connectionId), payment) || undefined,
  };
}
