/** What is left of a customer after an erasure. */
import { digestOf } from "../ids.ts";
import { withoutPersonalFields } from "../personal-fields.ts";
import type { Payment } from "./payment.ts";

/** Without the workspace's salt, a guess at the address behind it cannot be tested. */
export function markOf(salt: string, customerKey: string): string {
  // The tab is part of every hash that is already stored.
  return digestOf(salt, "erased", `\t${customerKey}`);
}

export function erasedPayment(payment: Payment, at: number): Payment {
  return { ...withoutPersonalFields("payments", payment), erasedAt: payment.erasedAt ?? at };
}
