/** One currency's statement, and the page of rows that each of its lines opens. */
import { counted, figure } from "../../core/english.ts";
import { formatMoney } from "../../core/money/money.ts";
import { LINES, type Line, type Statement } from "../../core/money/statement.ts";
import type { Agent } from "../../core/policy/policy.ts";
import type { Period } from "../../core/time/period.ts";
import { listLineRows } from "../../features/reports/operations/reports.ts";
import type { Movement } from "../../features/reports/queries/movements.ts";
import type { Page } from "../routing.tsx";
import { agentName } from "../ui/agent-name.ts";
import { Badge, Card, Empty, Row, Rows } from "../ui/blocks.tsx";
import { Pager } from "../ui/pager.tsx";
import { Time, Untrusted } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";
import { periodName } from "./period.tsx";

const WORDS: Record<Line, { label: string; meaning: string }> = {
  refunded: { label: "Refunded here", meaning: "Refunds made through Refundgate that succeeded in this period." },
  reversed: {
    label: "Reversed",
    meaning: "Refunds that failed in this period after they had succeeded, whenever that was.",
  },
  net: { label: "Net refunded here", meaning: "Refunded here, less what was reversed. These are the CSV's rows." },
  elsewhere: {
    label: "Refunded elsewhere",
    meaning: "Refunds of stored payments that were made at the provider in this period, pending ones too.",
  },
  elsewhere_reversed: {
    label: "Reversed elsewhere",
    meaning: "Refunds made at the provider whose failure was noticed in this period.",
  },
  total: { label: "Net refunded in all", meaning: "Here and elsewhere, less what was reversed." },
  pending: {
    label: "Still pending",
    meaning: "Sent by the end of this period, and still pending at the provider today. In no total until they succeed.",
  },
  unknown: {
    label: "Outcome still unknown",
    meaning: "Sent by the end of this period, with no certain answer today. In no total until they succeed.",
  },
};

export function StatementCard({ statement, period }: { statement: Statement; period: Period }) {
  const { currency, lines } = statement;
  const { base } = useVisit();
  const shown = LINES.filter((line) => line !== "elsewhere_reversed" || lines[line].count > 0);
  return (
    <Card title={`Statement in ${currency.toUpperCase()}`}>
      <table class="figures">
        <thead>
          <tr>
            <th scope="col">Line</th>
            <th scope="col">Rows</th>
            <th scope="col">Amount</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((line) => (
            <tr class={line === "net" || line === "total" ? "sum" : undefined}>
              <th scope="row">
                <a href={`${base}/statement?${new URLSearchParams({ ...period, currency, line })}`}>
                  {WORDS[line].label}
                </a>
              </th>
              <td>{figure(lines[line].count)}</td>
              <td>{formatMoney(lines[line].amountMinor, currency)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Card>
  );
}

function MovementRow({ movement, agents }: { movement: Movement; agents: Agent[] }) {
  const { refundId, paymentId, customer, providerPaymentId, movedMinor, currency, agentId, answer, at } = movement;
  const { base } = useVisit();
  return (
    <Row
      href={refundId ? `/admin/refunds/${refundId}` : `${base}/payments/${paymentId}`}
      title={<Untrusted text={customer ?? providerPaymentId} />}
      aside={formatMoney(movedMinor, currency)}
      detail={[
        <Time at={at} />,
        " · ",
        agentId ? agentName(agents, agentId) : <Badge tone="warn">Outside Refundgate</Badge>,
      ]}
      note={answer?.refundId}
    />
  );
}

export const linePage: Page = async ({ services, actor, base, query }) => {
  const { month, from, to, cursor } = query;
  const input = { month, from, to, cursor, line: query.line ?? "total", currency: query.currency };
  const { period, line, currency, sum, rows, agents, paging } = await listLineRows(services, actor, input);
  const body = (
    <>
      <p>
        <a href={`${base}/overview?${new URLSearchParams({ ...period })}`}>Overview of {periodName(period)}</a>
      </p>
      <Card hint={WORDS[line].meaning}>
        {sum.count > 0 && (
          <p class="figure">
            {formatMoney(sum.amountMinor, currency)}
            <small>in {counted(sum.count, "row")}, oldest first</small>
          </p>
        )}
        {rows.length === 0 && <Empty title="This line has no rows." />}
        <Rows>
          {rows.map((movement) => (
            <MovementRow movement={movement} agents={agents} />
          ))}
        </Rows>
      </Card>
      <Pager paging={paging} noun={["row", "rows"]} />
    </>
  );
  return { title: `${WORDS[line].label}, ${currency.toUpperCase()}`, section: "overview", body };
};
