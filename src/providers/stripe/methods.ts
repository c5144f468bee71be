/** What a charge's way of paying means for a refund. */
import type Stripe from "stripe";
import { DAY_MS, SECOND_MS } from "../../core/calendar.ts";
import type { Obstacle } from "../../core/obstacles.ts";

const NEVER_REFUNDED = new Map<string, Obstacle>([
  ["oxxo", "cash_voucher"],
  ["interac_present", "in_person_only"],
]);
const REFUNDED_WITHIN_WINDOW = new Set(["customer_balance", "ideal", "bancontact"]);
const WINDOW_MS = 180 * DAY_MS;
/** Stripe has no way back to the payer, so it writes to ask for their bank details. */
const REFUNDED_BY_INSTRUCTIONS = new Set(["customer_balance", "konbini", "promptpay"]);

const methodOf = (charge: Stripe.Charge): string => charge.payment_method_details?.type ?? "";

export const emailOf = (charge: Stripe.Charge): string | null =>
  charge.receipt_email || charge.billing_details?.email || null;

export function instructionsEmailOf(charge: Stripe.Charge): string | undefined {
  return REFUNDED_BY_INSTRUCTIONS.has(methodOf(charge)) ? (emailOf(charge) ?? undefined) : undefined;
}

export function methodObstacle(charge: Stripe.Charge, now: number): Obstacle | null {
  // Stripe would accept this refund, and pay it to the platform.
  if (charge.source_transfer) return "marketplace_share";
  const method = methodOf(charge);
  if (REFUNDED_WITHIN_WINDOW.has(method) && now - charge.created * SECOND_MS > WINDOW_MS) return "too_old";
  // A saved Customer may have an address, which Stripe would use and our key cannot read.
  if (REFUNDED_BY_INSTRUCTIONS.has(method) && !emailOf(charge) && !charge.customer) return "no_email";
  return NEVER_REFUNDED.get(method) ?? null;
}
