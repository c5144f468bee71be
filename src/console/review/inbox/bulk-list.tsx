/** Links to the latest bulk approvals and rejections. */

import { listBulks, MOST_LISTED } from "../../../features/review/operations/bulk.ts";
import type { Bulk } from "../../../features/review/queries/bulk.ts";
import type { Page } from "../../routing.tsx";
import { Badge, Card, Empty, Row, Rows } from "../../ui/blocks.tsx";
import { Time } from "../../ui/text.tsx";
import { useVisit } from "../../visit.ts";
import { VERB_WORDS } from "./words.ts";

export const bulkPath = (base: string, id: string): string => `${base}/bulk/${id}`;

function BulkRows({ bulks }: { bulks: Bulk[] }) {
  const { base } = useVisit();
  return (
    <Rows>
      {bulks.map(({ id, verb, email, confirmedAt, createdAt, finishedAt }) => (
        <Row
          href={bulkPath(base, id)}
          title={VERB_WORDS[verb].noun}
          aside={finishedAt === null ? <Badge tone="info">Running</Badge> : <Badge tone="plain">Finished</Badge>}
          detail={[email, " · ", <Time at={confirmedAt ?? createdAt} />]}
        />
      ))}
    </Rows>
  );
}

export function RecentBulks({ title, bulks }: { title: string; bulks: Bulk[] }) {
  if (bulks.length === 0) return null;
  return (
    <Card title={title} hint={<a href={`${useVisit().base}/bulk`}>See all bulk approvals and rejections</a>}>
      <BulkRows bulks={bulks} />
    </Card>
  );
}

export const bulkListPage: Page = async ({ services, actor }) => {
  const bulks = await listBulks(services, actor);
  const body = (
    <Card
      hint={`This lists up to ${MOST_LISTED} from the last 30 days. Older decisions are in each refund's timeline.`}
    >
      {bulks.length === 0 ? (
        <Empty title="There has been no bulk approval or rejection." />
      ) : (
        <BulkRows bulks={bulks} />
      )}
    </Card>
  );
  return { title: "Bulk approvals and rejections", section: "inbox", body };
};
