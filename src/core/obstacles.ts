/** Why a payment cannot be refunded at all. Each sentence is fit to repeat to a customer. */

export const OBSTACLE_WORDS = {
  payment_failed: "The payment failed, so there is nothing to refund.",
  not_completed: "The payment has not completed yet.",
  never_paid: "The payment was never completed, so there is nothing to refund.",
  not_captured: "The payment is authorized but not captured. The merchant can cancel it, but not refund it.",
  canceled: "The provider shows the payment as canceled or refunded.",
  disputed: "The payment is disputed, and the provider allows no refund of it.",
  instalments: "The provider does not refund payments made in instalments.",
  too_old: "The provider refunds such a payment for only 180 days.",
  unexplained: "The provider allows no refund of this payment.",
} as const;

export type Obstacle = keyof typeof OBSTACLE_WORDS;
