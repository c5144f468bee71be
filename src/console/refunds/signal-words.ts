import { currencyProblem, formatMoney } from "../../core/money/money.ts";
import type { Signal } from "../../core/payment/signals.ts";

type Unread = Extract<Signal, { code: "unread" }>;

const SOURCES: Record<Unread["source"], string> = {
  credit_notes: "The credit notes of this payment's invoice",
  customer_credit: "The customer's credit balance",
  transfers: "The transfers that go with this payment",
  fraud_warnings: "This payment's fraud warnings",
  fraud_review: "This payment's fraud review",
  all: "This payment's credit notes, transfers and fraud warnings",
};

const REASONS: Record<Unread["because"], string> = {
  no_permission: "could not be read, because the key lacks the permission",
  too_many: "are too many to read in full",
  failed: "could not be read, because the provider gave no usable answer",
};

/** Credit and transfers can be in a currency whose unit is not known here. */
function sumWords({ amountMinor, currency }: { amountMinor: number; currency: string }): string {
  return currencyProblem(currency) ? `a sum in ${currency.toUpperCase()}` : formatMoney(amountMinor, currency);
}

/** For staff only: an agent must not tell a customer that they are suspected. */
export function signalWords(signal: Signal): string {
  switch (signal.code) {
    case "credit_note":
      return `A credit note already gave back ${sumWords(signal)} of this payment's invoice, as credit or by other means. A refund may pay it twice.`;
    case "customer_credit":
      return `The customer holds ${sumWords(signal)} of credit with you. If it was given for this payment, a refund pays it twice.`;
    case "separate_transfer":
      return `A seller was paid ${sumWords(signal)} by a separate transfer, which a refund does not take back. Reverse it in the provider's dashboard, or you bear the cost.`;
    case "fraud_warning":
      return "The card's issuer sent an early fraud warning. A partial refund does not prevent a dispute of the whole payment.";
    case "fraud_review":
      return "The payment is in an open fraud review. A partial refund does not prevent a dispute of the whole payment.";
    case "unread":
      return `${SOURCES[signal.source]} ${REASONS[signal.because]}. Check the provider's dashboard first.`;
  }
}
