import { STAFF, STATUSES } from "../../core/refund/refund.ts";
import { browseRefunds, MADE_DIRECTLY } from "../../features/refunds/operations/lists.ts";
import { listAskers } from "../../features/review/operations/inbox.ts";
import { RefundRows } from "../payments/rows.tsx";
import type { Page } from "../routing.tsx";
import { moneySought } from "../ui/amount-box.ts";
import { Empty } from "../ui/blocks.tsx";
import { attempt, NotListed } from "../ui/filters.tsx";
import { type Option, Select } from "../ui/forms.tsx";
import { Results, Search } from "../ui/search.tsx";
import { STATUS_LOOKS } from "../ui/text.tsx";

const STATUS_OPTIONS: Option[] = [["", "Any"], ...STATUSES.map((each): Option => [each, STATUS_LOOKS[each].label])];

export const refundsPage: Page = async (visit) => {
  const { services, actor } = visit;
  const { query, status, agentId, from, to, cursor } = visit.query;
  const { list, refusal } = await attempt(() =>
    browseRefunds(services, actor, { query, status, agentId, from, to, cursor, ...moneySought(visit) }),
  );
  const agents = list?.agents ?? (await listAskers(services, actor));
  const body = (
    <>
      <Search amountLabel="Amount" refusal={refusal}>
        <Select name="status" label="Status" value={status} options={STATUS_OPTIONS} />
        <Select
          name="agentId"
          label="Agent"
          value={agentId}
          options={[
            ["", "Any"],
            ...agents.map(({ id, name }): Option => [id, name]),
            [STAFF, "Staff"],
            [MADE_DIRECTLY, "Directly at the provider"],
          ]}
        />
      </Search>
      {refusal && <NotListed refusal={refusal} />}
      {list && (
        <Results list={list} noun={["refund", "refunds"]}>
          {list.refunds.length === 0 ? (
            <Empty title="No refund found.">Try fewer filters, or one part of the name.</Empty>
          ) : (
            <RefundRows refunds={list.refunds} />
          )}
        </Results>
      )}
    </>
  );
  return { title: "Refunds", section: "refunds", body };
};
