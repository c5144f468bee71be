/** A refusal as a person should read it. */
import type { Refusal, RefusalCode } from "../../core/refusal.ts";
import { asWords, localTime } from "./text.tsx";

/** The usual words for these instruct an agent. */
const FOR_STAFF: Partial<Record<RefusalCode, string>> = {
  internal_error: "Something went wrong. Load the page again to see where things stand.",
  payment_not_found: "No payment has that id. Look for it under Payments.",
  refund_not_found: "No such refund. Look for it under Refunds.",
};

const INSTRUCTS_AN_AGENT = /\b(ask|tell) the user\b|^Do not guess|^That is amountMinor/i;

function withoutAdviceToAgents(detail: string): string {
  const sentences = detail.replace(/,? with the same requestKey/, "").split(/(?<=\.) /);
  return sentences.filter((sentence, index) => index === 0 || !INSTRUCTS_AN_AGENT.test(sentence)).join(" ");
}

/** The core gives a time to wait for in UTC, as an agent needs it. One that was typed is quoted, and stays. */
export function withLocalTimes(words: string, timeZone: string): string {
  return words.replace(/(?<= )\d{4}-\d\d-\d\dT[\d:.]{12}Z(?=\.)/g, (iso) =>
    Number.isNaN(Date.parse(iso)) ? iso : localTime(Date.parse(iso), timeZone),
  );
}

/** An operation's `amountMinor` is a form's `amount`. */
export function formFieldOf({ field = "" }: Refusal): string {
  return field.replace(/Minor\b/, "");
}

/** A refusal may begin with its field's name. The field's label takes its place. */
export function inWords(refusal: Refusal, label?: string): string {
  const { code, field = "" } = refusal;
  const detail = FOR_STAFF[code] ?? withoutAdviceToAgents(refusal.detail);
  if (!detail.startsWith(`${field} `)) return detail;
  const name = label?.replace(/ \(.*\)$/, "") ?? asWords(formFieldOf(refusal));
  // Unquoted, a longer label would run into the sentence.
  const isNoun = /^[\w-]+( [\w-]+)?( in [A-Z]{3})?$/.test(name);
  return (isNoun || !label ? name : `“${name}”`) + detail.slice(field.length);
}
