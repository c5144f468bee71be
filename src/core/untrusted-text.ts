/** Direction overrides, control characters and characters with no width. The joiners are left: scripts and emoji need them. */
const HIDDEN = /(?![\n\t]|\u200c|\u200d|\ufe0f)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Makes what is hidden visible, so that the text that a person reads is the text that is there. */
export function neutralize(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(HIDDEN, "\ufffd")
    .replace(/(\p{M}{4})\p{M}+/gu, "$1")
    .replace(/\n\s*\n/g, "\n\n");
}
