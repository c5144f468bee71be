/** The requests of a bulk approval or rejection, in groups that each say their count and total. */

import type { Child } from "hono/jsx";
import { counted } from "../../../core/english.ts";
import { formatMoney } from "../../../core/money/money.ts";
import { formatTotals, totalsOf } from "../../../core/money/totals.ts";
import { refundPath } from "../../../core/paths.ts";
import { isDeed } from "../../../core/refund/bulk.ts";
import { statusAt } from "../../../core/refund/refund.ts";
import type { BulkRow } from "../../../features/review/queries/bulk.ts";
import { Badge, Card, Row, Rows } from "../../ui/blocks.tsx";
import { asWords, Customer, StatusBadge, Untrusted } from "../../ui/text.tsx";
import { useVisit } from "../../visit.ts";
import { ConcernBadges } from "./rows.tsx";
import { WHY_NOT } from "./words.ts";

export const sumOf = (rows: readonly BulkRow[]): string => formatTotals(totalsOf(rows.map(({ refund }) => refund)));

function ItemRow({ row: { item, refund, payment }, withStatus }: { row: BulkRow; withStatus?: boolean }) {
  const { reason } = refund.submitted;
  const { outcome } = item;
  const facts = [
    `${refund.amountMinor === payment.amountMinor ? "All" : "Part"} of ${formatMoney(payment.amountMinor, payment.currency)}`,
    payment.orderId && `Order ${payment.orderId}`,
    reason && asWords(reason),
  ];
  const note = withStatus ? (
    <StatusBadge status={statusAt(refund, useVisit().services.now())} />
  ) : (
    item.needsSecondVote && !item.isLeftOut && <Badge tone="info">First of two</Badge>
  );
  return (
    <Row
      href={refundPath(refund.id)}
      title={[<Customer payment={payment} />, " ", <ConcernBadges codes={item.concerns} />]}
      aside={formatMoney(refund.amountMinor, refund.currency)}
      detail={outcome && !isDeed(outcome) ? WHY_NOT[outcome] : <Untrusted text={facts.filter(Boolean).join(" · ")} />}
      note={note}
    />
  );
}

export function Group(props: { title: string; hint?: Child; rows: BulkRow[]; withStatus?: boolean }) {
  const { title, hint, rows, withStatus } = props;
  if (rows.length === 0) return null;
  return (
    <Card title={`${title}: ${counted(rows.length, "request")}, for ${sumOf(rows)}`} hint={hint}>
      <Rows>
        {rows.map((row) => (
          <ItemRow row={row} withStatus={withStatus} />
        ))}
      </Rows>
    </Card>
  );
}
