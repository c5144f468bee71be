import { type NewCustomer, savedCustomer } from "./billing.ts";
import type { Order } from "./lines.ts";
import { checkMethod, needsInstructions } from "./methods.ts";
import {
  type Card,
  countedRelease,
  type EventRecord,
  type LaterChange,
  type Metadata,
  moneyCameBack,
  type PaymentRecord,
  type RefundOrder,
  type RefundRecord,
  type RefundStatus,
  type ReleaseStyle,
  type Scope,
} from "./records.ts";
import { Refusal } from "./replies.ts";
import type { Store } from "./store.ts";

export type NewPayment = {
  amount: number;
  currency: string;
  /** The shipping name. */
  name?: string;
  /** The receipt's address. */
  email?: string;
  metadata?: Metadata;
  /** Milliseconds; may be in the past. */
  created?: number;
  /** The amount captured; 0 leaves the payment uncaptured. */
  captured?: number;
  failed?: boolean;
  destination?: string;
  applicationFee?: number;
  transferGroup?: string;
  paymentMethod?: string;
  /** A type of `payment_method_details`, such as `oxxo` or `us_bank_account`. `stripe_account` is a seller's share. */
  method?: string;
  /** What that type says of the payer, such as `payer_email` or `iban_last4`. */
  methodDetails?: Record<string, string>;
  /** A saved Customer, new or by its id. The charge shows neither its name nor its address. */
  customer?: NewCustomer | string;
  billing?: { name?: string; email?: string };
  description?: string;
  /** What it bought. The amounts need not add up to what was paid. */
  order?: Order;
  receiptNumber?: string;
  /** Payments that give one `name` share a card. Any other has its own. */
  card?: { name?: string; brand?: string; last4?: string };
  /** What the buyer saw, under Adaptive Pricing. */
  presented?: { amount: number; currency: string };
  releaseStyle?: ReleaseStyle;
};

/** The status a refund starts in, and the one it takes later. */
export type Course = readonly [first: RefundStatus, later?: RefundStatus];

const COURSE_BY_CARD: Record<string, Course> = {
  pm_card_pendingRefund: ["pending", "succeeded"],
  pm_card_refundFail: ["succeeded", "failed"],
};
const AMOUNT_STEP: Record<string, number> = { isk: 100, bhd: 10, jod: 10, kwd: 10, omr: 10, tnd: 10 };

const isOnHold = (payment: PaymentRecord): boolean => !payment.failed && !payment.canceled && payment.captured === 0;
const refusal = (code: string, message: string): Refusal => new Refusal(400, { code, message });

function cardOf(paymentId: string, { card = {}, paymentMethod }: NewPayment): Card {
  const { name = paymentId, brand = paymentMethod === "pm_card_mastercard" ? "mastercard" : "visa" } = card;
  const number = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 10_000, 0);
  return { brand, last4: card.last4 ?? String(number).padStart(4, "0"), fingerprint: `fp${name.replace("pi_", "")}` };
}

/** What may happen to payments and refunds, and the events that follow. */
export class Bank {
  laterMs = 5000;
  readonly store: Store;
  readonly #onEvent: (event: EventRecord) => void;

  constructor(store: Store, onEvent: (event: EventRecord) => void) {
    this.store = store;
    this.#onEvent = onEvent;
  }

