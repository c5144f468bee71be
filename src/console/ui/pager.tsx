import { figure } from "../../core/english.ts";
import { MOST_COUNTED } from "../../platform/database/page-queries.ts";
import type { Paging } from "../../platform/operations/paging.ts";
import { useVisit, type Visit } from "../visit.ts";

interface PagerProps {
  paging: Paging;
  noun: [one: string, many: string];
  /** The filters that its links keep. By default, those of this page's URL. */
  query?: Record<string, string | undefined>;
}

function countInWords(count: number, [one, many]: PagerProps["noun"]): string {
  return `${figure(Math.min(count, MOST_COUNTED))}${count > MOST_COUNTED ? "+" : ""} ${count === 1 ? one : many}`;
}

/** This page's URL, with some of its fields changed. Empty ones are left out. */
export function addressWith(query: Visit["query"], changes: Visit["query"]): string {
  const fields = Object.entries({ ...query, done: "", ...changes });
  return `?${new URLSearchParams(fields.filter((field): field is [string, string] => Boolean(field[1])))}`;
}

/** Both links come from the ledger and the URL alone, so they hold after a reload and in another tab. */
export function Pager({ paging: { count, previous, next }, noun, query }: PagerProps) {
  const visit = useVisit();
  const isFirst = !visit.query.cursor?.trim();
  if (isFirst && count === 0) return null;
  const addressAt = (cursor: string | undefined): string => addressWith(query ?? visit.query, { cursor });
  return (
    <nav class="pager" aria-label="Pages">
      {!isFirst && (
        <a class="button" rel="prev" href={addressAt(previous)}>
          Previous
        </a>
      )}
      <span>{countInWords(count, noun)}</span>
      {next && (
        <a class="button" rel="next" href={addressAt(next)}>
          Next
        </a>
      )}
    </nav>
  );
}
