/** Counts and lists, as the console and its messages write them. */

export function figure(count: number): string {
  return count.toLocaleString("en-US");
}

/** "1 refund", "1,200 refunds". */
export function counted(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** "a, b, and c". */
export function andList(items: Iterable<string>): string {
  return new Intl.ListFormat("en-US").format(items);
}

/** "a, b, or c". */
export function orList(items: Iterable<string>): string {
  return new Intl.ListFormat("en-US", { type: "disjunction" }).format(items);
}
