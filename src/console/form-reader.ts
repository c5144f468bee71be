/** From what a browser sends to the typed values that operations take. */
import * as z from "zod";
import { amountOf, checkCurrency, typedAmount } from "../platform/operations/change.ts";
import * as fields from "../platform/operations/fields.ts";
import { invalid, parseInput } from "../platform/operations/operation.ts";
import type { Typed } from "./visit.ts";

const shownSchema = z.record(z.string(), z.union([z.string(), z.array(z.string())]));

/** The hidden fields that every `Form` posts. */
export interface Drawing {
  /** Random, and new each time that the form is drawn. */
  once?: string;
  /** The stored value of each field, when the form was drawn. */
  shown?: Typed;
}

export function drawingOf(once: unknown, shown: unknown): Drawing {
  const drawing = { once: typeof once === "string" ? once : undefined };
  if (shown === undefined) return drawing;
  try {
    return { ...drawing, shown: shownSchema.parse(JSON.parse(String(shown))) };
  } catch {
    throw invalid("form", "could not be read. Load the page again.");
  }
}

const MEANS_NONE = /^(off|none|no)$/i;
const MEANS_FOR_EVER = /^for ?ever$/i;

/** An empty field reads as undefined. One that cannot be read is refused under its own name. */
export class FormReader {
  readonly #typed: Typed;

  constructor(typed: Typed) {
    this.#typed = typed;
  }

  get names(): string[] {
    return Object.keys(this.#typed);
  }

  text(name: string): string | undefined {
    const value = this.#typed[name] ?? "";
    if (typeof value !== "string") throw invalid(name, "must be given once, as text.");
    return value.trim() || undefined;
  }

  /** One ticked box arrives as a single value, and none as nothing. */
  list(name: string): string[] {
    return [this.#typed[name] ?? []].flat();
  }

  flag(name: string): boolean | undefined {
    return this.#as(name, fields.truth.optional());
  }

  /** Its range is for the operation to check. */
  integer(name: string): number | undefined {
    const text = this.text(name);
    return text === undefined
      ? undefined
      : /^(\d+|\d{1,3}(,\d{3})+)$/.test(text)
        ? Number(text.replaceAll(",", ""))
        : Number.NaN;
  }

  /** A number of days. "For ever", which an empty field shows, means what an empty field does. */
  optionalDays(name: string): number | undefined {
    const text = this.text(name) ?? "";
    return MEANS_FOR_EVER.test(text) || MEANS_NONE.test(text) ? undefined : this.integer(name);
  }

  currency(name = "currency"): string {
    const currency = this.#as(name, fields.currency);
    checkCurrency(name, currency);
    return currency;
  }

  /** In minor units. */
  amount(name: string, currency: string): number {
    return amountOf(name, this.#as(name, typedAmount), currency);
  }

  /** "Off" and "None", which an empty field shows, mean what an empty field does. */
  optionalAmount(name: string, currency: string): number | undefined {
    const text = this.text(name);
    return text === undefined || MEANS_NONE.test(text) ? undefined : this.amount(name, currency);
  }

  #as<Value>(name: string, schema: z.ZodType<Value>): Value {
    return parseInput(z.object({ [name]: schema }), { [name]: this.text(name) })[name] as Value;
  }
}
