/** What a charge's way of paying means for a refund. */
import type Stripe from "stripe";
import type { MethodTerms } from "../../core/payment/method-terms.ts";
import type { NonRefundableReason } from "../../core/payment/non-refundable.ts";

const NEVER_REFUNDED = new Map<string, NonRefundableReason>([
  ["boleto", "cash_voucher"],
  ["oxxo", "cash_voucher"],
  ["interac_present", "in_person_only"],
]);
/** From each method's page in Stripe's documentation. Cards and Link have no published window. */
const TERMS: [MethodTerms, string[]][] = [
  [
    { windowDays: 90 },
    ["alipay", "amazon_pay", "au_becs_debit", "cashapp", "grabpay", "nz_bank_account", "paynow", "pix"],
  ],
  [{ windowDays: 120 }, ["affirm", "afterpay_clearpay"]],
  [{ windowDays: 180, isFullOnly: true }, ["us_bank_account"]],
  [{ windowDays: 180 }, ["acss_debit", "bacs_debit", "customer_balance", "eps", "giropay", "ideal", "klarna", "p24"]],
  [{ windowDays: 180 }, ["paypal", "revolut_pay", "satispay", "sepa_debit", "sofort", "twint", "wechat_pay"]],
  [{ windowDays: 365 }, ["multibanco", "paypay"]],
  [{ windowDays: 730 }, ["bancontact", "blik"]],
];
/** Stripe has no way back to the payer, so it writes to ask for their bank details. */
const REFUNDED_BY_INSTRUCTIONS = new Set(["customer_balance", "konbini", "promptpay"]);

const methodOf = (charge: Stripe.Charge): string => charge.payment_method_details?.type ?? "";

export const emailOf = (charge: Stripe.Charge): string | null =>
  charge.receipt_email || charge.billing_details?.email || null;

export function instructionsEmailOf(charge: Stripe.Charge): string | undefined {
  return REFUNDED_BY_INSTRUCTIONS.has(methodOf(charge)) ? (emailOf(charge) ?? undefined) : undefined;
}

export function methodTermsOf(charge: Stripe.Charge): MethodTerms | undefined {
  return TERMS.find(([, methods]) => methods.includes(methodOf(charge)))?.[0];
}

/** The warnings come from card issuers, and Link may stand for a card. */
export const mayHaveFraudWarning = (charge: Stripe.Charge): boolean =>
  ["card", "card_present", "link", ""].includes(methodOf(charge));

export function whyMethodIsNotRefundable(charge: Stripe.Charge): NonRefundableReason | null {
  // Stripe would accept this refund, and pay it to the platform.
  if (charge.source_transfer) return "marketplace_share";
  const method = methodOf(charge);
  // A saved Customer may have an address, which Stripe would use and our key cannot read.
  if (REFUNDED_BY_INSTRUCTIONS.has(method) && !emailOf(charge) && !charge.customer) return "no_email";
  return NEVER_REFUNDED.get(method) ?? null;
}
