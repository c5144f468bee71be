/** Amounts as people type them, in major units. One that could be read two ways is refused, never guessed. */
import { currencyProblem, exponentOf, fromDecimal, smallestStepMinor, toDecimal } from "./money.ts";

export type TypedAmount = { amountMinor: number } | { problem: string };

const fold = (text: string): string => text.normalize("NFKC").trim().toLowerCase();

function symbolOf(currency: string, currencyDisplay: "symbol" | "narrowSymbol"): string {
  const parts = new Intl.NumberFormat("en-US", { style: "currency", currency, currencyDisplay }).formatToParts(1);
  return fold(parts.find(({ type }) => type === "currency")?.value ?? currency);
}

/** No two currencies share one of these. */
function ownNamesOf(currency: string): string[] {
  return [currency, symbolOf(currency, "symbol"), ...(currency === "usd" ? ["us$"] : [])];
}

function withoutNames(text: string, names: string[]): string {
  const longestFirst = names.toSorted((one, other) => other.length - one.length);
  const before = longestFirst.find((name) => text.startsWith(name)) ?? "";
  // "5k" could be five kyat or five thousand.
  const after = longestFirst.find((name) => name !== "k" && text.endsWith(name)) ?? "";
  return text.slice(before.length, text.length - after.length).trim();
}

/** The one of these whose code, or whose symbol as the console prints it, stands beside the number. */
export function currencyNamedIn(typed: string, currencies: readonly string[]): string | undefined {
  const text = fold(typed);
  return currencies.find((currency) => {
    const number = withoutNames(text, ownNamesOf(currency));
    return number !== text && toPlainDecimal(number.replace(/^\$/, "")) !== null;
  });
}

function namesACurrency(text: string): boolean {
  const marks = /^([^\d\s.,-]*)[\d\s.,]+(\D*)$/.exec(text)?.slice(1) ?? [];
  return marks.some((mark) => /\p{Sc}/u.test(mark) || currencyProblem(mark) === null);
}

/** Null unless the separators make sense. */
function toPlainDecimal(number: string): string | null {
  if (/^\d*[.,]?\d+$/.test(number)) return number.replace(",", ".").replace(/^\./, "0.");
  const [, whole, grouping, point, fraction] =
    /^([1-9]\d{0,2}(?=([., '’]))(?:\2\d{2,3})*\2\d{3})(?:([.,])(\d+))?$/.exec(number) ?? [];
  if (whole === undefined || grouping === point) return null;
  return whole.replace(/\D/g, "") + (fraction ? `.${fraction}` : "");
}

export function parseAmount(typed: string, currency: string): TypedAmount {
  const exponent = exponentOf(currency);
  const code = currency.toUpperCase();
  let number = withoutNames(fold(typed), [...ownNamesOf(currency), symbolOf(currency, "narrowSymbol")]);

  // One separator before three digits. It is read as the console writes it, if the currency allows only that.
  const [, thousands, separator, rest] = /^([1-9]\d{0,2})([.,])(\d{3})$/.exec(number) ?? [];
  if (separator === "," && exponent < 3) number = `${thousands}${rest}`;
  else if (separator && !(separator === "." && exponent === 3)) {
    const small = String(Number(`${thousands}.${rest}`));
    const isPossible = (small.split(".")[1]?.length ?? 0) <= exponent;
    const otherwise = isPossible
      ? `or ${small}`
      : `if you mean thousands. As a fraction it has too many decimals for ${code}`;
    return { problem: `"${typed.trim()}" could be read two ways. Write ${thousands}${rest} ${otherwise}.` };
  }

  // Folding would turn "10²" into 102.
  const decimal = /\p{No}/u.test(typed) ? null : toPlainDecimal(number);
  if (decimal === null) {
    if (/^[-−].*\d/.test(number)) return { problem: "cannot be negative." };
    return namesACurrency(number)
      ? {
          problem: `cannot be "${typed.trim()}". That names another currency, and nothing is converted. Enter it in ${code}.`,
        }
      : { problem: "must be a number, such as 25 or 1,000." };
  }
  const decimals = decimal.split(".")[1]?.length ?? 0;
  if (decimals > exponent) return { problem: `has too many decimals: ${code} has ${exponent}.` };
  const amountMinor = fromDecimal(decimal, currency);
  if (amountMinor === null) return { problem: "is too large." };
  const step = smallestStepMinor(currency);
  return amountMinor % step === 0
    ? { amountMinor }
    : { problem: `must be a multiple of ${toDecimal(step, currency)} ${code}.` };
}

/** For a form's field: it parses back to the same amount. */
export function toTyped(amountMinor: number | null | undefined, currency: string): string {
  return typeof amountMinor === "number" ? toDecimal(amountMinor, currency) : "";
}
