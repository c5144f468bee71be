/** Clip's rules for when money may go back. */

import { badRequest, Refusal } from "./replies.ts";
import {
  type ClipFault,
  checkAmount,
  DAY_MS,
  isDeclined,
  type Payment,
  type Refund,
  refundedMinor,
  type Store,
} from "./store.ts";

const WINDOW_MS = 180 * DAY_MS;
const LATER_MS = 5000;

export type Order = Pick<Refund, "amountMinor" | "reason" | "reference">;

const isSameDay = (payment: Payment, now: number) => now - payment.created < DAY_MS;

function balanceMinor(store: Store, scope: string): number {
  const now = store.now();
  let balance = 0;
  for (const payment of store.paymentsOf(scope)) {
    if (payment.status === "approved" && isSameDay(payment, now)) balance += payment.amountMinor + payment.tipMinor;
    for (const refund of payment.refunds) {
      if (now - refund.created < DAY_MS && !isDeclined(refund, now)) balance -= refund.amountMinor;
    }
  }
  return balance;
}

function checkRules(store: Store, payment: Payment, amountMinor: number): void {
  const { refundsEnabled, usdRefundable, partialRefunds, balance } = store.switches;
  const now = store.now();
  const refundable = store.refundableMinor(payment);
  if (!refundsEnabled) throw new Refusal("AI1805");
  if (payment.status !== "approved") throw new Refusal("AI1800");
  if (payment.disputed) throw new Refusal("AI1804");
  if (payment.installments > 1) throw new Refusal("AI1806");
  if (now - payment.created > WINDOW_MS) throw new Refusal("AI1803");
  if (payment.currency !== "MXN" && !usdRefundable) throw badRequest("Only payments in MXN can be refunded.");
  if (amountMinor > refundable) throw new Refusal("AI1801");
  if (amountMinor + refundedMinor(payment, Math.max(now, payment.refunds.at(-1)?.created ?? 0)) > refundable) {
    throw new Refusal("AI1802");
  }
  const wholeOnly = partialRefunds === "never" || (partialRefunds === "after_first_day" && isSameDay(payment, now));
  if (wholeOnly && amountMinor < refundable) throw badRequest("The amount must be the whole payment.");
  if (balance === "daily_sales" && amountMinor > balanceMinor(store, payment.scope)) throw new Refusal("AI1400");
}

function refundId(store: Store, payment: Payment): string {
  const { sameDayIdReuse } = store.switches;
  const reuses = sameDayIdReuse === "every" || (sameDayIdReuse === "first" && payment.refunds.length === 0);
  return reuses && isSameDay(payment, store.now()) ? payment.id : store.newUuid();
}

export function makeRefund(store: Store, payment: Payment, order: Order, fault?: ClipFault): Refund {
  checkRules(store, payment, checkAmount(order.amountMinor));
  const created = store.now();
  const refund: Refund = {
    ...order,
    id: refundId(store, payment),
    transactionId: store.newUuid("9"),
    receiptNo: store.newReceiptNo(),
    created,
  };
  if (fault === "pending") refund.pendingUntil = created + LATER_MS;
  if (fault === "fails_later" || store.switches.approvedLaterFails) refund.declinedAt = created + LATER_MS;
  if (fault === "declined") refund.declinedAt = created;
  payment.refunds.push(refund);
  store.save(payment);
  return refund;
}
