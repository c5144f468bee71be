/** Bounds a payment's row and its search terms, whatever a customer typed at checkout. */
import { MAX_LIST_LENGTH } from "../core/payment/payment.ts";

const MAX_TEXT_LENGTH = 300;

type Text = string | null | undefined;

export function boundedText(text: Text): string | undefined {
  return text?.trim().slice(0, MAX_TEXT_LENGTH) || undefined;
}

export function boundedList(texts: readonly Text[]): string[] {
  return [...new Set(texts.flatMap((text) => boundedText(text) ?? []))].slice(0, MAX_LIST_LENGTH);
}
