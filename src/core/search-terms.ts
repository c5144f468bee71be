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

/** Chinese, Japanese and Korean names are often written as one word, so each way to cut it in two counts. */
function withParts(word: string): string[] {
  const letters = [...word.normalize("NFC")];
  if (!/^[\p{sc=Han}\p{sc=Hangul}]{2,6}$/u.test(letters.join(""))) return [word];
  const parts = letters.slice(1).flatMap((_, index) => [letters.slice(0, index + 1), letters.slice(index + 1)]);
  return [word, ...parts.map((part) => fold(part.join("")))];
}

function singleWords(name: string | null): string[] {
  return [...new Set(nameWords(name ?? "").flatMap(withParts))];
}

/** Names are marked, so that they can be told from order ids. Folding leaves no tab in anything else. */
function nameTerm(...parts: string[]): string {
  return `\t${parts.toSorted().join(" ")}`;
}

function amountTerm(word: string, amountMinor: number): string {
  return `${nameTerm(word)}\t${amountMinor}`;
}

/** "#55432" and "55432" are one order. */
function wholeTerm(text: string): string {
  return fold(text).replace(/^#\s*/, "");
}

/** What a refund is indexed under: a single name is too common to reach refunds through their payments. */
export function nameTermsOf({ customerName }: Pick<Payment, "customerName">): string[] {
  return singleWords(customerName).map((word) => nameTerm(word));
}

/** What a payment is indexed under. Pairs let "jose perez", or "jose" with an amount, skip every other José. */
export function termsOf(
  payment: Pick<Payment, "orderId" | "customerName" | "customerEmail" | "amountMinor">,
): string[] {
  const words = nameWords(payment.customerName ?? "");
  const pairs = words.flatMap((word, index) => words.slice(index + 1).map((other) => nameTerm(word, other)));
  const withAmount = singleWords(payment.customerName).map((word) => amountTerm(word, payment.amountMinor));
  const wholes = [payment.orderId, payment.customerEmail]
    .map((text) => wholeTerm(text ?? ""))
    .filter((term) => term !== "");
  return [...new Set([...wholes, ...nameTermsOf(payment), ...pairs, ...withAmount])];
}

/** One way to read a query. A payment matches if it has the lead term, which is searched by, and all the others. */
export interface Reading {
  lead: string;
  others: string[];
  isOneName: boolean;
}

export function readingsOf(query: string, amountMinor?: number): Reading[] {
  const whole = wholeTerm(query);
  const withoutLabel = whole.replace(/^order\s*(?:id|no\.?|number)?[\s:#]+/, "");
  const readings = [...new Set([whole, withoutLabel])].map((lead): Reading => ({ lead, others: [], isOneName: false }));
  const [first, second, ...rest] = query.includes("@") ? [] : nameWords(query);
  if (first === undefined) return readings;
  if (second !== undefined) {
    return [
      ...readings,
      { lead: nameTerm(first, second), others: rest.map((word) => nameTerm(word)), isOneName: false },
    ];
  }
  const lead = amountMinor === undefined ? nameTerm(first) : amountTerm(first, amountMinor);
  return [...readings, { lead, others: [], isOneName: true }];
}
