import { customerObject } from "./billing-objects.ts";
import { amountDetails } from "./lines.ts";
import { captureTransaction, chargeObject, listObject, paymentIntentObject, refundObject } from "./objects.ts";
import type { PaymentRecord, RefundRecord } from "./records.ts";
import type { Store } from "./store.ts";
import { pageOf } from "./timeline.ts";

// Each view is an object as it stands now, with the `expand` paths that were asked for filled in.

/** The paths below `field`, or undefined when it is not expanded. */
export function below(paths: string[], field: string): string[] | undefined {
  const matches = paths.filter((path) => path === field || path.startsWith(`${field}.`));
  return matches.length > 0 ? matches.map((path) => path.slice(field.length + 1)) : undefined;
}

function expandedCustomer(store: Store, { customer }: PaymentRecord, paths: string[]): object | undefined {
  return customer && below(paths, "customer") && { customer: customerObject(store.billing("customers", customer.id)) };
}

export function chargeView(store: Store, payment: PaymentRecord, paths: string[]): object {
  const intent = below(paths, "payment_intent");
  return {
    ...chargeObject(payment, store.shownAmountRefunded(payment)),
    ...expandedCustomer(store, payment, paths),
    ...(below(paths, "balance_transaction") && { balance_transaction: captureTransaction(payment) }),
    ...(intent && { payment_intent: paymentIntentView(store, payment, intent) }),
    ...(below(paths, "refunds") && { refunds: latestRefunds(store, payment) }),
  };
}

export function paymentIntentView(store: Store, payment: PaymentRecord, paths: string[]): object {
  const charge = below(paths, "latest_charge");
  return {
    ...paymentIntentObject(payment),
    amount_details: amountDetails(store, payment.id, paths.includes("amount_details.line_items")),
    ...expandedCustomer(store, payment, paths),
    ...(charge && { latest_charge: chargeView(store, payment, charge) }),
  };
}

export function refundView(store: Store, refund: RefundRecord, paths: string[]): object {
  const payment = store.payment(refund.paymentId);
  const charge = below(paths, "charge");
  const intent = below(paths, "payment_intent");
  return {
    ...refundObject(refund, payment),
    ...(charge && { charge: chargeView(store, payment, charge) }),
    ...(intent && { payment_intent: paymentIntentView(store, payment, intent) }),
  };
}

function latestRefunds(store: Store, payment: PaymentRecord): object {
  const { ids, hasMore } = pageOf([store.refundTimeline(payment)], {
    from: 0,
    to: store.shownUntil("refundList"),
    limit: 10,
  });
  const refunds = ids.map((id) => refundObject(store.refund(id), payment));
  return listObject(`/v1/charges/${payment.chargeId}/refunds`, refunds, hasMore);
}
