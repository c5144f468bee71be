/** Stripe Connect: what an owner chooses for destination charges, and how that is worded. */
import type { Marketplace } from "../provider.ts";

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
  ],

  describe({ reverseTransfer, refundApplicationFee }) {
    const transfer = reverseTransfer
      ? "The transfer is reversed"
      : "The transfer is not reversed, so the platform pays";
    return `${transfer}. The application fee is ${refundApplicationFee ? "refunded" : "kept"}.`;
  },
};
