/** Fits a refusal, already worded for staff, to the form that it is shown on. */
import type { Refusal } from "../../core/refusal.ts";
import { asWords } from "./text.tsx";

/** An operation's `amountMinor` is a form's `amount`. */
export function formFieldOf({ field = "" }: Refusal): string {
  return field.replace(/Minor\b/, "");
}

/** A refusal may begin with its field's name. The field's label takes its place. */
export function inWords(refusal: Refusal, label?: string): string {
  const { detail, field = "" } = refusal;
  if (!detail.startsWith(`${field} `)) return detail;
  const name = label?.replace(/ \(.*\)$/, "") ?? asWords(formFieldOf(refusal));
  // Unquoted, a longer label would run into the sentence.
  const isNoun = /^[\w-]+( [\w-]+)?( in [A-Z]{3})?$/.test(name) && !name.endsWith(" contains");
  return (isNoun || !label ? name : `“${name}”`) + detail.slice(field.length);
}
