/** What the lists of payments and refunds share. */
import type { Child } from "hono/jsx";
import type { Refusal } from "../../core/refusal.ts";
import type { Paging } from "../../platform/operations/paging.ts";
import { useVisit } from "../visit.ts";
import { currenciesInHistory } from "../workspaces/frame.tsx";
import { currencySought } from "./amount-box.ts";
import { Banner, Card } from "./blocks.tsx";
import { FilterFields } from "./filters.tsx";
import { Input, type Option, Select, Submit } from "./forms.tsx";
import { Pager } from "./pager.tsx";

/** A date picker would drop a time, or a day that does not exist, from the URL. */
function DateFilter({ name, label }: { name: string; label: string }) {
  const value = useVisit().query[name];
  const fitsPicker = !value || new Date(value).toJSON()?.slice(0, 10) === value;
  return <Input type={fitsPicker ? "date" : undefined} {...{ name, label, value }} />;
}

/** A currency that the amount named is not put in the list, since the next amount may name another. */
function MoneyFilters({ label }: { label: string }) {
  const visit = useVisit();
  const { amount, currency } = visit.query;
  const sought = currencySought(visit);
  const codes = [...new Set([...currenciesInHistory(visit), ...(currency && sought ? [sought] : [])])].sort();
  return (
    <>
      <Input
        name="amount"
        label={label}
        value={amount}
        hint={!currency && sought && `Read as ${sought.toUpperCase()}.`}
      />
      <Select
        name="currency"
        label="Currency"
        value={currency && sought}
        options={[["", "Any"], ...codes.map((code): Option => [code, code.toUpperCase()])]}
      />
    </>
  );
}

export function Search(props: { amountLabel: string; refusal: Refusal | undefined; children: Child }) {
  const { query } = useVisit();
  const isFiltered = Object.entries(query).some(([name, value]) => value && name !== "query" && name !== "cursor");
  return (
    <search class="card">
      <form method="get">
        <FilterFields refusal={props.refusal}>
          <div class="search">
            <Input type="search" name="query" label="Name, e-mail, order, card digits or amount" value={query.query} />
            <Submit kind="primary">Search</Submit>
          </div>
          <details open={isFiltered}>
            <summary>Filters</summary>
            <div class="fields">
              <MoneyFilters label={props.amountLabel} />
              {props.children}
              <DateFilter name="from" label="From" />
              <DateFilter name="to" label="To" />
            </div>
            <div class="tools">
              <Submit>Filter</Submit>
              {isFiltered && <a href="?">Clear filters</a>}
            </div>
          </details>
        </FilterFields>
      </form>
    </search>
  );
}

interface ResultsProps {
  list: { paging: Paging; isLoose: boolean };
  noun: [one: string, many: string];
  children: Child;
}

export function Results({ list, noun, children }: ResultsProps) {
  return (
    <>
      {list.isLoose && <Banner tone="warn">Nothing matches exactly. Check that these are the right ones.</Banner>}
      <Card>{children}</Card>
      <Pager paging={list.paging} noun={noun} />
    </>
  );
}
