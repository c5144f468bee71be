import { listAttention } from "../../../features/review/operations/attention.ts";
import type { Page } from "../../routing.tsx";
import { Card, Empty, Rows } from "../../ui/blocks.tsx";
import { attempt, NotListed } from "../../ui/filters.tsx";
import { Pager } from "../../ui/pager.tsx";
import { TroubledRow, TroublePills } from "./rows.tsx";
import { attentionTitle, TROUBLE_WORDS } from "./words.ts";
import { workspaceRows } from "./workspace-rows.tsx";

export const attentionPage: Page = async ({ services, actor, base, query }) => {
  const input = { trouble: query.trouble, cursor: query.cursor };
  const { list, refusal } = await attempt(() => listAttention(services, actor, input));
  if (!list) return { title: "Needs attention", section: "inbox", body: <NotListed refusal={refusal} /> };
  const { attention, trouble, records, paging } = list;
  const others = workspaceRows({ actor, base }, list);
  const toInbox = <a href={base}>Go to the inbox</a>;
  const body = (
    <>
      {Object.entries(others).map(
        ([title, rows]) =>
          rows.length > 0 && (
            <Card title={title}>
              <Rows>{rows}</Rows>
            </Card>
          ),
      )}
      <TroublePills attention={attention} current={trouble} />
      {trouble && records.length > 0 ? (
        <Card title={TROUBLE_WORDS[trouble].label} hint={TROUBLE_WORDS[trouble].hint}>
          <Rows>
            {records.map((record) => (
              <TroubledRow {...record} trouble={trouble} />
            ))}
          </Rows>
        </Card>
      ) : (
        <Card>
          <Empty title={attention.length > 0 ? "No more refunds on this list." : "No refund needs attention."}>
            {toInbox}
          </Empty>
        </Card>
      )}
      <Pager paging={paging} noun={["refund", "refunds"]} query={{ trouble }} />
    </>
  );
  return { title: attentionTitle(attention, Object.values(others).flat().length), section: "inbox", body };
};
