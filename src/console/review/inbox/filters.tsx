import { REASONS, STAFF } from "../../../core/refund/refund.ts";
import type { Refusal } from "../../../core/refusal.ts";
import { filterFields, type Inbox } from "../../../features/review/operations/inbox.ts";
import { FilterFields } from "../../ui/filters.tsx";
import { Input, type Option, Select, Submit } from "../../ui/forms.tsx";
import { asWords } from "../../ui/text.tsx";
import { useRole, useVisit, type Visit } from "../../visit.ts";

/** The filters that the URL sets. */
export function filtersIn(query: Visit["query"]): Record<string, string> {
  const given = Object.keys(filterFields).map((name) => [name, query[name]?.trim()]);
  return Object.fromEntries(given.filter(([, value]) => value));
}

export function Filters({ agents, refusal }: Pick<Inbox, "agents"> & { refusal: Refusal | undefined }) {
  const { query, base } = useVisit();
  const isFiltered = Object.keys(filtersIn(query)).length > 0;
  const askers = agents.map(({ id, name }): Option => [id, name]);
  const reasons = REASONS.map((reason): Option => [reason, asWords(reason)]);
  return (
    <details class="filters" open={isFiltered}>
      <summary>Filters</summary>
      <form method="get" action={base} class="stack">
        <div class="fields">
          <FilterFields refusal={refusal}>
            <Input
              type="search"
              name="customer"
              label="Customer"
              hint="Name, e-mail address or customer id."
              value={query.customer}
            />
            <Select
              name="agentId"
              label="Agent"
              value={query.agentId}
              options={[["", "Any"], ...askers, [STAFF, "Staff"]]}
            />
            <Select name="reason" label="Reason" value={query.reason} options={[["", "Any"], ...reasons]} />
            <Input type="search" name="reference" label="Reference contains" value={query.reference} />
          </FilterFields>
        </div>
        <div class="tools">
          {useRole("approver") && (
            <label class="choice">
              <input type="checkbox" name="mine" value="true" checked={query.mine === "true"} />I can decide
            </label>
          )}
          <Submit>Filter</Submit>
          {isFiltered && <a href={base}>Clear filters</a>}
        </div>
      </form>
    </details>
  );
}
