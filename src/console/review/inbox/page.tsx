import { counted, figure } from "../../../core/english.ts";
import { formatMoney } from "../../../core/money/money.ts";
import { countOf } from "../../../core/money/totals.ts";
import { MOST_AT_ONCE, VERBS } from "../../../core/refund/bulk.ts";
import type { Refusal } from "../../../core/refusal.ts";
import { confirmBulk, draftBulk } from "../../../features/review/operations/bulk.ts";
import { getInbox, type Inbox, MOST_JUDGED } from "../../../features/review/operations/inbox.ts";
import { previousOf } from "../../refunds/outcome.tsx";
import { action, type ConsoleApp, type Page, page } from "../../routing.tsx";
import { Banner, Card, Empty, Rows } from "../../ui/blocks.tsx";
import { attempt, NotListed } from "../../ui/filters.tsx";
import { Button, Form } from "../../ui/forms.tsx";
import { Pager } from "../../ui/pager.tsx";
import { useMayUse } from "../../ui/who-may.tsx";
import { useVisit, type Visit } from "../../visit.ts";
import { AttentionCard } from "../attention/card.tsx";
import { bulkPage } from "./bulk.tsx";
import { bulkListPage, bulkPath, RecentBulks } from "./bulk-list.tsx";
import { Filters, filtersIn } from "./filters.tsx";
import { WaitingRow } from "./rows.tsx";
import { VERB_WORDS } from "./words.ts";

/** The forms post to the inbox's own URL, so that a refusal shows the same filters and page. */
function ownAddress({ base, query }: Visit): string {
  const kept = new URLSearchParams({ ...filtersIn(query), ...(query.cursor && { cursor: query.cursor }) });
  return kept.size > 0 ? `${base}?${kept}` : base;
}

function Summary({ totals }: Pick<Inbox, "totals">) {
  const address = ownAddress(useVisit());
  const count = countOf(totals);
  const which = count > MOST_AT_ONCE ? `the first ${figure(MOST_AT_ONCE)}` : "all";
  return (
    <div class="workload">
      <ul class="totals">
        {totals.map((total) => (
          <li>
            <strong>{formatMoney(total.amountMinor, total.currency)}</strong> {counted(total.count, "request")}
          </li>
        ))}
      </ul>
      {count > 1 && (
        <div class="tools">
          {VERBS.map((verb) => (
            <Button action={address} hidden={{ verb, all: "true" }} least="approver">
              {VERB_WORDS[verb].act} {which}…
            </Button>
          ))}
        </div>
      )}
    </div>
  );
}

function WaitingList({ awaiting, agents }: Inbox) {
  const visit = useVisit();
  const address = ownAddress(visit);
  const rows = (
    <Rows>
      {awaiting.map((judged) => {
        const { madeBy, agentId } = judged.refund;
        return (
          <WaitingRow judged={judged} askedBy={madeBy ?? agents.find(({ id }) => id === agentId)?.name ?? agentId} />
        );
      })}
    </Rows>
  );
  if (!useMayUse("approver", "Approve selected…")) return rows;
  return (
    <Form action={address}>
      {rows}
      <div class="selection" data-list={`${visit.base}?${new URLSearchParams(filtersIn(visit.query))}`}>
        {VERBS.map((verb) => (
          <button type="submit" name="verb" value={verb}>
            {VERB_WORDS[verb].act} selected…
          </button>
        ))}
        <button type="button" class="clear-selection" hidden>
          Clear selection
        </button>
      </div>
    </Form>
  );
}

function NothingWaits() {
  const { base, query, actor } = useVisit();
  if (query.cursor || Object.keys(filtersIn(query)).length > 0) {
    return (
      <Empty title={query.cursor ? "There are no more." : "No waiting request matches."}>
        <a href={base}>See the whole inbox</a>
      </Empty>
    );
  }
  if (actor.workspace.archivedAt !== null) return <Empty title="Nothing waits for approval." />;
  return (
    <Empty title="Nothing waits for approval.">
      When an agent asks for a refund, it appears here. <a href={`${base}/setup`}>Check the set-up</a>
    </Empty>
  );
}

/** A URL that cannot be read is explained, and lists nothing that could be taken for a match. */
async function readInbox({ services, actor, query }: Visit): Promise<{ inbox: Inbox; refusal?: Refusal }> {
  const { list, refusal } = await attempt(() =>
    getInbox(services, actor, { ...filtersIn(query), cursor: query.cursor }),
  );
  return { inbox: list ?? { ...(await getInbox(services, actor)), awaiting: [], totals: [] }, refusal };
}

export const inboxPage: Page = async (visit) => {
  const { inbox, refusal } = await readInbox(visit);
  const { awaiting, totals, bulks } = inbox;
  const filters = filtersIn(visit.query);
  const isFiltered = Object.keys(filters).length > 0;
  const body = (
    <>
      <AttentionCard attention={inbox.attention} troubles={inbox} />
      <RecentBulks title="Under way" bulks={bulks.filter(({ finishedAt }) => finishedAt === null)} />
      <Card title={isFiltered ? "Awaiting approval, filtered" : "Awaiting approval"}>
        {totals.length > 0 && <Summary totals={totals} />}
        {inbox.isCutShort && (
          <Banner tone="warn">
            Only the first {figure(MOST_JUDGED)} were looked at. Add a filter to reach the rest.
          </Banner>
        )}
        {(isFiltered || totals.length > 0) && <Filters agents={inbox.agents} refusal={refusal} />}
        {refusal && <NotListed refusal={refusal} />}
        {!refusal && (awaiting.length === 0 ? <NothingWaits /> : <WaitingList {...inbox} />)}
      </Card>
      {!refusal && <Pager paging={inbox.paging} noun={["request", "requests"]} query={filters} />}
      <RecentBulks
        title="Bulk approvals and rejections"
        bulks={bulks.filter(({ finishedAt }) => finishedAt !== null)}
      />
    </>
  );
  return { title: "Inbox", section: "inbox", banner: await previousOf(visit), body };
};

export function inboxRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId", inboxPage);
  action(app, "/w/:workspaceId", inboxPage, async ({ services, actor, base, query }, typed) => {
    const { id } = await draftBulk(services, actor, { ...filtersIn(query), ...typed });
    return bulkPath(base, id);
  });
  page(app, "/w/:workspaceId/bulk", bulkListPage);
  page(app, "/w/:workspaceId/bulk/:bulkId", bulkPage);
  action(app, "/w/:workspaceId/bulk/:bulkId", bulkPage, async ({ services, actor, base, params }, typed) => {
    const id = params.bulkId ?? "";
    await confirmBulk(services, actor, { ...typed, id });
    return bulkPath(base, id);
  });
}
