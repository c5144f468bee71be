import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { currencyProblem, formatMoney, MAX_AMOUNT_MINOR, smallestStepMinor } from "../../src/core/money/money.ts";
import { currencyNamedIn, parseAmount, toTyped } from "../../src/core/money/typed-amounts.ts";
import { isoTime, nextPeriodStart, periodStarts, startOfDay } from "../../src/core/time/calendar.ts";
import { parseWhen } from "../../src/core/time/typed-dates.ts";

describe("typed amounts", () => {
  it.each([
    ["1,000.00", "usd", 100_000],
    ["$25", "usd", 2500],
    [" 25 ", "usd", 2500],
    ["25.5", "usd", 2550],
    [".50", "usd", 50],
    ["25,50", "eur", 2550],
    ["1.000,50 €", "eur", 100_050],
    ["1\u202f000", "eur", 100_000],
    ["1'000.50", "chf", 100_050],
    ["1,00,000", "inr", 10_000_000],
    ["USD 1,000,000", "usd", 100_000_000],
    ["MX$80.50", "mxn", 8050],
    ["¥1,000", "jpy", 1000],
    ["５００", "jpy", 500],
    ["18.6", "kwd", 18_600],
    ["0.250", "kwd", 250],
    ["0", "usd", 0],
    ["$111.00", "usd", 11_100],
    ["$1,000", "usd", 100_000],
    ["1,000", "usd", 100_000],
    ["US$25", "usd", 2500],
    ["$80.50 MXN", "mxn", 8050],
    ["¥6,300", "jpy", 6300],
    ["KWD\u00a018.600", "kwd", 18_600],
    ["18.600", "kwd", 18_600],
    ["KWD 1,000.000", "kwd", 1_000_000],
  ])("reads %j in %s as %d", (typed, currency, amountMinor) => {
    expect(parseAmount(typed, currency)).toEqual({ amountMinor });
  });

  it.each([
    ["1.000", "usd", "two ways"],
    ["1,000", "kwd", "two ways"],
    ["1.000", "jpy", "two ways"],
    ["25.001", "usd", "too many decimals"],
    ["KWD 18,600", "kwd", "Write 18600 or 18.6."],
    ["25.0001", "usd", "too many decimals"],
    ["1000.000", "usd", "too many decimals"],
    ["500.5", "jpy", "too many decimals"],
    ["0.255", "kwd", "multiple of"],
    ["€25", "usd", "another currency"],
    ["MX$25.00", "usd", "another currency"],
    ["US$25", "mxn", "another currency"],
    ["$25 CAD", "usd", "another currency"],
    ["KWD 18.600", "usd", "another currency"],
    ["5k", "mmk", "must be a number"],
    ["10²", "usd", "must be a number"],
    ["-25", "usd", "cannot be negative"],
    ["1,00,0", "usd", "must be a number"],
    ["1.000.00", "usd", "must be a number"],
    ["25 50", "usd", "must be a number"],
    ["5k", "usd", "must be a number"],
    ["$", "usd", "must be a number"],
    ["9".repeat(20), "usd", "too large"],
  ])("does not guess %j in %s", (typed, currency, cause) => {
    expect(parseAmount(typed, currency)).toEqual({ problem: expect.stringContaining(cause) });
  });

  const letters = [..."abcdefghijklmnopqrstuvwxyz"];
  const currencies = letters
    .flatMap((a) => letters.flatMap((b) => letters.map((c) => a + b + c)))
    .filter((code) => currencyProblem(code) === null);

  it("reads back whatever the console prints or puts in a form, in every currency", () => {
    expect(currencies.length).toBeGreaterThan(130);
    // As many short amounts as long ones: the short ones are those that could be misread.
    const sizes = fc.integer({ min: 1, max: 12 }).chain((digits) => fc.integer({ min: 0, max: 10 ** digits - 1 }));
    for (const [seed, currency] of currencies.entries()) {
      const roundTrip = fc.property(sizes, fc.constantFrom(" ", "\u00a0", "\u202f"), (size, space) => {
        const amountMinor = size - (size % smallestStepMinor(currency));
        const printed = formatMoney(amountMinor, currency).replaceAll(" ", space);
        expect(parseAmount(printed, currency), printed).toEqual({ amountMinor });
        expect(parseAmount(toTyped(amountMinor, currency), currency)).toEqual({ amountMinor });
      });
      const examples = [1000, 18_600, 100_000, MAX_AMOUNT_MINOR].map((size) => [size, " "]);
      fc.assert(roundTrip, { seed, numRuns: 20, examples });
    }
  });

  it.each([
    ["$111.00", "usd"],
    ["MX$111.00", "mxn"],
    ["KWD 18.600", "kwd"],
    ["¥6,300", "jpy"],
    ["$80 mxn", "mxn"],
    ["111.00", undefined],
    ["€5", undefined],
  ])("finds the currency of %j", (typed, currency) => {
    expect(currencyNamedIn(typed, ["usd", "mxn", "kwd", "jpy"])).toBe(currency);
  });
});

describe("typed dates", () => {
  const read = (text) => parseWhen(text, "America/Los_Angeles", Date.parse("2027-02-01T03:00:00Z"));

  it.each(["2027-01-30", "2027/1/30", "30.01.2027", "1/30/2027", "Jan 30, 2027", "30th January 2027", " Yesterday "])(
    "reads %j",
    (text) => {
      expect(read(text)).toEqual({ day: "2027-01-30" });
    },
  );

  it.each(["2027-01-30T10:00:00Z", "2027-01-30 12:00+02:00", "2027-01-30T12:00:00 02:00"])(
    "reads the time %j",
    (text) => {
      expect(read(text)).toEqual({ instant: Date.parse("2027-01-30T10:00:00Z") });
    },
  );

  it.each([
    ["01/02/2027", "two ways"],
    ["2027-02-30", "not a day"],
    ["2027-01-30T10:00", "no zone"],
    ["soon", "must be a date"],
  ])("does not guess %j", (text, cause) => {
    expect(read(text)).toEqual({ problem: expect.stringContaining(cause) });
  });
});

describe("the calendar", () => {
  it.each([
    ["2027-03-14", "America/New_York", "2027-03-14T05:00:00.000Z"],
    ["2027-03-15", "America/New_York", "2027-03-15T04:00:00.000Z"],
    ["2026-09-06", "America/Santiago", "2026-09-06T04:00:00.000Z"],
    ["2027-01-01", "Asia/Kathmandu", "2026-12-31T18:15:00.000Z"],
    ["2027-01-01", "Pacific/Kiritimati", "2026-12-31T10:00:00.000Z"],
  ])("starts %s in %s at %s", (day, zone, start) => {
    expect(isoTime(startOfDay(day, zone))).toBe(start);
  });

  it("starts weeks on Monday, and knows the length of months", () => {
    expect(periodStarts("2027-01-03")).toEqual({ day: "2027-01-03", week: "2026-12-28", month: "2027-01-01" });
    expect(["2027-01-31", "2027-02-01", "2027-12-15"].map((day) => nextPeriodStart("month", day))).toEqual([
      "2027-02-01",
      "2027-03-01",
      "2028-01-01",
    ]);
  });
});
