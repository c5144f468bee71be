/** How loosely typed text meets stored payments: both are folded the same way, then matched exactly. */
import type { Payment } from "./payment.ts";

/** Pairs of words grow with the square of a name's length, so only this many words count. */
const MAX_NAME_WORDS = 10;

/** Letters that people type without their stroke, though Unicode does not decompose them. */
const PLAIN_LETTERS: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", đ: "d", ð: "d", ł: "l", ı: "i" };

/** Without case, accents, invisible characters or stray spaces. */
function fold(text: string): string {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]|\p{Cf}/gu, "")
    .replace(/[ßæœøđðłı]/g, (letter) => PLAIN_LETTERS[letter] ?? letter)
    .replace(/\s+/g, " ")
    .trim();
}

/** "O'Brien-Díaz" is "obrien" and "diaz". */
function nameWords(text: string): string[] {
  const words =
    fold(text)
      .replace(/['’`´]/g, "")
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return [...new Set(words)].slice(0, MAX_NAME_WORDS);
}

function pairTerm(first: string, second: string): string {
  return [first, second].sort().join(" ");
}

/** "#55432" and "55432" are one order. */
function wholeTerm(text: string): string {
  return fold(text).replace(/^#\s*/, "");
}

/** What a payment is indexed under. Pairs let "jose perez" skip every other José. */
export function termsOf(payment: Pick<Payment, "orderId" | "customerName" | "customerEmail">): string[] {
  const words = nameWords(payment.customerName ?? "");
  const pairs = words.flatMap((word, index) => words.slice(index + 1).map((other) => pairTerm(word, other)));
  const wholes = [payment.orderId, payment.customerEmail, payment.customerName].map((text) => wholeTerm(text ?? ""));
  return [...new Set([...wholes, ...words, ...pairs])].filter((term) => term !== "");
}

/** The ways to read a query. A payment matches one if it has every term; the first is the one to search by. */
export function readingsOf(query: string): string[][] {
  const whole = wholeTerm(query);
  const withoutLabel = whole.replace(/^order\s*(?:id|no\.?|number)?[\s:#]+/, "");
  const readings = [...new Set([whole, withoutLabel])].map((term) => [term]);
  const [first, second, ...rest] = query.includes("@") ? [] : nameWords(query);
  if (first !== undefined) {
    const lead = second === undefined ? first : pairTerm(first, second);
    if (lead !== whole) readings.push([lead, ...rest]);
  }
  return readings;
}
