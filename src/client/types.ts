/** What the client takes. What it returns is in results.ts. */
import type { Refund } from "../platform/operations/wire.ts";

export type RefundStatus = Refund["status"];

export interface RefundgateOptions {
  /** The gateway's address. It must be https, unless it is on this machine. */
  url: string;
  apiKey: string;
  /** The limit for each try, on top of any `wait`. Default: 30000. */
  timeoutMs?: number;
  /** Tries after the first. Default: 2. */
  maxRetries?: number;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface ListWindow {
  /** A date in the workspace's time zone, or an ISO 8601 time. */
  from?: string;
  /** In the same forms. A date includes that whole day. */
  to?: string;
  cursor?: string;
  /** The size of a page, 1 to 100. */
  limit?: number;
}

export interface PaymentFilter extends ListWindow {
  /** A payment id, an order id, an e-mail address or a name. */
  query?: string;
  amountMinor?: number;
  last4?: string;
  currency?: string;
}

export interface RefundFilter extends ListWindow {
  requestKey?: string;
  paymentId?: string;
  status?: RefundStatus;
  /** A refund id, a requestKey, or anything that finds its payment. */
  query?: string;
}

export interface RefundTerms {
  paymentId: string;
  /** Names this one refund for ever. Build it from facts that stay the same when your code runs again. */
  requestKey: string;
  /** If given, it must be the payment's. */
  currency?: string;
  reason?:
    | "requested_by_customer"
    | "duplicate"
    | "damaged"
    | "wrong_item"
    | "not_received"
    | "order_canceled"
    | "returned";
  /** Also cancels the payment's subscription. A person must approve it, and `followUps` says what became of it. */
  cancelSubscription?: "now" | "at_period_end";
  /** Why, for the reviewer. At most 500 characters. */
  note?: string;
  /** The ticket's id or address. At most 200 characters. */
  reference?: string;
}

export type RefundInput = RefundTerms & ({ amountMinor: number; full?: never } | { full: true; amountMinor?: never });

export interface PaymentInput {
  providerPaymentId: string;
  /** Needed only if several connections could hold the payment. */
  connectionId?: string;
  orderId?: string;
}

/** Addresses that you have verified, or provider customer ids. */
export type Customer = string | readonly string[];

export interface CustomerTokenInput {
  customer: Customer;
  /** Default: an hour. At most a day. */
  ttlSeconds?: number;
}

export interface ErasureInput {
  customer: Customer;
}

export interface GetRefundOptions {
  /** Seconds to wait for a change, at most 25. */
  wait?: number;
}

export interface NoteInput {
  /** For the reviewer. At most 500 characters. */
  note: string;
}

export interface WaitOptions {
  /** Called once for each question that a reviewer asks. The wait then goes on, unless this throws. */
  onQuestion?: (question: string) => unknown;
  signal?: AbortSignal;
  /** The limit for the whole wait. Default: none. */
  timeoutMs?: number;
  /** More statuses that end the wait. A settled refund always ends it. */
  until?: readonly RefundStatus[];
}
