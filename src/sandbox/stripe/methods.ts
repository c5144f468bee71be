import type { PaymentRecord, RefundOrder } from "./records.ts";
import { Refusal } from "./replies.ts";
import type { Store } from "./store.ts";

// What each way of paying allows. Stripe publishes no code for these refusals, so they carry only a message.

const NEVER_REFUNDED = ["oxxo", "interac_present"];
const METHODS_BY_WINDOW_DAYS = {
  90: "alipay amazon_pay au_becs_debit cashapp grabpay nz_bank_account paynow pix",
  120: "affirm afterpay_clearpay",
  180: `acss_debit bacs_debit customer_balance eps giropay ideal klarna p24 paypal revolut_pay satispay sepa_debit
        sofort twint us_bank_account wechat_pay`,
  365: "multibanco paypay",
  730: "blik",
};
const REFUNDED_BY_INSTRUCTIONS = ["customer_balance", "konbini", "promptpay"];

export const methodOf = (payment: PaymentRecord): string => payment.method ?? "card";
export const needsInstructions = (payment: PaymentRecord): boolean =>
  REFUNDED_BY_INSTRUCTIONS.includes(methodOf(payment));

function windowDaysOf(method: string, { unconfirmed }: Store): number {
  if (method === "bancontact") return unconfirmed.bancontactDays;
  const row = Object.entries(METHODS_BY_WINDOW_DAYS).find(([, methods]) => methods.split(/\s+/).includes(method));
  return row ? Number(row[0]) : Infinity;
}

export function checkMethod(payment: PaymentRecord, order: RefundOrder, store: Store): void {
  const method = methodOf(payment);
  if (NEVER_REFUNDED.includes(method) || (method === "boleto" && !store.unconfirmed.refundsBoleto)) {
    throw new Refusal(400, { message: `Payments made with ${method} cannot be refunded through the API.` });
  }
  if (method === "us_bank_account" && (order.amount ?? payment.captured) < payment.captured) {
    throw new Refusal(400, { message: `Payments made with ${method} can be refunded only in full.` });
  }
  const days = windowDaysOf(method, store);
  if (store.seconds() - payment.created > days * 86_400) {
    throw new Refusal(400, { message: `Payments made with ${method} can be refunded for only ${days} days.` });
  }
  if (needsInstructions(payment) && !order.instructionsEmail && !payment.customer?.email) {
    const message = "Provide instructions_email, or set an email address on the customer.";
    throw new Refusal(400, { param: "instructions_email", message });
  }
  if (order.instructionsEmail && !needsInstructions(payment)) {
    throw new Refusal(400, { param: "instructions_email", message: `A ${method} refund takes no instructions_email.` });
  }
}
