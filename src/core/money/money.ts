/**
 * Money is a safe integer of minor units plus a lower-case currency.
 * The exponents are the providers' own: Intl's differ from them, and between runtimes.
 */

const CURRENCIES_BY_EXPONENT: Record<number, string> = {
  0: "bif clp djf gnf jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf",
  2: `aed afn all amd ang aoa ars aud awg azn bam bbd bdt bgn bmd bnd bob brl bsd bwp byn bzd cad cdf chf cny cop
      crc cve czk dkk dop dzd egp etb eur fjd fkp gbp gel gip gmd gtq gyd hkd hnl htg huf idr ils inr isk jmd kes
      kgs khr kyd kzt lak lbp lkr lrd lsl mad mdl mkd mmk mnt mop mur mvr mwk mxn myr mzn nad ngn nio nok npr nzd
      pab pen pgk php pkr pln qar ron rsd rub sar sbd scr sek sgd shp sle sos srd std szl thb tjs top try ttd twd
      tzs uah usd uyu uzs wst xcd xcg yer zar zmw`,
  3: "bhd jod kwd omr tnd",
};

const EXPONENTS = new Map(
  Object.entries(CURRENCIES_BY_EXPONENT).flatMap(([exponent, codes]) =>
    codes.split(/\s+/).map((code) => [code, Number(exponent)] as const),
  ),
);

/** Far above any payment, and low enough that sums stay exact. */
export const MAX_AMOUNT_MINOR = 999_999_999_999;

/** Why Refundgate will not handle this currency, or null if it will. */
export function currencyProblem(currency: string): string | null {
  if (currency === "ugx") {
    return "UGX is not supported: Stripe documents two different units for it, and the wrong one is a 100-fold error.";
  }
  return EXPONENTS.has(currency) ? null : `"${currency.toUpperCase()}" is not a supported currency code.`;
}

export function exponentOf(currency: string): number {
  const exponent = EXPONENTS.get(currency);
  if (exponent === undefined) throw new Error(`No exponent for currency ${currency}`);
  return exponent;
}

/** Providers only move multiples of this many minor units. */
export function smallestStepMinor(currency: string): number {
  if (currency === "isk") return 100;
  return exponentOf(currency) === 3 ? 10 : 1;
}

/** 2500 usd is "25.00". Built from digits, so no float is involved. */
export function toDecimal(amountMinor: number, currency: string): string {
  const exponent = exponentOf(currency);
  const digits = String(Math.abs(amountMinor)).padStart(exponent + 1, "0");
  const unsigned = exponent === 0 ? digits : `${digits.slice(0, -exponent)}.${digits.slice(-exponent)}`;
  return amountMinor < 0 ? `-${unsigned}` : unsigned;
}

/** "25.5" usd is 2550. Null unless the text is a plain decimal that the currency can hold exactly. */
export function fromDecimal(decimal: string, currency: string): number | null {
  const [, whole, fraction = ""] = /^(\d+)(?:\.(\d+))?$/.exec(decimal) ?? [];
  const exponent = exponentOf(currency);
  if (whole === undefined || /[1-9]/.test(fraction.slice(exponent))) return null;
  const amountMinor = Number(whole + fraction.slice(0, exponent).padEnd(exponent, "0"));
  return amountMinor <= MAX_AMOUNT_MINOR ? amountMinor : null;
}

const formats = new Map<string, Intl.NumberFormat>();

/** "$25.00", "¥500", "KWD 18.600". */
export function formatMoney(amountMinor: number, currency: string): string {
  let format = formats.get(currency);
  if (!format) {
    const digits = exponentOf(currency);
    format = new Intl.NumberFormat("en-US", {
      style: "currency",
      currency,
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
    });
    formats.set(currency, format);
  }
  return format.format(toDecimal(amountMinor, currency) as `${number}`).replaceAll("\u00a0", " ");
}

export function sumMinor(items: readonly { amountMinor: number }[]): number {
  return items.reduce((total, item) => total + item.amountMinor, 0);
}
