import * as fc from "fast-check";
import { expect, it } from "vitest";
import {
  currencyProblem,
  formatMoney,
  fromDecimal,
  MAX_AMOUNT_MINOR,
  smallestStepMinor,
  toDecimal,
} from "../../src/core/money/money.ts";

it.each([
  [2500, "usd", "$25.00"],
  [5, "usd", "$0.05"],
  [-123_456, "usd", "-$1,234.56"],
  [500, "jpy", "¥500"],
  [18_600, "kwd", "KWD 18.600"],
  [500, "isk", "ISK 5.00"],
  [1050, "huf", "HUF 10.50"],
  [1050, "cop", "COP 10.50"],
  [1050, "mga", "MGA 1,050"],
  [8050, "mxn", "MX$80.50"],
])("shows %d %s as %s, by the provider's exponent", (amountMinor, currency, display) => {
  expect(formatMoney(amountMinor, currency)).toBe(display);
});

it("turns any amount into a decimal and back", () => {
  const roundTrip = fc.property(
    fc.integer({ min: 0, max: MAX_AMOUNT_MINOR }),
    fc.constantFrom("usd", "jpy", "kwd"),
    (amount, currency) => {
      expect(fromDecimal(toDecimal(amount, currency), currency)).toBe(amount);
    },
  );
  fc.assert(roundTrip, { seed: 1 });
});

it.each(["1.005", "-1", "1e3", "", ".5", "1,5", "9".repeat(13)])("does not round or guess %j", (text) => {
  expect(fromDecimal(text, "usd")).toBeNull();
});

it("knows the currencies that move in steps, and those it must refuse", () => {
  expect(["usd", "kwd", "isk"].map(smallestStepMinor)).toEqual([1, 10, 100]);
  expect(currencyProblem("ugx")).toContain("two different units");
  expect(currencyProblem("xyz")).toContain("not a supported");
  expect(currencyProblem("eur")).toBeNull();
});
