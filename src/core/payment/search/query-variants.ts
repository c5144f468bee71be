/** The ways to read a query, as people type and paste them. */
import { cardDigitsIn, signatureParts } from "./pasted-text.ts";
import { cardTerm, initialTerm, isShared, nameTerm, wholeTerm, withAmount } from "./terms.ts";
import { nameWords, numbersIn, spellingsOf } from "./words.ts";

/** Each variant costs an SQL statement, so a pasted page must not make hundreds. */
const MAX_PICKED = 3;
const ADDRESS = /[^\s<>(),;:"[\]]+@[^\s<>(),;:"[\]]*[\p{L}\p{N}]/gu;
const TITLES = new Set("mr mrs ms miss mx dr prof sir dame rev jr phd esq sr sra srta herr frau mme mlle".split(" "));
const LABELS = new Set("order invoice receipt pedido id no nr number for from by".split(" "));

/** A payment matches if it has the lead term, which is searched by, and all the others. */
export interface QueryVariant {
  lead: string;
  others: string[];
  /** Another word of the name must begin with this letter. */
  initial?: string;
  /** Stands in for the lead where that is too common. */
  narrower?: string;
  /** The one whole word of the name, by which refunds are indexed too. */
  oneName?: string;
  /** It leaves out a part of the query, so it counts only if no other variant matches. */
  isLoose: boolean;
}

function exactly(lead: string): QueryVariant {
  return { lead, others: [], isLoose: false };
}

function byName(words: string[], amountMinor: number | undefined): QueryVariant[] {
  const [first, second, ...rest] = words;
  const last = words.at(-1);
  if (first === undefined || last === undefined) return [];
  const narrower = amountMinor === undefined ? undefined : withAmount(nameTerm(last), amountMinor);
  if (second === undefined) return [{ ...exactly(narrower ?? nameTerm(first)), oneName: nameTerm(first) }];
  return [{ lead: nameTerm(first, second), others: rest.map((word) => nameTerm(word)), narrower, isLoose: false }];
}

function withoutTitlesOrInitials(words: string[]): string[] {
  return words.filter((word) => !TITLES.has(word) && !/^[^\p{sc=Han}]$/u.test(word));
}

function byShorterName(words: string[], amountMinor: number | undefined): QueryVariant[] {
  const full = withoutTitlesOrInitials(words);
  const initial = words.find((word) => !TITLES.has(word) && !full.includes(word));
  const [only, second] = full;
  if (only === undefined || second !== undefined || initial === undefined) return byName(full, amountMinor);
  const narrower = amountMinor === undefined ? undefined : withAmount(nameTerm(only), amountMinor);
  if (words.indexOf(initial) < words.indexOf(only)) return [{ ...exactly(initialTerm(initial, only)), narrower }];
  return [{ ...exactly(nameTerm(only)), initial, narrower, oneName: nameTerm(only) }];
}

/** Without a sign-off and titles; then without middle names; then by each part of a signature that could be a name. */
function byNameWithin(text: string, amountMinor: number | undefined): QueryVariant[] {
  const parts = signatureParts(text);
  const whole = nameWords(parts.join(" "));
  const names = [whole, ...parts.slice(0, MAX_PICKED).map(nameWords)]
    .map(withoutTitlesOrInitials)
    .filter((words) => words.length > 1 && !words.some((word) => /\d/.test(word)));
  const firstAndLast = names.map((words) => words.toSpliced(1, words.length - 2));
  return [...byShorterName(whole, amountMinor), ...firstAndLast.flatMap((words) => byName(words, amountMinor))];
}

/** Four digits alone are more often an order's number, so as a card's they are only a loose match. */
function byCardDigits(text: string, amountMinor: number | undefined): QueryVariant[] {
  const digits = cardDigitsIn(text);
  if (!digits) return [];
  const card = cardTerm(digits.last4);
  const lead = amountMinor === undefined ? card : withAmount(card, amountMinor);
  if (nameWords(digits.rest).length === 0) return [{ ...exactly(lead), isLoose: !digits.isMarked }];
  const withCard = variantsOfText(digits.rest, amountMinor).map((variant) => ({
    ...variant,
    others: [...variant.others, card],
    narrower: lead,
    oneName: undefined,
  }));
  // The words around marked digits may be no name ("paid with my card 4242"), or the digits an order's ("gift card 1001").
  const fallbacks = [exactly(lead), ...variantsOfText(text, amountMinor).filter((variant) => !isShared(variant.lead))];
  return digits.isMarked ? [...withCard, ...fallbacks.map(loosely)] : withCard;
}

/** With a name beside it, the number of someone else's order is only a loose match. */
function byNumber(number: string, words: string[]): QueryVariant[] {
  const others = withoutTitlesOrInitials(words.filter((word) => !LABELS.has(word) && !/\d/.test(word)));
  const own = others.filter((word) => !nameWords(number).includes(word)).map((word) => nameTerm(word));
  return [{ ...exactly(number), others: own }, loosely(exactly(number))];
}

function loosely(variant: QueryVariant): QueryVariant {
  return { ...variant, isLoose: true };
}

function variantsOfText(query: string, amountMinor: number | undefined): QueryVariant[] {
  const whole = wholeTerm(query);
  const withoutLabel = whole.replace(/^order\s*(?:id|no\.?|number)?[\s:#]+/, "");
  const addresses = query.match(ADDRESS)?.slice(0, MAX_PICKED) ?? [];
  const rest = query.replace(ADDRESS, " ");
  const spellings = spellingsOf(rest.trim()).map(nameWords);
  const named = spellings.flatMap((words) => byName(words, amountMinor));
  const numbers = numbersIn(rest).slice(0, MAX_PICKED);
  return [
    ...[whole, withoutLabel, ...addresses.map(wholeTerm)].map(exactly),
    ...(addresses.length > 0 ? named.map(loosely) : named),
    ...numbers.flatMap((number) => spellings.flatMap((words) => byNumber(number, words))),
    ...spellingsOf(rest.trim())
      .flatMap((text) => byNameWithin(text, amountMinor))
      .map(loosely),
  ];
}

export function variantsOf({
  query,
  amountMinor,
  last4,
}: {
  query?: string;
  amountMinor?: number;
  last4?: string;
}): QueryVariant[] {
  const card = last4 === undefined ? [] : [cardTerm(last4)];
  const [byCard] = card.map((term) => (amountMinor ? withAmount(term, amountMinor) : term));
  if (query === undefined) return byCard === undefined ? [] : [exactly(byCard)];

  const unique = new Map<string, QueryVariant>();
  const asText = cardDigitsIn(query)?.isMarked ? [exactly(wholeTerm(query))] : variantsOfText(query, amountMinor);
  const variants = [...asText, ...byCardDigits(query, amountMinor)];
  for (const variant of variants.toSorted((a, b) => Number(a.isLoose) - Number(b.isLoose))) {
    const key = JSON.stringify([variant.lead, variant.others, variant.initial]);
    const narrower = byCard ?? variant.narrower;
    if (!unique.has(key)) unique.set(key, { ...variant, others: [...variant.others, ...card], narrower });
  }
  return [...unique.values()];
}
