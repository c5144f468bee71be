import type Stripe from "stripe";
import type { StripeFault } from "./faults.ts";
import type { Order } from "./lines.ts";
import type { Reply } from "./replies.ts";

// Records are never changed in place, so events and the journal can share them without copying.

/** Objects are separate per account and mode. */
export type Scope = { account: string; livemode: boolean };
export const scopeName = (scope: Scope): string => `${scope.account}/${scope.livemode ? "live" : "test"}`;

export type Metadata = Record<string, string>;
export type RefundStatus = "pending" | "requires_action" | "succeeded" | "failed" | "canceled";
export const moneyCameBack = (status: RefundStatus): boolean => status === "failed" || status === "canceled";

/**
 * How the part of a hold that is not captured shows. Before API version 2025-03-31 it is a Refund, counted in
 * `amount_refunded`. Whether a later version lists that Refund is not documented, so both are offered.
 */
export type ReleaseStyle = "none" | "listed" | "unlisted";

export type Card = { brand: string; last4: string; fingerprint: string };

type Stored = { id: string; scope: Scope; created: number };
export type CustomerRecord = Stored & {
  name?: string;
  email?: string;
  card?: string;
  deleted?: boolean;
  /** By currency. The first is the default currency. */
  credit?: Record<string, number>;
};
export type InvoiceItemRecord = Stored & { customerId: string; amount: number; currency: string; invoiceId?: string };
export type InvoiceRecord = Stored & {
  customerId: string;
  number?: string;
  paymentId?: string;
  subscriptionId?: string;
  autoAdvance?: boolean;
};
export type SubscriptionRecord = Stored & {
  customerId: string;
  status: Stripe.Subscription.Status;
  /** One for each item. */
  periodEnds: number[];
  cancelAt?: number;
  cancelsAtPeriodEnd?: boolean;
  canceledAt?: number;
  endedAt?: number;
  hasSchedule?: boolean;
  /** How many calls to cancel it have run. */
  cancellations?: number;
};
/** `by` is the subscription or the credit note. */
export type MoneyMovedRecord = Stored & {
  by: string;
  kind: "proration" | "final_invoice" | "refund" | "credit" | "out_of_band";
};
export type InvoicePaymentRecord = Stored & { invoiceId: string; paymentId: string };
export type SessionRecord = Stored & {
  mode: "payment" | "subscription";
  /** Absent if the buyer left without paying. */
  paymentId?: string;
  invoiceId?: string;
  clientReferenceId?: string;
  metadata: Metadata;
};

export type CreditNoteRecord = Stored & {
  invoiceId: string;
  amount: number;
  currency: string;
  credit: number;
  outOfBand: number;
  refund?: { id: string; amount: number };
  isEmailed?: boolean;
  metadata?: Metadata;
};
export type TransferRecord = Stored & {
  amount: number;
  reversed: number;
  currency: string;
  group?: string;
  sourceCharge?: string;
};

/** What stands around a payment, by the name of its list. */
export type BillingRecords = {
  customers: CustomerRecord;
  invoiceItems: InvoiceItemRecord;
  invoices: InvoiceRecord;
  invoicePayments: InvoicePaymentRecord;
  sessions: SessionRecord;
  creditNotes: CreditNoteRecord;
  prices: Stored & { amount: number; currency: string };
  subscriptions: SubscriptionRecord;
  moneyMoved: MoneyMovedRecord;
  transfers: TransferRecord;
  fraudWarnings: Stored & { paymentId: string };
  reviews: Stored & { paymentId: string; open: boolean };
};
export type BillingList = keyof BillingRecords;

/** A PaymentIntent and its one Charge. `created` is in seconds, as in every record. */
export type PaymentRecord = {
  id: string;
  chargeId: string;
  scope: Scope;
  created: number;
  amount: number;
  captured: number;
  currency: string;
  failed: boolean;
  manualCapture: boolean;
  paymentMethod: string;
  metadata: Metadata;
  name?: string;
  email?: string;
  destination?: string;
  applicationFee?: number;
  dispute?: { id: string; created: number; refundable: boolean };
  /** The type of `payment_method_details`, if it is not a card. */
  method?: string;
  /** As it was when the payment was made. */
  customer?: { id: string; email?: string };
  billing?: { name?: string; email?: string };
  description?: string;
  order?: Order;
  receiptNumber?: string;
  card?: Card;
  presented?: { amount: number; currency: string };
  sourceTransfer?: string;
  transferGroup?: string;
  methodDetails?: Record<string, string>;
  reviewId?: string;
  releaseStyle?: ReleaseStyle;
  /** When a hold was captured, if that was after `created`. */
  capturedAt?: number;
  /** Under multicapture: a part is captured, and the rest is still on hold. */
  awaitsFinalCapture?: boolean;
  canceled?: "requested" | "expired";
};

/** The part of a hold that was let go, if it counts as refunded. */
export function countedRelease({ amount, captured, canceled, releaseStyle = "none" }: PaymentRecord): number {
  return releaseStyle !== "none" && (captured > 0 || canceled) ? amount - captured : 0;
}

/** A refund that has been asked for. Without an amount it takes all that remains. */
export type RefundOrder = {
  paymentId: string;
  amount?: number;
  reason?: Stripe.Refund.Reason;
  metadata: Metadata;
  reverseTransfer?: boolean;
  instructionsEmail?: string;
  idempotencyKey?: string;
};

export type RefundRecord = {
  id: string;
  paymentId: string;
  created: number;
  amount: number;
  status: RefundStatus;
  metadata: Metadata;
  balanceTransaction: string;
  reason?: Stripe.Refund.Reason;
  transferReversal?: string;
  instructionsEmail?: string;
  /** When the customer was asked for bank details, if that was after `created`. */
  askedAt?: number;
  /** The released part of a hold, which moves no money. */
  isRelease?: boolean;
  /** What the bank has said so far. */
  atBank?: { reference?: string; isReversal?: boolean };
  failure?: { reason: string; balanceTransaction: string };
};

export const EVENT_TYPES = [
  "charge.succeeded",
  "charge.captured",
  "charge.updated",
  "charge.refunded",
  "charge.dispute.created",
  "refund.created",
  "refund.updated",
  "refund.failed",
] as const satisfies readonly Stripe.Event.Type[];

export type EventRecord = {
  id: string;
  type: (typeof EVENT_TYPES)[number];
  created: number;
  payment: PaymentRecord;
  amountRefunded: number;
  refund?: RefundRecord;
  idempotencyKey?: string;
};

export type LaterChange = { order: RefundOrder } | { refundId: string; from: RefundStatus; to: RefundStatus };
export type TimedChange = { id: string; dueAt: number; change: LaterChange };
export type SavedResult = { fingerprint: string; at: number; reply: Reply };

export type JournalEntry =
  | { kind: "payment"; payment: PaymentRecord }
  | { kind: "billing"; list: BillingList; record: BillingRecords[BillingList] }
  | { kind: "refund"; refund: RefundRecord }
  | { kind: "event"; event: EventRecord }
  | { kind: "result"; slot: string; result: SavedResult }
  | { kind: "faults"; paymentId: string; faults: StripeFault[] }
  | { kind: "approvals"; paymentId: string; orders: RefundOrder[] }
  | { kind: "timer"; timer: TimedChange }
  | { kind: "timer_done"; id: string };
