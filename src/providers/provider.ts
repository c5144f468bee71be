/** All that the rest of Refundgate knows about a payment provider. */

import { type ConnectionProblem, connectionProblemWords, NEEDS_PERSON } from "../core/connection-problem.ts";
import type { Labels, Payment, PaymentSnapshot, ProviderRefund } from "../core/payment/payment.ts";
import type { Purchase } from "../core/payment/purchase.ts";
import type { Connection, Mode, ProviderTimings, TransferTerms } from "../core/policy/policy.ts";
import type { SendResult } from "../core/refund/machine/types.ts";
import type { Refund } from "../core/refund/refund.ts";
import type { FollowUpCalls } from "./follow-ups.ts";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** All that an adapter reaches outside itself. */
export interface Outside {
  settings: { optional(name: string): string | null };
  fetch: Fetch;
  now(): number;
}

/** A read that gave no answer. Its message is safe to show and to store. */
export class ProviderProblem extends Error {
  override readonly name = "ProviderProblem";
  readonly problem: ConnectionProblem;
  /** True if a person has to fix the connection, false if waiting may do. */
  readonly needsPerson: boolean;

  constructor(problem: ConnectionProblem) {
    super(connectionProblemWords(problem));
    this.problem = problem;
    this.needsPerson = NEEDS_PERSON[problem.code];
  }
}

/** The provider asks us to slow down. */
export class RateLimited extends ProviderProblem {}

export interface ListRange {
  from: number;
  to: number;
  cursor: string | null;
  /** At most this many in a page, if the provider's cursor allows the size to change. */
  limit?: number;
}

export interface Listed<Item> {
  items: Item[];
  /** The ids of items that are left out because they can never be read in full. */
  unreadable?: string[];
  cursor: string | null;
}

/** What a read adds to the charge. Each takes permissions or calls, so it is asked for only when it is needed. */
export interface Wanted {
  customer?: boolean;
  labels?: boolean;
  signals?: boolean;
}

export interface Labelled {
  providerPaymentId: string;
  labels: Labels;
}

/** One account. Reads throw `ProviderProblem`; `send` never throws. */
export interface Provider extends Partial<FollowUpCalls> {
  /** Checks that the secret works and, as far as the provider can say, that it belongs to the account. */
  verifyAccount(): Promise<void>;
  /** The account that the secret belongs to. Absent if the provider cannot say. */
  readAccountId?(): Promise<string>;
  readPayment(providerPaymentId: string, wanted?: Wanted): Promise<PaymentSnapshot | null>;
  /** Tries each of its kind's `permissions`, and names those that are refused. */
  findMissingPermissions?(): Promise<string[]>;
  listPayments(range: ListRange): Promise<Listed<PaymentSnapshot>>;
  /** Null if the secret may not read them. */
  readLabels?(providerPaymentId: string): Promise<Labels | null>;
  /** Covers the payments made in the range, and may name others. */
  listLabels?(range: ListRange): Promise<Listed<Labelled>>;
  /** What was bought. It builds on the purchase that is already stored. */
  readPurchase?(payment: Pick<Payment, "providerPaymentId" | "currency" | "purchase">): Promise<Purchase>;
  /** One HTTP attempt, under the refund's id as the idempotency key. */
  send(refund: Refund, payment: Pick<Payment, "chargeId" | "providerPaymentId">): Promise<SendResult>;
  lookUp(refund: Pick<Refund, "id" | "amountMinor">, providerRefundId: string): Promise<ProviderRefund | null>;
  /** What its webhooks said of older payments and of refunds. Absent if it keeps no such log. */
  listProviderEvents?(range: ListRange): Promise<Listed<ProviderEvent>>;
}

/** What a webhook says to go and read. It is never taken as a fact. */
export interface ProviderEvent {
  chargeId: string;
  refund?: Pick<ProviderRefund, "id" | "refundId" | "status" | "atBank">;
}