  pay(scope: Scope, input: NewPayment): PaymentRecord {
    const captured = input.failed ? 0 : (input.captured ?? input.amount);
    if (!Number.isSafeInteger(input.amount) || input.amount < 1 || captured < 0 || captured > input.amount) {
      throw new Refusal(400, {
        param: "amount",
        message: "The amount must be a positive integer covering the capture.",
      });
    }
    const id = this.store.newId("pi");
    const customer = input.customer ? savedCustomer(this.store, scope, input.customer) : undefined;
    const getsOwnGroup = input.destination && this.store.unconfirmed.destinationChargesHaveGroup;
    const payment: PaymentRecord = {
      id,
      chargeId: this.store.newId(/^(card|interac)/.test(input.method ?? "card") ? "ch" : "py"),
      scope,
      created: Math.floor((input.created ?? this.store.now()) / 1000),
      amount: input.amount,
      captured,
      currency: input.currency.toLowerCase(),
      failed: input.failed ?? false,
      manualCapture: (input.captured ?? input.amount) < input.amount,
      paymentMethod: input.paymentMethod ?? "pm_card_visa",
      metadata: { ...input.metadata },
      name: input.name,
      email: input.email,
      destination: input.destination,
      applicationFee: input.applicationFee,
      transferGroup: input.transferGroup ?? (getsOwnGroup ? `group_${id}` : undefined),
      method: input.method,
      methodDetails: input.methodDetails,
      customer: customer && { id: customer.id, email: customer.email },
      billing: input.billing,
      description: input.description,
      order: input.order,
      receiptNumber: input.receiptNumber,
      card: (input.method ?? "card") === "card" ? cardOf(id, input) : undefined,
      presented: input.presented,
      sourceTransfer: input.method === "stripe_account" ? this.store.newId("tr") : undefined,
      releaseStyle: input.releaseStyle,
    };
    this.store.commit({ kind: "payment", payment });
    if (!payment.failed) this.#emit("charge.succeeded", payment, { created: payment.created });
    this.#listRelease(payment, payment.created);
    return payment;
  }

