import { STATUSES } from "../core/refund.ts";
import { browseRefunds } from "../operations/refunds.ts";
import { RefundRows, Who } from "./payments/rows.tsx";
import type { Page } from "./routing.tsx";
import { resultsOf, Search } from "./search.tsx";
import { Empty } from "./ui/blocks.tsx";
import { type Option, Select } from "./ui/forms.tsx";
import { OutsideRefundRow } from "./ui/outside-refund.tsx";
import { STATUS_LOOKS } from "./ui/text.tsx";

export const refundsPage: Page = async ({ services, actor, base, query }) => {
  const { status, from, to, cursor } = query;
  const search = () => browseRefunds(services, actor, { query: query.query?.trim(), status, from, to, cursor });
  const { content } = await resultsOf(search, ["refund", "refunds"], ({ refunds, outsideRefunds }) =>
    refunds.length + outsideRefunds.length === 0 ? (
      <Empty title="No refund found.">Try fewer filters, or one part of the name.</Empty>
    ) : (
      <RefundRows refunds={refunds}>
        {outsideRefunds.map((made) => (
          <OutsideRefundRow
            refund={made}
            href={`${base}/payments/${made.paymentId}`}
            title={<Who customer={made.customer} otherwise="" />}
          />
        ))}
      </RefundRows>
    ),
  );
  const body = (
    <>
      <Search>
        <Select
          name="status"
          label="Status"
          value={status}
          options={[["", "Any"], ...STATUSES.map((each): Option => [each, STATUS_LOOKS[each].label])]}
        />
      </Search>
      {content}
    </>
  );
  return { title: "Refunds", section: "refunds", body };
};
