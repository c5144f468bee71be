/** What the lists of payments and refunds share. */
import type { Child } from "hono/jsx";
import { Refused } from "../core/refusal.ts";
import type { Paging } from "../operations/paging.ts";
import { Banner, Card } from "./ui/blocks.tsx";
import { Input, Submit } from "./ui/forms.tsx";
import { Pager } from "./ui/pager.tsx";
import { inWords } from "./ui/refusal-words.ts";
import { useVisit } from "./visit.ts";

export function Search({ children }: { children: Child }) {
  const { query } = useVisit();
  const isFiltered = Object.entries(query).some(([name, value]) => value && name !== "query" && name !== "cursor");
  return (
    <search class="card">
      <form method="get">
        <div class="search">
          <Input type="search" name="query" label="Name, e-mail, order or id" value={query.query} />
          <Submit kind="primary">Search</Submit>
        </div>
        <details open={isFiltered}>
          <summary>Filters</summary>
          <div class="fields">
            {children}
            <Input type="date" name="from" label="From" value={query.from} />
            <Input type="date" name="to" label="To" value={query.to} />
          </div>
        </details>
      </form>
    </search>
  );
}

/** A filter that cannot be read is explained beside the form, which keeps what was typed. */
export async function resultsOf<List extends { paging: Paging; isLoose: boolean }>(
  search: () => Promise<List>,
  noun: [one: string, many: string],
  show: (list: List) => Child,
): Promise<{ content: Child }> {
  try {
    const list = await search();
    const warning = list.isLoose && <Banner tone="warn">Only a part of what you typed matched.</Banner>;
    return { content: [warning, <Card>{show(list)}</Card>, <Pager paging={list.paging} noun={noun} />] };
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    return { content: <Banner tone="bad">{inWords(error.refusal)}</Banner> };
  }
}