  capture(held: PaymentRecord, amount = held.amount - held.captured, releaseStyle = held.releaseStyle): PaymentRecord {
    const payment = { ...this.#captured(held, amount), releaseStyle, awaitsFinalCapture: undefined };
    this.store.commit({ kind: "payment", payment });
    this.#emit("charge.captured", payment);
    this.#listRelease(payment, this.store.seconds());
    return payment;
  }

  /** Multicapture: the rest stays on hold. */
  capturePart(held: PaymentRecord, amount: number): void {
    const payment = { ...this.#captured(held, amount), releaseStyle: undefined, awaitsFinalCapture: true };
    this.store.commit({ kind: "payment", payment });
    this.#emit("charge.updated", payment);
  }

  #captured(held: PaymentRecord, amount: number): PaymentRecord {
    if (!isOnHold(held) && !held.awaitsFinalCapture) {
      throw refusal("payment_intent_unexpected_state", "Only a payment in requires_capture can be captured.");
    }
    const captured = held.captured + amount;
    if (captured > held.amount) throw refusal("amount_too_large", "The amount to capture is more than is on hold.");
    return { ...held, captured, capturedAt: held.capturedAt ?? this.store.seconds() };
  }

  cancel(held: PaymentRecord, why: NonNullable<PaymentRecord["canceled"]>): PaymentRecord {
    if (!isOnHold(held)) throw refusal("payment_intent_unexpected_state", "Only a payment on hold can be canceled.");
    const payment = { ...held, canceled: why };
    this.store.commit({ kind: "payment", payment });
    this.#listRelease(payment, this.store.seconds());
    return payment;
  }

  dispute(undisputed: PaymentRecord, refundable: boolean): PaymentRecord {
    const dispute = { id: this.store.newId("du"), created: this.store.seconds(), refundable };
    const payment = { ...undisputed, dispute };
    this.store.commit({ kind: "payment", payment });
    this.#emit("charge.dispute.created", payment);
    return payment;
  }

  refund(order: RefundOrder, course?: Course): RefundRecord {
    const payment = this.store.payment(order.paymentId);
    const amount = this.#allowedAmount(payment, order.amount);
    checkMethod(payment, order, this.store);
    const usual: Course = needsInstructions(payment) ? ["requires_action"] : ["succeeded"];
    const [status, later] = course ?? COURSE_BY_CARD[payment.paymentMethod] ?? usual;
    const refund: RefundRecord = {
      id: this.store.newId("re"),
      paymentId: payment.id,
      created: this.store.seconds(),
      amount,
      status,
      metadata: order.metadata,
      reason: order.reason,
      instructionsEmail: order.instructionsEmail,
      balanceTransaction: this.store.newId("txn"),
      transferReversal: order.reverseTransfer && payment.destination ? this.store.newId("trr") : undefined,
      failure: this.#failure(status),
    };
    this.store.commit({ kind: "refund", refund });
    if (later) this.schedule({ refundId: refund.id, from: status, to: later });
    const { idempotencyKey } = order;
    this.#emit("refund.created", payment, { refund, idempotencyKey });
    if (status === "failed") this.#emit("refund.failed", payment, { refund, idempotencyKey });
    else this.#emit("charge.refunded", payment, { idempotencyKey });
    return refund;
  }

  /** For deferred refunds: nobody is waiting for an answer, so one that no longer fits is dropped. */
  refundIfAllowed(order: RefundOrder): void {
    try {
      this.refund(order);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }

  setStatus(refund: RefundRecord, status: RefundStatus, failureReason?: string): RefundRecord {
    const askedAt = status === "requires_action" ? this.store.seconds() : undefined;
    const changed = this.update({ ...refund, status, askedAt, failure: this.#failure(status, failureReason) });
    if (status === "failed") this.#emit("refund.failed", this.store.payment(refund.paymentId), { refund: changed });
    return changed;
  }

  update(refund: RefundRecord): RefundRecord {
    this.store.commit({ kind: "refund", refund });
    this.#emit("refund.updated", this.store.payment(refund.paymentId), { refund });
    return refund;
  }

  schedule(change: LaterChange): void {
    const timer = { id: this.store.newId("timer"), dueAt: this.store.now() + this.laterMs, change };
    this.store.commit({ kind: "timer", timer });
  }

  applyDueChanges(): void {
    const { store } = this;
    for (let timer = store.timers[0]; timer && timer.dueAt <= store.now(); timer = store.timers[0]) {
      store.commit({ kind: "timer_done", id: timer.id });
      const { change } = timer;
      if ("order" in change) this.refundIfAllowed(change.order);
      else if (store.refund(change.refundId).status === change.from) {
        this.setStatus(store.refund(change.refundId), change.to);
      }
    }
  }

  #listRelease(payment: PaymentRecord, created: number): void {
    const amount = countedRelease(payment);
    if (amount === 0 || payment.releaseStyle !== "listed") return;
    const refund: RefundRecord = {
      id: this.store.newId("re"),
      paymentId: payment.id,
      created,
      amount,
      status: "succeeded",
      metadata: {},
      reason: payment.canceled === "expired" ? "expired_uncaptured_charge" : undefined,
      balanceTransaction: this.store.newId("txn"),
      isRelease: true,
    };
    this.store.commit({ kind: "refund", refund });
    this.#emit("refund.created", payment, { refund, created });
  }

  #allowedAmount(payment: PaymentRecord, asked?: number): number {
    const charge = `Charge ${payment.chargeId}`;
    if (payment.failed) throw refusal("charge_not_refundable", `${charge} failed, so there is nothing to refund.`);
    if (payment.canceled) throw refusal("payment_intent_unexpected_state", `${charge} was canceled.`);
    if (payment.captured === 0) {
      throw refusal("payment_intent_unexpected_state", `${charge} is not captured. Cancel the payment instead.`);
    }
    if (payment.dispute && !payment.dispute.refundable) throw refusal("charge_disputed", `${charge} is disputed.`);
    const remaining = payment.captured - this.store.amountRefunded(payment);
    if (remaining <= 0) throw refusal("charge_already_refunded", `${charge} has already been refunded.`);
    if (asked === undefined) return remaining;
    const step = AMOUNT_STEP[payment.currency] ?? 1;
    if (asked < 1 || asked % step !== 0) {
      throw new Refusal(400, { param: "amount", message: `The amount must be a positive multiple of ${step}.` });
    }
    if (asked > remaining) {
      const message = `Refund amount (${asked}) is greater than unrefunded amount on charge (${remaining}).`;
      throw new Refusal(400, { param: "amount", message });
    }
    return asked;
  }

  #failure(status: RefundStatus, reason?: string): RefundRecord["failure"] {
    if (!moneyCameBack(status)) return undefined;
    const usualReason = status === "canceled" ? "merchant_request" : "expired_or_canceled_card";
    return { reason: reason ?? usualReason, balanceTransaction: this.store.newId("txn") };
  }

  #emit(type: EventRecord["type"], payment: PaymentRecord, details?: Partial<EventRecord>): void {
    const event: EventRecord = {
      id: this.store.newId("evt"),
      type,
      created: this.store.seconds(),
      payment,
      amountRefunded: this.store.amountRefunded(payment),
      ...details,
    };
    this.store.commit({ kind: "event", event });
    this.#onEvent(event);
  }
}
