/** Stripe Connect: what an owner chooses for destination charges, and how that is worded and sent. */
import type Stripe from "stripe";
import type { TransferTerms } from "../../core/policy/policy.ts";
import type { Marketplace } from "../provider.ts";

/** Connections, refunds and receipts hold these, and a vote's digest covers them, so the names and their order stay. */
interface ConnectTerms {
  reverseTransfer: boolean;
  refundApplicationFee: boolean;
}

export function connectParameters(stored: TransferTerms | null): Stripe.RefundCreateParams {
  const terms = stored as ConnectTerms | null;
  return { reverse_transfer: terms?.reverseTransfer, refund_application_fee: terms?.refundApplicationFee };
}

export const stripeConnect: Marketplace = {
  accountField: { label: "Connected account (optional)", hint: "For a platform's direct charges." },
  choiceLabel: "For destination charges",
  choices: [
    { name: "undecided", label: "Not chosen: refuse them", terms: null },
    {
      name: "reverse_both",
      label: "Reverse the transfer and refund our fee",
      terms: { reverseTransfer: true, refundApplicationFee: true },
    },
    {
      name: "reverse_transfer",
      label: "Reverse the transfer and keep our fee",
      terms: { reverseTransfer: true, refundApplicationFee: false },
    },
    {
      name: "reverse_nothing",
      label: "Reverse nothing: the platform pays",
      terms: { reverseTransfer: false, refundApplicationFee: false },
    },
  ] satisfies { name: string; label: string; terms: ConnectTerms | null }[],

  termsFor({ isDestinationCharge, hasApplicationFee }, chosen: ConnectTerms): ConnectTerms | null {
    if (!isDestinationCharge) return null;
    return { ...chosen, refundApplicationFee: chosen.refundApplicationFee && hasApplicationFee };
  },

  describe({ reverseTransfer, refundApplicationFee }: ConnectTerms) {
    const transfer = reverseTransfer
      ? "The transfer is reversed"
      : "The transfer is not reversed, so the platform pays";
    return `${transfer}. The application fee is ${refundApplicationFee ? "refunded" : "kept"}.`;
  },
};
