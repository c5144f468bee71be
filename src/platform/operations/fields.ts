/** Input fields, as people and models really send them. Each message continues a sentence begun by the field's name. */

import * as z from "zod";
import { MAX_AMOUNT_MINOR } from "../../core/money/money.ts";
import { Refused } from "../../core/refusal.ts";
import { AMOUNT_PROBLEM, PAYMENT_ID_PROBLEM } from "../../core/refusals/sentences.ts";
import { addDays, startOfDay } from "../../core/time/calendar.ts";
import { parseWhen } from "../../core/time/typed-dates.ts";
import type { Page, Position, Window } from "../database/paging.ts";
import { invalid } from "./operation.ts";

export function integer(least: number, most: number, error = `must be a whole number from ${least} to ${most}.`) {
  const fromDigits = (value: unknown): unknown =>
    typeof value === "string" && /^\s*\d+\s*$/.test(value) ? Number(value) : value;
  return z.preprocess(fromDigits, z.int({ error }).min(least, { error }).max(most, { error }));
}

export function tooLong(maxLength: number): string {
  return `is too long. Use at most ${maxLength} characters.`;
}

/** A number is taken as its digits: order ids often arrive that way. */
export function text(maxLength: number, error?: string, fold = (value: string): string => value) {
  const fromNumber = (value: unknown): unknown => (Number.isSafeInteger(value) ? String(value) : value);
  // A browser counts a line break as one character, and sends it as two. Text that fits is kept as it came, since a
  // repeated request is compared with the stored one.
  const asCounted = (value: unknown): unknown =>
    typeof value === "string" && value.trim().length > maxLength ? value.replaceAll("\r\n", "\n") : value;
  const missing = error ?? "is required.";
  return z.preprocess(
    (value) => asCounted(fromNumber(value)),
    z
      .string({ error: ({ input }) => (input === undefined ? missing : (error ?? "must be text.")) })
      .trim()
      .min(1, { error: missing })
      .max(maxLength, { error: error ?? tooLong(maxLength) })
      .overwrite(fold),
  );
}

const tidy = (value: unknown): unknown => (typeof value === "string" ? value.trim().toLowerCase() : value);

export function choice<const Values extends readonly [string, ...string[]]>(values: Values) {
  return z.preprocess(tidy, z.enum(values, { error: `must be one of: ${values.join(", ")}.` }));
}

export const truth = z.preprocess(
  (value) => (value === "true" || value === "false" ? value === "true" : value),
  z.boolean({ error: "must be true or false." }),
);

const CURRENCY_ERROR = 'must be a three-letter currency code, such as "usd".';
/** The pattern is published, so it allows the capitals that `tidy` has already lowered. */
export const currency = z.preprocess(
  tidy,
  z.string({ error: CURRENCY_ERROR }).regex(/^[A-Za-z]{3}$/, { error: CURRENCY_ERROR }),
);

const EMAIL_ERROR = "must look like name@example.com.";
export const email = z.preprocess(
  tidy,
  z.email({ pattern: z.regexes.html5Email, error: EMAIL_ERROR }).max(254, { error: tooLong(254) }),
);

export const amountMinor = integer(1, MAX_AMOUNT_MINOR, AMOUNT_PROBLEM);

/** A UUID is the same in either case. Other ids are not. */
const foldUuid = (id: string): string => (z.regexes.guid.test(id) ? id.toLowerCase() : id);

export const paymentId = text(200, PAYMENT_ID_PROBLEM, foldUuid);

const KEY_ERROR = "must be printable text of 1 to 200 characters that stays the same when you retry.";
/** Kept exactly as given: two keys that differ in any way are two requests. */
export const requestKey = z
  .string({ error: KEY_ERROR })
  .max(200, { error: KEY_ERROR })
  .refine((key) => key.trim() !== "" && !/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}]/u.test(key), { error: KEY_ERROR });

const LAST4_ERROR = "must be the last four digits of the card.";
/** People paste "•••• 4242", and a model that sends a number loses the zeros in front. */
export const last4 = z.preprocess(
  (value) => (typeof value === "number" ? String(value).padStart(4, "0") : String(value).replace(/[\s*•·.x-]/gi, "")),
  z.string({ error: LAST4_ERROR }).regex(/^\d{4}$/, { error: LAST4_ERROR }),
);

const MAX_IDENTIFIERS = 10;
const CUSTOMER_ERROR = `must be 1 to ${MAX_IDENTIFIERS} e-mail addresses or provider customer ids (cus_...), separated by commas.`;
const identifier = z
  .string({ error: CUSTOMER_ERROR })
  .trim()
  .max(254, { error: CUSTOMER_ERROR })
  // No quotes: a quoted address can hold commas, and would be split into other people's.
  .regex(/^([^\s@,<>"]+@[^\s@,<>"]+|[a-z]+_\w+)$/, { error: CUSTOMER_ERROR });

export const customer = z
  .union([z.string(), z.array(z.string())], { error: CUSTOMER_ERROR })
  .describe("Addresses that you have verified, or provider customer ids: a list, or one text with commas.")
  .transform((given) => (typeof given === "string" ? given.split(",") : given))
  .pipe(z.array(identifier).min(1, { error: CUSTOMER_ERROR }).max(MAX_IDENTIFIERS, { error: CUSTOMER_ERROR }));

export const searchText = text(300, undefined, foldUuid);

export const windowFields = {
  from: text(40)
    .optional()
    .describe('Earliest time: a date in the workspace\'s time zone (2027-01-31, "yesterday") or an ISO 8601 time.'),
  to: text(40).optional().describe("Latest time, in the same forms. A date includes that whole day."),
  cursor: text(200).optional().describe("The nextCursor of the previous page."),
  limit: integer(1, 100).optional().describe("How many to return, 1 to 100."),
};

function instantOf(field: "from" | "to", typed: string | undefined, timeZone: string, now: number): number | undefined {
  if (typed === undefined) return undefined;
  const when = parseWhen(typed, timeZone, now);
  if ("problem" in when) throw invalid(field, when.problem);
  if ("instant" in when) return field === "to" ? when.instant + 1 : when.instant;
  return startOfDay(field === "to" ? addDays(when.day, 1) : when.day, timeZone);
}

export function positionOf(cursor: string | undefined): Position | undefined {
  if (cursor === undefined) return undefined;
  const [, at, id] = /^(\d{1,15})\.([\w:-]{1,160})$/.exec(cursor) ?? [];
  if (at === undefined || id === undefined) throw invalid("cursor", "must be the nextCursor of an earlier page.");
  return { at: Number(at), id };
}

export function cursorOf({ next }: Pick<Page<unknown>, "next">): string | undefined {
  return next ? `${next.at}.${next.id}` : undefined;
}

const DEFAULT_PAGE_SIZE = 20;

export function toWindow(
  input: Partial<z.output<z.ZodObject<typeof windowFields>>>,
  timeZone: string,
  now: number,
): Window {
  const from = instantOf("from", input.from, timeZone, now);
  const to = instantOf("to", input.to, timeZone, now);
  if (from !== undefined && to !== undefined && to <= from) throw Refused.from({ reason: "dates_reversed" });
  return { from, to, after: positionOf(input.cursor), limit: input.limit ?? DEFAULT_PAGE_SIZE };
}
