/** What a provider knows around a payment that makes a refund of it doubtful. It is read apart from the payment. */

export type SignalSource = "credit_notes" | "customer_credit" | "transfers" | "fraud_warnings" | "fraud_review";

interface Sum {
  amountMinor: number;
  currency: string;
}

export type Signal =
  /** A credit note gave this much back other than by a refund. */
  | ({ code: "credit_note" } & Sum)
  | ({ code: "customer_credit" } & Sum)
  /** Paid on to a seller, and not taken back by a refund. */
  | ({ code: "separate_transfer" } & Sum)
  | { code: "fraud_warning" }
  | { code: "fraud_review" }
  | { code: "unread"; source: SignalSource | "all"; because: "no_permission" | "too_many" | "failed" };

/** They have a time of their own, because most reads of a payment do not look for them. */
export interface Signals {
  readAt: number;
  found: Signal[];
}

export function keyOfSignal(signal: Signal): string {
  if (signal.code === "unread") return `unread:${signal.source}`;
  return "amountMinor" in signal ? `${signal.code}:${signal.amountMinor}${signal.currency}` : signal.code;
}

export function signalKeysOf(signals: Signals | null): string[] {
  return signals?.found.map(keyOfSignal) ?? [];
}

/** `found` is absent if the read did not look for signals. */
export function latestSignals(known: Signals | null, found: Signal[] | undefined, readAt: number): Signals | null {
  return found && readAt >= (known?.readAt ?? 0) ? { readAt, found } : known;
}

/** After a read that failed as a whole. What was known before stays. */
export function withFailedRead(known: Signals | null, readAt: number): Signals | null {
  const kept = known?.found.filter(({ code }) => code !== "unread") ?? [];
  return latestSignals(known, [...kept, { code: "unread", source: "all", because: "failed" }], readAt);
}
