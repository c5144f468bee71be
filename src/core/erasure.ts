/** What erasure takes from each record. `ledger/erasure.ts` does the same in SQL. */
import { digestOf } from "./ids.ts";
import type { Payment } from "./payment.ts";

/** Stands where text is required. */
export const ERASED = "(erased)";

/** Without the workspace's salt, a guess at the address behind it cannot be tested. */
export function markOf(salt: string, tie: string): string {
  return digestOf(salt, "erased", tie);
}

export function erasedPayment(payment: Payment, at: number): Payment {
  const erasedAt = payment.erasedAt ?? at;
  return { ...payment, customerName: null, customerEmail: null, details: null, labels: null, erasedAt };
}

/** The fields of refunds, events and notices that hold someone's own words, at any depth, and what each becomes. */
const BLANKS = new Map<string, string | null | undefined>([
  ["requestKey", ERASED],
  ["reference", null],
  ["note", null],
  ["decisionNote", null],
  ["staffNote", null],
  ["instructionsEmail", undefined],
  ["message", undefined],
  ["said", ERASED],
  ["text", ERASED],
]);
/** A bank's reference is an id, and a rule's sentence is ours. */
const KEPT_WHOLE = ["atBank", "rule"];

export function withoutWords<Value>(value: Value): Value {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const fields = Object.entries(value).map(([name, field]) => {
    if (typeof field === "string" && BLANKS.has(name)) return [name, BLANKS.get(name)];
    return [name, KEPT_WHOLE.includes(name) ? field : withoutWords(field)];
  });
  return Object.fromEntries(fields);
}
