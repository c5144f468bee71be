/** What a stored payment becomes when more is read about it. */

import { paymentIdFor } from "../../core/ids.ts";
import { stateFrom } from "../../core/payment/balance.ts";
import { erasedPayment } from "../../core/payment/erasure.ts";
import { type Labels, lastReadAt, type Payment, type PaymentSnapshot } from "../../core/payment/payment.ts";
import { latestSignals } from "../../core/payment/signals.ts";
import { mergeLabels, orderIdOf } from "../../providers/labels.ts";
import { boundedList, boundedText } from "../../providers/text.ts";
import type { PaymentRecord } from "./queries/search.ts";
import type { Recording } from "./record.ts";

type Payer = Pick<Payment, "customerName" | "customerEmail" | "details">;

function payerFrom(snapshot: PaymentSnapshot, previous: Payment | null): Payer {
  const [known, found] = [previous?.details, snapshot.details];
  const customerName = boundedText(snapshot.customerName) ?? null;
  const customerEmail = boundedText(snapshot.customerEmail) ?? null;
  const details = found ? { ...found, method: found.method ?? known?.method } : (known ?? null);
  if (!snapshot.isCustomerUnread || !previous || !details) return { customerName, customerEmail, details };
  // What the saved customer once told us stays.
  return {
    customerName: previous.customerName ?? customerName,
    customerEmail: previous.customerEmail ?? customerEmail,
    details: {
      ...details,
      addresses: boundedList([...(known?.addresses ?? []), ...details.addresses]),
      otherNames: boundedList([...(known?.otherNames ?? []), ...details.otherNames]),
    },
  };
}

function merged(
  known: PaymentRecord | undefined,
  snapshot: PaymentSnapshot,
  { connection, readAt, orderId }: Recording,
): Payment {
  const previous = known?.payment ?? null;
  const recordedOrderId = orderId ?? (previous?.orderIdIsRecorded ? previous.orderId : null);
  // Read by a secondary id, a payment may come without facts that are already known, so those stay.
  if (
    previous &&
    snapshot.providerPaymentId === snapshot.chargeId &&
    previous.providerPaymentId !== previous.chargeId
  ) {
    const method = previous.details?.method ?? snapshot.details?.method;
    return {
      ...previous,
      orderId: recordedOrderId ?? previous.orderId,
      orderIdIsRecorded: recordedOrderId !== null,
      details: previous.details && { ...previous.details, method },
    };
  }
  const knownLabels = previous?.labels ?? null;
  const labels = snapshot.labels ? mergeLabels(knownLabels, snapshot.labels) : knownLabels;
  const names = {
    providerPaymentId: snapshot.providerPaymentId,
    orderId: recordedOrderId ?? boundedText(snapshot.orderId) ?? orderIdOf(labels),
    orderIdIsRecorded: recordedOrderId !== null,
    labels,
  };
  // A read that was overtaken may still be the only one that looked for labels or signals.
  if (previous && readAt < lastReadAt(previous))
    return { ...previous, ...names, signals: latestSignals(previous.signals, snapshot.signals, readAt) };
  return {
    id: paymentIdFor(connection.id, snapshot.chargeId),
    workspaceId: connection.workspaceId,
    connectionId: connection.id,
    chargeId: snapshot.chargeId,
    ...names,
    ...payerFrom(snapshot, previous),
    purchase: previous?.purchase ?? null,
    erasedAt: previous?.erasedAt ?? null,
    currency: snapshot.currency,
    paidAt: previous?.paidAt ?? snapshot.paidAt,
    isDestinationCharge: snapshot.isDestinationCharge ?? false,
    hasApplicationFee: snapshot.hasApplicationFee ?? false,
    ...stateFrom(snapshot, readAt, previous, known?.refunds ?? []),
  };
}

export function withSnapshot(
  known: PaymentRecord | undefined,
  snapshot: PaymentSnapshot,
  recording: Recording,
): Payment {
  const payment = merged(known, snapshot, recording);
  if (payment.erasedAt === null) return payment;
  // Its order id may have come from labels that are gone.
  return erasedPayment({ ...payment, orderId: payment.orderId ?? known?.payment.orderId ?? null }, payment.erasedAt);
}

export function withLabels(payment: Payment, found: Labels): Payment {
  if (payment.erasedAt !== null) return payment;
  const labels = mergeLabels(payment.labels, found);
  const hasOwnOrderId =
    payment.orderIdIsRecorded || (payment.orderId !== null && payment.orderId !== orderIdOf(payment.labels));
  return { ...payment, labels, orderId: hasOwnOrderId ? payment.orderId : orderIdOf(labels) };
}
