/** One currency's statement, and the page of rows that each of its lines opens. */
import { counted, figure, orList } from "../../core/english.ts";
import { formatMoney } from "../../core/money/money.ts";
import { LINES, type Line, type Statement } from "../../core/money/statement.ts";
import type { Agent } from "../../core/policy/policy.ts";
import type { Period } from "../../core/time/period.ts";
import { listLineRows } from "../../features/reports/operations/reports.ts";
import type { Movement } from "../../features/reports/queries/movements.ts";
import { connectionsInScope, type MemberActor } from "../../platform/operations/operation.ts";
import { providerKind } from "../../providers/registry.ts";
import type { Page } from "../routing.tsx";
import { agentName } from "../ui/agent-name.ts";
import { Badge, Card, Empty, Row, Rows } from "../ui/blocks.tsx";
import { Pager } from "../ui/pager.tsx";
import { Time, Untrusted } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";
import { periodName } from "./period.tsx";

/** Such as "directly in Stripe or Clip". */
function directlyIn(actor: MemberActor): string {
  const providers = new Set(connectionsInScope(actor).map(({ provider }) => providerKind(provider).label));
  return providers.size > 0 ? `directly in ${orList([...providers].sort())}` : "directly at the provider";
}

export const useDirectly = (): string => directlyIn(useVisit().actor);

const lineWords = (directly: string): Record<Line, { label: string; meaning: string }> => ({
  refunded: {
    label: "Refunded through Refundgate",
    meaning: "Refunds made through Refundgate that succeeded in this period.",
  },
  reversed: { label: "Reversed", meaning: "Refunds that had succeeded, and then failed in this period." },
  net: { label: "Net through Refundgate", meaning: "Refunds made through Refundgate, minus those that were reversed." },
  elsewhere: {
    label: `Refunded ${directly}`,
    meaning: `Refunds made ${directly} in this period, including those that are still pending.`,
  },
  elsewhere_pending: {
    label: "Of which still pending",
    meaning: `Refunds made ${directly} in this period that have not finished. They are counted in the total, and may still fail.`,
  },
  elsewhere_reversed: {
    label: "Direct refunds reversed",
    meaning: `Refunds made ${directly} that were found to have failed in this period.`,
  },
  total: { label: "Total refunded", meaning: `Refunds made through Refundgate or ${directly}, minus reversals.` },
  pending: {
    label: "Pending, not in the total",
    meaning:
      "Refunds that Refundgate sent by the end of this period and that are still pending. They count once they succeed.",
  },
  unknown: {
    label: "Outcome unknown, not in the total",
    meaning:
      "Refunds that Refundgate sent by the end of this period and has no clear answer for. They count once they succeed.",
  },
});

const HIDDEN_WHEN_EMPTY: Line[] = ["elsewhere_pending", "elsewhere_reversed", "unknown"];

export function StatementCard({ statement, period }: { statement: Statement; period: Period }) {
  const { currency, lines } = statement;
  const { base } = useVisit();
  const words = lineWords(useDirectly());
  const shown = LINES.filter((line) => !HIDDEN_WHEN_EMPTY.includes(line) || lines[line].count > 0);
  return (
    <Card title={`Statement in ${currency.toUpperCase()}`}>
      <table class="figures">
        <thead>
          <tr>
            <th scope="col">Line</th>
            <th scope="col">Count</th>
            <th scope="col">Amount</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((line) => (
            <tr class={line === "net" || line === "total" ? "sum" : undefined}>
              <th scope="row">
                <a href={`${base}/statement?${new URLSearchParams({ ...period, currency, line })}`}>
                  {words[line].label}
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
        agentId ? agentName(agents, agentId) : <Badge tone="warn">Direct refund</Badge>,
        movement.isPending && [" ", <Badge tone="info">Pending</Badge>],
      ]}
      note={answer?.refundId}
    />
  );
}

export const linePage: Page = async ({ services, actor, base, query }) => {
  const { month, from, to, cursor } = query;
  const input = { month, from, to, cursor, line: query.line ?? "total", currency: query.currency };
  const { period, line, currency, sum, rows, agents, paging } = await listLineRows(services, actor, input);
  const words = lineWords(directlyIn(actor));
  const body = (
    <>
      <p>
        <a href={`${base}/overview?${new URLSearchParams({ ...period })}`}>Overview of {periodName(period)}</a>
      </p>
      <Card hint={words[line].meaning}>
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
  return { title: `${words[line].label}, ${currency.toUpperCase()}`, section: "overview", body };
};
