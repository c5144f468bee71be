/** How loosely typed text meets stored text: both are folded the same way, then matched exactly. */

/** Pairs of words grow with the square of a name's length, so only this many words count. */
const MAX_NAME_WORDS = 10;

/** Letters that people type without their stroke, though Unicode does not decompose them. */
const PLAIN_LETTERS: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", đ: "d", ð: "d", ł: "l", ı: "i" };
/** Letters that cards and passports spell with two. */
const SPELT_OUT: Record<string, string> = { ä: "ae", ö: "oe", ü: "ue", ø: "oe", å: "aa" };

/** Without case, accents, invisible characters or stray spaces. */
export function fold(text: string): string {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]|\p{Cf}/gu, "")
    .replace(/[ßæœøđðłı]/g, (letter) => PLAIN_LETTERS[letter] ?? letter)
    .replace(/\s+/g, " ")
    .trim();
}

/** "O'Brien-Díaz" is "obrien" and "diaz". */
export function nameWords(text: string): string[] {
  const words =
    fold(text)
      .replace(/['’`´]/g, "")
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return [...new Set(words)].slice(0, MAX_NAME_WORDS);
}

/** "Müller" is written so, and as "Mueller". "山田 太郎" is written so, and as one word. */
export function spellingsOf(name: string): string[] {
  const composed = name.normalize("NFKC").toLowerCase();
  const speltOut = composed.replace(/[äöüøå]/g, (letter) => SPELT_OUT[letter] ?? letter);
  const isEastAsian = /^[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\s]+$/u.test(composed);
  return [
    ...new Set([name, speltOut === composed ? name : speltOut, isEastAsian ? composed.replace(/[\s・]/g, "") : name]),
  ];
}

/** The words of a text that could be an order's number, as "880412" is in "Tea Corner - Order #880412". */
export function numbersIn(text: string): string[] {
  const tokens = fold(text).match(/[\p{L}\p{N}]+(?:[-_/][\p{L}\p{N}]+)*/gu) ?? [];
  return [...new Set(tokens.filter((token) => /\d/.test(token) && token.length >= 3))];
}
