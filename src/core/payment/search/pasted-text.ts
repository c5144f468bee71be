/** What customers write around a name: a sign-off, the digits of a card, an amount. */
import { parseAmount } from "../../money/typed-amounts.ts";

const COURTESIES = [
  "(?:many )?thanks(?: again| in advance)?|thank you(?: very much)?|cheers|hi|hello|dear",
  "(?:with )?(?:(?:very )?best |kind(?:est)? |warm(?:est)? )?(?:regards|wishes)|all the best|best(?=,)",
  "(?:yours )?(?:sincerely|faithfully|truly)(?: yours)?|my name is|this is|sent from my \\w+",
  "(?:muchas )?gracias|saludos(?: cordiales)?|atentamente|(?:bien )?cordialement|merci",
  "mit freundlichen gr\\p{L}+|(?:viele|liebe|beste) gr(?:ü|ue)\\p{L}+|danke",
];
const COURTESY = new RegExp(`(?<![\\p{L}\\p{N}])(?:${COURTESIES.join("|")})(?![\\p{L}\\p{N}])`, "giu");

/** The parts of a signature, as in "Thanks, Jo Park | Head of Sales". Surnames such as Best are kept after a name. */
export function signatureParts(text: string): string[] {
  const plain = text.replace(COURTESY, (found, at: number) => (/^best$/i.test(found) && at > 0 ? found : ","));
  return plain.split(/[,;|()\n–—]|\s-+\s/).filter((part) => part.trim() !== "");
}

const CARD_WORDS =
  "card|visa|mastercard|amex|iban|tarjeta|ending(?: in| with)?|ends (?:in|with)|last (?:4|four)(?: digits)?";
const MARKED_DIGITS = new RegExp(
  `(?:(?:\\b(?:${CARD_WORDS})|[*•·…]|\\.{3}|\\bx+(?![a-z]))[\\s:-]*)+(\\d{4})(?![\\w@-])`,
  "i",
);
const BARE_DIGITS = /(?<![^\s,])(\d{4})(?![^\s,])/;

/** Four digits, and the rest of the text. Unless they are marked as a card's, they may as well be an order's. */
export function cardDigitsIn(text: string): { last4: string; rest: string; isMarked: boolean } | undefined {
  // A run of asterisks is one mark.
  const compact = text.replace(/([*•·.])\1{3,}/g, "$1$1$1");
  const marked = MARKED_DIGITS.exec(compact);
  const [found, last4] = marked ?? BARE_DIGITS.exec(compact) ?? [];
  if (found === undefined || last4 === undefined) return undefined;
  return { last4, rest: compact.replace(marked ? MARKED_DIGITS : BARE_DIGITS, " ").trim(), isMarked: marked !== null };
}

export interface AmountInText {
  amountMinor: number;
  /** "$100" is an amount of each currency that is written with that sign. */
  currencies: string[];
  rest: string | undefined;
}

const NUMBER = "\\d(?:[\\d.,]*\\d)?";

/** A number is an amount only with a currency's sign or code, or with two decimals. Any other may be an order's. */
export function amountsIn(text: string, currencies: readonly string[]): AmountInText[] {
  const mark = `(?:${["[a-z]{0,2}\\p{Sc}", ...currencies].join("|")})`;
  const forms = [`${mark} ?${NUMBER}(?: ?${mark})?`, `${NUMBER} ?${mark}`, `${NUMBER}[.,]\\d\\d`];
  const pattern = new RegExp(`(?<![^\\s,(])(?:${forms.join("|")})(?=[.,)]?(?:\\s|$))`, "iu");
  const [typed] = pattern.exec(text) ?? [];
  if (typed === undefined) return [];
  const remainder = text.replace(pattern, " ").replace(/^[\s,.]+|[\s,]+$/g, "");
  const amounts = currencies.flatMap((currency) => {
    const parsed = parseAmount(typed, currency);
    return "amountMinor" in parsed ? { currency, amountMinor: parsed.amountMinor } : [];
  });
  return [...Map.groupBy(amounts, ({ amountMinor }) => amountMinor)].map(([amountMinor, same]) => ({
    amountMinor,
    currencies: same.map(({ currency }) => currency),
    rest: remainder || undefined,
  }));
}
