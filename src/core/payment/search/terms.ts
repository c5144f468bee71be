/** What a payment is indexed under. */
import type { Payment } from "../payment.ts";
import { fold, nameWords, numbersIn, spellingsOf } from "./words.ts";

const MAX_NUMBERS_IN_DESCRIPTION = 8;

/** Names are marked, so that they can be told from order ids. Folding leaves no tab in anything else. */
export function nameTerm(...parts: string[]): string {
  return `\t${parts.toSorted().join(" ")}`;
}

/** Names and cards, unlike ids and addresses, are shared by ever more payments. */
export function isShared(term: string): boolean {
  return term.startsWith("\t");
}

export function initialTerm(initial: string, word: string): string {
  return `\t${initial}. ${word}`;
}

export function cardTerm(last4: string): string {
  return `\t*${last4}`;
}

export function withAmount(term: string, amountMinor: number): string {
  return `${term}\t${amountMinor}`;
}

/** "#55432" and "55432" are one order. */
export function wholeTerm(text: string): string {
  return fold(text).replace(/^#\s*/, "");
}

/** Chinese, Japanese and Korean names are often written as one word, so each way to cut it in two counts. */
function withParts(word: string): string[] {
  const letters = [...word.normalize("NFC")];
  if (!/^[\p{sc=Han}\p{sc=Hangul}]{2,6}$/u.test(letters.join(""))) return [word];
  const parts = letters.slice(1).flatMap((_, index) => [letters.slice(0, index + 1), letters.slice(index + 1)]);
  return [word, ...parts.map((part) => fold(part.join("")))];
}

type Named = Pick<Payment, "customerName" | "details">;

/** The words of each spelling of each of its names. */
function namesOf({ customerName, details }: Named): string[][] {
  return [customerName ?? [], details?.otherNames ?? []].flat().flatMap(spellingsOf).map(nameWords);
}

function nameTermsOf(payment: Named): string[] {
  return [...new Set(namesOf(payment).flat().flatMap(withParts))].map((word) => nameTerm(word));
}

/** These let "jose perez", or "j perez", skip every other Pérez. */
function pairTerms([first = "", ...rest]: string[]): string[] {
  if (rest.length === 0) return [];
  return [...rest.map((word) => nameTerm(first, word)), ...pairTerms(rest)];
}

function initialTerms([first = "", ...rest]: string[]): string[] {
  const initial = /^[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}]/u.exec(first)?.[0];
  return initial ? rest.filter((word) => word.length > 1).map((word) => initialTerm(initial, word)) : [];
}

function wholesOf({ orderId, customerEmail, details, labels }: Payment): string[] {
  const texts = [orderId, customerEmail, labels?.orderId, ...(labels?.references ?? [])];
  if (details) {
    const { customerId, addresses, otherAddresses, receiptNumber, description = "" } = details;
    texts.push(customerId, receiptNumber, ...addresses, ...otherAddresses);
    texts.push(details.transferGroup, details.transferGroup?.replace(/^order[\s_:#-]*/i, ""));
    texts.push(...numbersIn(description).slice(0, MAX_NUMBERS_IN_DESCRIPTION));
  }
  return texts.map((text) => wholeTerm(text ?? "")).filter((term) => term !== "");
}

export function termsOf(payment: Payment): string[] {
  if (payment.erasedAt !== null) return [];
  const names = namesOf(payment);
  const last4 = payment.details?.method?.last4 ?? payment.details?.ibanLast4;
  const common = [...nameTermsOf(payment), ...(last4 ? [cardTerm(last4)] : [])];
  return [
    ...new Set([
      ...wholesOf(payment),
      ...common,
      ...common.map((term) => withAmount(term, payment.amountMinor)),
      ...names.flatMap(pairTerms),
      ...names.flatMap(initialTerms),
    ]),
  ];
}
