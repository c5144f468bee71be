import {
  type Attention,
  FIRST_FEW,
  stillTroubled,
  type WorkspaceTroubles,
} from "../../../features/review/operations/attention.ts";
import { Card, Rows } from "../../ui/blocks.tsx";
import { useVisit } from "../../visit.ts";
import { TroubledRow } from "./rows.tsx";
import { attentionTitle, TROUBLE_WORDS, withCount } from "./words.ts";
import { workspaceRows } from "./workspace-rows.tsx";

/** The counts, and the most urgent few. What a pause holds is only counted. */
export function AttentionCard({ attention: found, troubles }: { attention: Attention; troubles: WorkspaceTroubles }) {
  const visit = useVisit();
  const attention = stillTroubled(found, visit.services, visit.actor);
  const others = Object.values(workspaceRows(visit, troubles)).flat();
  if (attention.length + others.length === 0) return null;
  const refunds = attention
    .filter(({ trouble }) => trouble !== "paused")
    .flatMap(({ trouble, records }) => records.map((record) => <TroubledRow {...record} trouble={trouble} />));
  const rows = [...others, ...refunds.slice(0, FIRST_FEW)];
  const summary = (
    <>
      {attention.map(({ trouble, count }) => `${withCount(TROUBLE_WORDS[trouble].label, count)} · `)}
      <a href={`${visit.base}/attention`}>See all</a>
    </>
  );
  return (
    <Card title={attentionTitle(attention, others.length)} hint={attention.length > 0 && summary}>
      {rows.length > 0 && <Rows>{rows}</Rows>}
    </Card>
  );
}
