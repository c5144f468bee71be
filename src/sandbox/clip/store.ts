import { badRequest, Refusal } from "./replies.ts";
import { type ClipSwitches, DEFAULT_SWITCHES } from "./switches.ts";

export const DAY_MS = 86_400_000;

export const CLIP_FAULTS = [
  "reply_lost",
  "request_lost",
  "error_500_after_commit",
  "error_500_before_commit",
  "rate_limited",
  "pending",
  "fails_later",
  "declined",
  "in_progress",
  "balance_too_low",
] as const;
export type ClipFault = (typeof CLIP_FAULTS)[number];

export interface NewPayment {
  /** Without the tip. */
  amountMinor: number;
  kind?: "checkout" | "terminal";
  created?: number;
  reference?: string;
  tipMinor?: number;
  installments?: number;
  status?: "approved" | "authorized" | "pending" | "rejected" | "cancelled";
  currency?: string;
  customer?: { first_name?: string; last_name?: string; email?: string };
}

export interface Refund {
  id: string;
  transactionId: string;
  receiptNo: string;
  amountMinor: number;
  reason: string;
  reference: { type: string; id: string };
  created: number;
  pendingUntil?: number;
  declinedAt?: number;
}

export interface Payment extends Required<Omit<NewPayment, "reference" | "customer">> {
  id: string;
  receiptNo: string;
  /** The account and mode that own it. */
  scope: string;
  reference?: string;
  customer?: NewPayment["customer"];
  disputed: boolean;
  refunds: Refund[];
  faults: ClipFault[];
}

/** A payment's whole state; the latest entry wins. */
export type JournalEntry = Payment;

export interface StoreOptions {
  now?: () => number;
  random?: () => number;
  journal?: (entry: JournalEntry) => void;
  restore?: Iterable<JournalEntry>;
}

export const isDeclined = (refund: Refund, at: number): boolean => (refund.declinedAt ?? Infinity) <= at;

export function refundedMinor(payment: Payment, at: number): number {
  const standing = payment.refunds.filter((refund) => refund.created <= at && !isDeclined(refund, at));
  return standing.reduce((sum, refund) => sum + refund.amountMinor, 0);
}

export function checkAmount(amountMinor: unknown): number {
  if (typeof amountMinor === "number" && Number.isSafeInteger(amountMinor) && amountMinor > 0) return amountMinor;
  throw badRequest("The amount must be a whole number of centavos above zero.");
}

export class Store {
  switches: ClipSwitches = { ...DEFAULT_SWITCHES };
  readonly now: () => number;
  readonly random: () => number;
  readonly #journal: StoreOptions["journal"];
  readonly #payments = new Map<string, Payment>();
  readonly #byReceipt = new Map<string, Payment>();
  readonly #byRefund = new Map<string, Payment>();
  /** Part of every id, so that ids differ even when `random` repeats itself. */
  #changes = 0;

  constructor({ now = Date.now, random = Math.random, journal, restore = [] }: StoreOptions) {
    this.now = now;
    this.random = random;
    this.#journal = journal;
    for (const entry of restore) this.#index(structuredClone(entry));
  }

  save(payment: Payment): void {
    this.#index(payment);
    this.#journal?.(structuredClone(payment));
  }

  pay(scope: string, input: NewPayment): Payment {
    const payment: Payment = {
      id: this.newUuid(),
      receiptNo: this.newReceiptNo(),
      scope,
      amountMinor: checkAmount(input.amountMinor),
      kind: input.kind ?? "checkout",
      created: input.created ?? this.now(),
      tipMinor: input.tipMinor ?? 0,
      installments: input.installments ?? 1,
      status: input.status ?? "approved",
      currency: (input.currency ?? "MXN").toUpperCase(),
      reference: input.reference,
      customer: input.customer,
      disputed: false,
      refunds: [],
      faults: [],
    };
    this.save(payment);
    return payment;
  }

  /** By UUID or receipt number, in any account. */
  payment(id: string): Payment {
    const payment = this.#payments.get(id) ?? this.#byReceipt.get(id);
    if (!payment) throw new Refusal(this.switches.notFoundCode);
    return payment;
  }

  find(scope: string, by: "uuid" | "receipt" | "refund", id: string): Payment | undefined {
    const index = { uuid: this.#payments, receipt: this.#byReceipt, refund: this.#byRefund }[by];
    const payment = index.get(id);
    return payment?.scope === scope ? payment : undefined;
  }

  paymentsOf(scope: string): Payment[] {
    return [...this.#payments.values()].filter((payment) => payment.scope === scope);
  }

  refundableMinor(payment: Payment): number {
    return payment.amountMinor + (this.switches.tipsRefundable ? payment.tipMinor : 0);
  }

  newUuid(series: "8" | "9" = "8"): string {
    const serial = this.#changes.toString(16).padStart(12, "0");
    return `${this.#digits(8, 16)}-${this.#digits(4, 16)}-4${this.#digits(3, 16)}-${series}${this.#digits(3, 16)}-${serial}`;
  }

  newReceiptNo(): string {
    return `P${this.#digits(2, 36).toUpperCase()}x${this.#changes.toString(36).padStart(4, "0")}`;
  }

  #digits(count: number, radix: number): string {
    const value = Math.floor(this.random() * radix ** count);
    return value.toString(radix).padStart(count, "0");
  }

  #index(payment: Payment): void {
    this.#changes++;
    this.#payments.set(payment.id, payment);
    this.#byReceipt.set(payment.receiptNo, payment);
    for (const refund of payment.refunds) this.#byRefund.set(refund.id, payment);
  }
}
