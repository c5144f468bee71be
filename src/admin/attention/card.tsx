import { formatMoney } from "../../core/money.ts";
import { refundPath } from "../../core/paths.ts";
import type { Connection } from "../../core/policy.ts";
import { causeWords } from "../../core/words.ts";
import type { RefundRecord } from "../../ledger/refund-search.ts";
import type { Attention } from "../../operations/attention.ts";
import { lacking, lackWords, whyNotWorking } from "../../payments/health.ts";
import { ATTENTION_WORDS } from "../refund/words.ts";
import { Badge, Card, Row, Rows } from "../ui/blocks.tsx";
import { Customer, StatusBadge } from "../ui/text.tsx";

import { useVisit } from "../visit.ts";

function TroubledRow({ refund, payment }: RefundRecord) {
  return (
    <Row
      href={refundPath(refund.id)}
      title={<Customer payment={payment} />}
      aside={formatMoney(refund.amountMinor, refund.currency)}
      detail={
        refund.attention
          ? ATTENTION_WORDS[refund.attention]
          : refund.waitingOn
            ? causeWords(refund.waitingOn, refund.currency, "staff")
            : "Refundgate is checking with the provider."
      }
      note={<StatusBadge status={refund.status} />}
    />
  );
}

function troubleOf(connection: Connection) {
  const { id, name } = connection;
  const problem = whyNotWorking(connection);
  if (problem) return { id, name, detail: problem, note: <Badge tone="bad">Not working</Badge> };
  const missing = lacking(connection, "to_save", "advised");
  if (missing.length === 0) return [];
  const detail = `${lackWords(missing)} Refunds are still sent.`;
  return { id, name, detail, note: <Badge tone="warn">Permissions to add</Badge> };
}

export function AttentionCard({ attention }: { attention: Attention }) {
  const { actor, base } = useVisit();
  const needingAttention = attention.refunds;
  const troubled = actor.connections.flatMap(troubleOf);
  return (
    <>
      {needingAttention.length + troubled.length > 0 && (
        <Card title="Needs attention">
          <Rows>
            {troubled.map(({ id, name, detail, note }) => (
              <Row href={`${base}/connections/${id}`} title={name} detail={detail} note={note} />
            ))}
            {needingAttention.map((record) => (
              <TroubledRow {...record} />
            ))}
          </Rows>
        </Card>
      )}
    </>
  );
}
