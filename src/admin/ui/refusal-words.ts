/** A refusal as a person should read it. */
import type { Refusal, RefusalCode } from "../../core/refusal.ts";
import { asWords } from "./text.tsx";

/** The usual words for these instruct an agent. */
const FOR_STAFF: Partial<Record<RefusalCode, string>> = {
  internal_error: "Something went wrong. Load the page again to see where things stand.",
  payment_not_found: "No payment has that id. Look for it under Payments.",
  refund_not_found: "No such refund. Look for it under Refunds.",
};

/** An operation's `amountMinor` is a form's `amount`. */
export function formFieldOf({ field = "" }: Refusal): string {
  return field.replace(/Minor\b/, "");
}

/** A refusal may begin with its field's name. The field's label takes its place. */
export function inWords(refusal: Refusal, label?: string): string {
  const { code, field = "" } = refusal;
  const detail = FOR_STAFF[code] ?? refusal.detail;
  if (!detail.startsWith(`${field} `)) return detail;
  const name = label?.replace(/ \(.*\)$/, "") ?? asWords(formFieldOf(refusal));
  // Unquoted, a longer label would run into the sentence.
  const isNoun = /^[\w-]+( [\w-]+)?( in [A-Z]{3})?$/.test(name);
  return (isNoun || !label ? name : `“${name}”`) + detail.slice(field.length);
}
