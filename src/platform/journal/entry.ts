/** What is given to the journal: guards and writes, each as a name followed by its arguments. */

/** The Worker's table of guards and writes (`worker/journal/entries.ts`) fills this in, so no feature imports another for it. */
// biome-ignore lint/suspicious/noEmptyInterface: it is extended by declaration merging.
export interface Catalog {}

type CallOf<Table extends Record<keyof Table, (...values: never[]) => unknown>> = {
  [Name in keyof Table]: [Name, ...Parameters<Table[Name]>];
}[keyof Table];

export type Condition = CallOf<Catalog["conditions"]>;
/** What must still be true of a caller when their change is committed. */
export type CallerCheck = Extract<Condition, ["credentialIsValid" | "memberHasRole", unknown]>;
export type Write = CallOf<Catalog["writes"]>;

/** Committed whole, and only if every guard holds. */
export interface Entry {
  guards: Condition[];
  writes: Write[];
}
