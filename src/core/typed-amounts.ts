/** Amounts as people type them, in major units. One that could be read two ways is refused, never guessed. */
import { exponentOf, fromDecimal, smallestStepMinor, toDecimal } from "./money.ts";

export type TypedAmount = { amountMinor: number } | { problem: string };

function namesOf(currency: string): string[] {
  const symbols = (["symbol", "narrowSymbol"] as const).flatMap((currencyDisplay) =>
    new Intl.NumberFormat("en-US", { style: "currency", currency, currencyDisplay })
      .formatToParts(1)
      .filter(({ type }) => type === "currency")
      .map(({ value }) => value.toLowerCase()),
  );
  return [currency, ...symbols];
}

function withoutCurrency(text: string, currency: string): string {
  const names = namesOf(currency);
  const before = names.find((name) => text.startsWith(name)) ?? "";
  const after = names.find((name) => text.endsWith(name)) ?? "";
  return text.slice(before.length, text.length - after.length).trim();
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
  let number = withoutCurrency(typed.normalize("NFKC").trim().toLowerCase(), currency);

  const [, thousands, separator, rest] = /^([1-9]\d{0,2})([.,])(\d{3})$/.exec(number) ?? [];
  if (exponent === 0 && separator === ",") number = `${thousands}${rest}`;
  else if (separator) {
    const small = String(Number(`${thousands}.${rest}`));
    const isPossible = (small.split(".")[1]?.length ?? 0) <= Math.min(exponent, 2);
    const otherwise = isPossible
      ? `or ${small}`
      : `if you mean thousands. As a fraction it has too many decimals for ${code}`;
    return { problem: `"${typed.trim()}" could be read two ways. Write ${thousands}${rest} ${otherwise}.` };
  }

  const decimal = toPlainDecimal(number);
  if (decimal === null) return { problem: `must be an amount of ${code}, such as 25 or 1,000,000.` };
  const decimals = decimal.split(".")[1]?.length ?? 0;
  if (decimals > exponent) return { problem: `has too many decimals: ${code} has ${exponent}.` };
  const amountMinor = fromDecimal(decimal, currency);
  if (amountMinor === null) return { problem: "is too large." };
  const step = smallestStepMinor(currency);
  return amountMinor % step === 0
    ? { amountMinor }
    : { problem: `must be a multiple of ${toDecimal(step, currency)} ${code}.` };
}

/** For a form's field: it parses back to the same amount. Three decimals would look like thousands, and the third is always 0. */
export function toTyped(amountMinor: number | null | undefined, currency: string): string {
  return typeof amountMinor === "number" ? toDecimal(amountMinor, currency).replace(/(\.\d\d)0$/, "$1") : "";
}
