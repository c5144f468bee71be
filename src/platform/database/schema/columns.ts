import { sql } from "drizzle-orm";
import { customType, integer, text } from "drizzle-orm/sqlite-core";
import { PERSON_MARK } from "../../../core/actors.ts";
import type { ConnectionProblem } from "../../../core/connection-problem.ts";
import type { JobProblem } from "../../../core/job-problem.ts";
import { NON_REFUNDABLE_WORDS, type NonRefundableReason } from "../../../core/payment/non-refundable.ts";
import type { Cause, Sentence } from "../../../core/refund/causes.ts";
import type { Review } from "../../../core/refund/refund.ts";

export const flag = () => integer({ mode: "boolean" }).notNull();
export const json = <Value>() => text({ mode: "json" }).$type<Value>();

/** `isPerson` in SQL. SQLite uses a partial index only if a query repeats its condition, so the mark is not a parameter. */
export const isByPerson = sql.raw(`instr(actor, '${PERSON_MARK}') > 0`);

// Earlier releases stored sentences in the columns below. They are history, so they are read as they were written.

function asSentence<Value>(value: Value | string): Value | Sentence {
  return typeof value === "string" ? { code: "sentence", text: value } : value;
}

const codeOrSentence = <Value>() =>
  customType<{ data: Value | Sentence; driverData: string }>({
    dataType: () => "text",
    toDriver: (value) => JSON.stringify(value),
    fromDriver: (stored) => asSentence<Value>(stored.startsWith("{") ? JSON.parse(stored) : stored),
  });

export const cause = codeOrSentence<Cause>();
export const connectionProblem = codeOrSentence<ConnectionProblem>();
export const jobProblem = codeOrSentence<JobProblem>();

export const review = customType<{ data: Review; driverData: string }>({
  dataType: () => "text",
  toDriver: (value) => JSON.stringify(value),
  fromDriver(stored) {
    const parsed: Review = JSON.parse(stored);
    return { ...parsed, rule: asSentence(parsed.rule), returnedBecause: asSentence(parsed.returnedBecause) };
  },
});

export const nonRefundableReason = customType<{ data: NonRefundableReason | null; driverData: string }>({
  dataType: () => "text",
  fromDriver(stored) {
    // Age bars no refund, but a replay of the journal can still write this.
    if (stored === "too_old") return null;
    return Object.hasOwn(NON_REFUNDABLE_WORDS, stored) ? (stored as NonRefundableReason) : "unexplained";
  },
});
