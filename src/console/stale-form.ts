/** A form saves only over what it showed. It sends those values back, and they are compared with the stored ones. */
import type { Typed, Visit } from "./visit.ts";

export type Entry = Typed[string] | undefined;

/** What a form's fields would show now, by name. Undefined if there is nothing to save over. */
export type StoredValues = (visit: Visit, typed: Typed) => Typed | undefined | Promise<Typed | undefined>;

export const listOf = (entry: Entry): string[] =>
  [entry ?? []]
    .flat()
    .filter((each) => each !== "")
    .map(String);

export const isSameEntry = (one: Entry, other: Entry): boolean =>
  JSON.stringify(listOf(one).sort()) === JSON.stringify(listOf(other).sort());

/** Someone has changed the field since it was shown, and to something other than what was typed. */
export function hasConflict({ shown, typed, stored }: Record<"shown" | "typed" | "stored", Entry>): boolean {
  return !isSameEntry(shown, stored) && !isSameEntry(typed, stored);
}

export function isStale(shown: Typed, typed: Typed, stored: Typed = {}): boolean {
  return Object.keys(stored).some((name) =>
    hasConflict({ shown: shown[name], typed: typed[name], stored: stored[name] }),
  );
}
