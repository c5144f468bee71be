import { appendFileSync, existsSync, readFileSync, truncateSync } from "node:fs";

export interface Journal<Entry> {
  restore: Entry[];
  journal(entry: Entry): void;
}

/** A JSON-lines file from which a stand-in rebuilds its state. */
export function openJournal<Entry>(file: string): Journal<Entry> {
  const bytes = existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
  // A crash can leave half a line, which the next entry must not be joined to.
  const complete = bytes.subarray(0, bytes.lastIndexOf("\n") + 1);
  if (complete.length < bytes.length) truncateSync(file, complete.length);
  const lines = complete.toString().split("\n").slice(0, -1);
  return {
    restore: lines.map((line) => JSON.parse(line)),
    journal: (entry) => appendFileSync(file, `${JSON.stringify(entry)}\n`, { mode: 0o600 }),
  };
}
