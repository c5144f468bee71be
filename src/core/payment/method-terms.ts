/** What a payment method allows of a refund. Providers change these terms, so breaking one warns and never refuses. */
import { DAY_MS } from "../time/calendar.ts";

export interface MethodTerms {
  /** Counted from the payment. */
  windowDays: number;
  isFullOnly?: boolean;
}

export type BrokenTerm = { code: "window_passed"; windowDays: number } | { code: "full_only" };

interface Paid {
  methodTerms: MethodTerms | null;
  paidAt: number;
  amountMinor: number;
}

/** With a null amount, the terms that some refund of the payment would break. */
export function brokenTerms(payment: Paid, amountMinor: number | null, now: number): BrokenTerm[] {
  if (!payment.methodTerms) return [];
  const { windowDays, isFullOnly } = payment.methodTerms;
  const broken: BrokenTerm[] = [];
  if (now - payment.paidAt > windowDays * DAY_MS) broken.push({ code: "window_passed", windowDays });
  if (isFullOnly && amountMinor !== payment.amountMinor) broken.push({ code: "full_only" });
  return broken;
}

/** Fit to repeat to a customer. */
export function brokenTermWords(term: BrokenTerm): string {
  return term.code === "window_passed"
    ? `The provider refunds such a payment for ${term.windowDays} days. They have passed, so it will probably refuse.`
    : "The provider refunds such a payment only in full, so it will probably refuse a partial refund.";
}

export function refundWarningOf(payment: Paid, amountMinor: number | null, now: number): string | undefined {
  return brokenTerms(payment, amountMinor, now).map(brokenTermWords).join(" ") || undefined;
}
