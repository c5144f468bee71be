/** Why a payment cannot be refunded at all. Each sentence is fit to repeat to a customer. */

export const NON_REFUNDABLE_WORDS = {
  payment_failed: "The payment failed, so there is nothing to refund.",
  not_completed: "The payment has not completed yet.",
  never_paid: "The payment was never completed, so there is nothing to refund.",
  not_captured: "The payment is authorized but not captured. The merchant can cancel it, but not refund it.",
  hold_released: "The hold was canceled or has expired, so nothing was charged and there is nothing to refund.",
  payment_canceled: "The payment was canceled before it completed, so there is nothing to refund.",
  canceled: "The provider shows the payment as canceled or refunded.",
  disputed: "The payment is disputed, and the provider allows no refund of it.",
  instalments: "The provider does not refund payments made in instalments.",
  // Only in the history of refunds that failed for it. A window that has passed is now a concern.
  too_old: "The provider refunds such a payment for only 180 days.",
  marketplace_share:
    "This is the seller's share of a marketplace sale, so a refund of it would not reach the buyer. The marketplace must refund the original payment.",
  cash_voucher:
    "The provider cannot refund a payment made with a cash voucher. The merchant must repay it another way.",
  in_person_only: "This payment can be refunded only in person, with the card at the merchant's reader.",
  no_email:
    "To refund this payment the provider must ask for bank details by e-mail, and the payment has no address. The merchant must arrange the refund.",
  unexplained: "The provider allows no refund of this payment.",
} as const;

export type NonRefundableReason = keyof typeof NON_REFUNDABLE_WORDS;

export const ARCHIVED_WORDS = "This payment's account is no longer in use here, so it takes no new refunds.";
