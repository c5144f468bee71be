import type { PaymentRecord, RefundOrder } from "./records.ts";
import { Refusal } from "./replies.ts";

// What each way of paying allows. Stripe publishes no code for these refusals, so they carry only a message.

const NEVER_REFUNDED = ["oxxo", "interac_present"];
const REFUNDED_FOR_180_DAYS = ["customer_balance", "ideal", "bancontact"];
const REFUNDED_BY_INSTRUCTIONS = ["customer_balance", "konbini", "promptpay"];
const WINDOW_SECONDS = 180 * 86_400;

export const methodOf = (payment: PaymentRecord): string => payment.method ?? "card";
export const needsInstructions = (payment: PaymentRecord): boolean =>
  REFUNDED_BY_INSTRUCTIONS.includes(methodOf(payment));

export function checkMethod(payment: PaymentRecord, order: RefundOrder, nowSeconds: number): void {
  const method = methodOf(payment);
  if (NEVER_REFUNDED.includes(method)) {
    throw new Refusal(400, { message: `Payments made with ${method} cannot be refunded through the API.` });
  }
  if (REFUNDED_FOR_180_DAYS.includes(method) && nowSeconds - payment.created > WINDOW_SECONDS) {
    throw new Refusal(400, { message: `Payments made with ${method} can be refunded for only 180 days.` });
  }
  if (needsInstructions(payment) && !order.instructionsEmail && !payment.customer?.email) {
    const message = "Provide instructions_email, or set an email address on the customer.";
    throw new Refusal(400, { param: "instructions_email", message });
  }
  if (order.instructionsEmail && !needsInstructions(payment)) {
    throw new Refusal(400, { param: "instructions_email", message: `A ${method} refund takes no instructions_email.` });
  }
}
