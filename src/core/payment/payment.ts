/** A payment, and what a provider can say about one. */

import type { Sibling } from "../refund/refund.ts";
import type { MethodTerms } from "./method-terms.ts";
import type { NonRefundableReason } from "./non-refundable.ts";
import type { ItemsSummary, Purchase } from "./purchase.ts";
import type { Signal, Signals } from "./signals.ts";

export interface ProviderRefund {
  id: string;
  /** Our own id, if the provider's record carries it. */
  refundId: string | null;
  amountMinor: number;
  state: "succeeded" | "pending" | "failed";
  /** The provider's own word for the state. */
  status: string;
  /** Why it is pending, or why it failed. */
  reason: string | null;
  balanceTransaction: string | null;
  createdAt?: number;
  atBank?: AtBank;
}

/** A refund's way to the customer's bank, and how to find it on their statement. It can change days later. */
export interface AtBank {
  reference?: string;
  /** The charge drops off the statement, and no credit appears. */
  isReversal?: boolean;
  /** The provider has e-mailed the customer for bank details. Without an answer by `until`, the refund fails. */
  awaitsCustomer?: { until?: number };
}

/** Of each list in a payment's details and labels. What comes later is not kept. */
export const MAX_LIST_LENGTH = 12;

/** Who paid, how, and for what. */
export interface PaymentDetails {
  /** The provider's id of a saved customer. */
  customerId?: string;
  /** The saved customer's, the receipt's and the billing address. Only these say whose payment it is. */
  addresses: string[];
  /** Found in a name, in metadata or in the payment method. They only help a search. */
  otherAddresses: string[];
  otherNames: string[];
  /** These two only help a search as well. Many shops keep their order number as the transfer group. */
  transferGroup?: string;
  ibanLast4?: string;
  description?: string;
  method?: { type: string; brand?: string; last4?: string };
  /** The same for every payment with this card. */
  fingerprint?: string;
  receiptNumber?: string;
  /** What the buyer saw, if that was in another currency. */
  presented?: { amountMinor: number; currency: string };
}

/** What the payment's Checkout Session or invoice calls it. */
export interface Labels {
  /** The Session's. It outranks the invoice's number. */
  orderId?: string;
  invoiceNumber?: string;
  /** Their ids, numbers and references. */
  references: string[];
  summary?: ItemsSummary;
}

/** One fresh read of a payment at its provider. */
export interface PaymentSnapshot {
  /** The id that every other name of this payment leads to. */
  chargeId: string;
  /** The id that people know it by. */
  providerPaymentId: string;
  orderId: string | null;
  customerName: string | null;
  customerEmail: string | null;
  currency: string;
  capturedMinor: number;
  paidAt: number;
  /** Why it cannot be refunded at all. */
  obstacle: NonRefundableReason | null;
  disputed: boolean;
  /** It was passed on to a seller, less any fee. A provider without marketplaces leaves both out. */
  isDestinationCharge?: boolean;
  hasApplicationFee?: boolean;
  /** The provider's refunded total, ours included. Null if it does not say. */
  refundedMinor: number | null;
  /** Null if the provider cannot list them. */
  refunds: ProviderRefund[] | null;
  /** One of its refunds may only be the released part of a hold. It is counted as a refund all the same. */
  releaseUnclear?: boolean;
  /** A part of the answer is missing, which another read may bring. */
  isIncomplete?: boolean;
  /** Where the provider must ask for the customer's bank details, if this way of paying needs that. */
  instructionsEmail?: string;
  details?: PaymentDetails;
  /** It has a saved customer, whose name and address were not read. */
  isCustomerUnread?: boolean;
  /** Absent if they were not looked for. */
  labels?: Labels;
  /** Absent if they were not looked for. */
  signals?: Signal[];
  /** Absent if the method has none that are known. */
  methodTerms?: MethodTerms;
}

/** The first release kept no state or time, and no refund that had failed. */
export type ListedRefund = Pick<ProviderRefund, "id" | "refundId" | "amountMinor"> &
  Partial<Pick<ProviderRefund, "state" | "createdAt">>;

/** The part of a payment that each read replaces. */
export interface PaymentState {
  /** What was captured. */
  amountMinor: number;
  obstacle: NonRefundableReason | null;
  disputed: boolean;
  /** The provider's refunds, ours included. */
  listedRefunds: ListedRefund[];
  /** Refunded according to the provider's total, yet neither listed nor ours. */
  unlistedMinor: number;
  /** The provider's own total. */
  refundedMinor: number | null;
  outsideRefundsVisible: boolean;
  releaseUnclear: boolean;
  methodTerms: MethodTerms | null;
  /** Null until a refund is requested. */
  signals: Signals | null;
  /** When the read began. */
  readAt: number;
}

export interface Payment
  extends PaymentState,
    Pick<
      PaymentSnapshot,
      "chargeId" | "providerPaymentId" | "orderId" | "customerName" | "customerEmail" | "currency" | "paidAt"
    > {
  id: string;
  workspaceId: string;
  connectionId: string;
  isDestinationCharge: boolean;
  hasApplicationFee: boolean;
  /** The merchant's backend gave the order id, so the provider's does not replace it. */
  orderIdIsRecorded: boolean;
  /** Both are null until they have been read. */
  details: PaymentDetails | null;
  labels: Labels | null;
  /** Null until the payment has been opened. */
  purchase: Purchase | null;
  /** When its subscription was last read. It is not journaled, so a restore may forget it. */
  purchaseCheckedAt?: number | null;
  /** When its customer's details were erased. */
  erasedAt: number | null;
  /** When the last read that found nothing new began. It is not journaled, so a restore may forget it. */
  checkedAt?: number | null;
}

export function lastReadAt({ readAt, checkedAt }: Payment): number {
  return Math.max(readAt, checkedAt ?? 0);
}

/** Another payment of the same order, or of the same customer and amount within a day. */
export interface RelatedPayment
  extends Pick<
    Payment,
    | "id"
    | "connectionId"
    | "providerPaymentId"
    | "currency"
    | "paidAt"
    | "amountMinor"
    | "listedRefunds"
    | "unlistedMinor"
    | "outsideRefundsVisible"
  > {
  isSameOrder: boolean;
  /** Both payments name a customer in the same way, and share no e-mail address, customer id or card. */
  isOtherCustomer: boolean;
  refunds: Sibling[];
}

export function isNamedBy(payment: Payment, id: string): boolean {
  return [payment.id, payment.chargeId, payment.providerPaymentId, ...(payment.labels?.references ?? [])].includes(id);
}

export function hasRefundsAtProvider({ listedRefunds, unlistedMinor }: PaymentState): boolean {
  return listedRefunds.length > 0 || unlistedMinor > 0;
}

/** If two snapshots of a refund have the same fingerprint, nothing that matters has changed. */
export function fingerprintOf(status: string | null, atBank: AtBank | null | undefined): string {
  const wait = atBank?.awaitsCustomer ? [atBank.awaitsCustomer.until] : [];
  return [status, atBank?.reference, atBank?.isReversal || undefined, ...wait].join();
}