/** A read that a secret may or may not be allowed. */
export interface Permission {
  name: string;
  /** Without `to_send` nothing can be refunded. A secret is not saved without those or `to_save`. */
  need: "to_send" | "to_save" | "advised" | "optional";
  /** Continues "to". */
  purpose: string;
}

/** What makes one send take more reads than another. */
export interface SendCost {
  hasSavedCustomer: boolean;
  /** How many other payments are read first. */
  relatedReads: number;
}

/** A provider's quotas and timings. Rates are for one connection. */
export interface ProviderLimits {
  timings: ProviderTimings;
  /** How fast a backlog of such refunds may reach it. */
  refundsPerSecond(mode: Connection["mode"], cost: SendCost): number;
  /** Reads in 24 hours for a typed id that find no payment. */
  emptyLookupsPerDay: number;
  /** The least time that one page of a sync or an import takes. */
  shortestPageMs: number;
  /** Reading what is new in the account. */
  sync: {
    everyMs: number;
    /** Once working webhooks have been silent this long, it is also the time between syncs. */
    quietMs: number;
    /** Its lists may lag, so each sync begins this long before the last one ended. */
    overlapMs: number;
  };
  /** Comparing stored payments with its lists. Null if its webhooks tell of refunds made in its dashboard. */
  recheck: {
    everyMs: number;
    shortestPageMs: number;
    /** An older payment can no longer be refunded. */
    oldestMs: number;
    /** How long before it was paid a payment may be listed. */
    marginMs: number;
  } | null;
}

/** The settings of a connection whose account takes payments for sellers, in the provider's own words. */
export interface Marketplace {
  /** Asks for the seller's account that the secret is to act for. */
  accountField: { label: string; hint: string };
  choiceLabel: string;
  /** Who may bear the refund of a payment that was passed on to a seller. With null terms it is refused. */
  choices: { name: string; label: string; terms: TransferTerms | null }[];
  /** What a refund of this payment is stored and sent with. Null if the payment was not passed on. */
  termsFor(payment: Payment, chosen: TransferTerms): TransferTerms | null;
  /** For a reviewer. */
  describe(terms: TransferTerms): string;
}

export interface ProviderKind {
  label: string;
  limits: ProviderLimits;
  /** Null if it takes every supported currency. */
  currencies: string[] | null;
  canVerifyAccount: boolean;
  /** Absent unless one account can take payments for others. */
  marketplace?: Marketplace;
  /** Payments carry metadata, in which an order id can be found. */
  hasMetadata: boolean;
  /** A read can bring `Signal`s. */
  hasSignals?: boolean;
  /** The names of the permissions that each follow-up needs, first the one that it writes with. Absent if it offers none. */
  followUpPermissions?: { cancellation: string[]; creditNotes: string[] };
  /** Its accounts have `readPurchase`. */
  hasPurchases?: boolean;
  /** What the secret must be and be allowed to do, for an owner to read. */
  secretAdvice: string[];
  permissions: Permission[];
  /** How a person finds out whether a refund was made. */
  checkSteps: string[];
  /** The page of its own dashboard that shows a payment and its refunds. */
  dashboardUrl?(connection: Connection, providerPaymentId: string): string;
  chargeIdIsReceiptNumber: boolean;
  isPaymentId(text: string): boolean;
  secretProblem(secret: string, mode: Mode): string | null;
  /** Every start of the Worker loads each kind, so an SDK or a set of schemas is loaded here, with `loadOnce`. */
  open(connection: Connection, secret: string, outside: Outside): Provider | Promise<Provider>;
  webhooks?: {
    eventTypes: string[];
    /** Whether it has the form of the provider's own, whoever signed it. */
    looksSigned(headers: Headers): boolean;
    /** Throws if the signature is wrong. Null if the event is not about this connection. */
    read(
      request: { body: string; headers: Headers },
      secret: string,
      connection: Connection,
      now: number,
    ): Promise<ProviderEvent | null>;
  };
}
