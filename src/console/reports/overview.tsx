import { formatMoney, sumMinor } from "../../core/money/money.ts";
import { roomMinor } from "../../core/policy/limits.ts";
import type { LimitUse } from "../../core/policy/policy.ts";
import { Refused } from "../../core/refusal.ts";
import type { Period } from "../../core/time/period.ts";
import { exportMovements, getOverview, type Overview } from "../../features/reports/operations/reports.ts";
import { type ConsoleApp, type Page, page, visitOf } from "../routing.tsx";
import { agentName } from "../ui/agent-name.ts";
import { Banner, Card, Empty } from "../ui/blocks.tsx";
import { Legend, Meter, SERIES_COUNT } from "../ui/charts.tsx";
import { Choices, Submit } from "../ui/forms.tsx";
import { Freshness } from "../ui/freshness.tsx";
import { inWords } from "../ui/refusal-words.ts";
import { useVisit } from "../visit.ts";
import { useLimitTitle } from "../workspaces/limits.tsx";
import { Breakdowns, NetChart, TimeToDecision } from "./breakdowns.tsx";
import { movementColumns } from "./csv.ts";
import { csvHeaders, csvOf } from "./csv-file.ts";
import { PeriodForms, periodName } from "./period.tsx";
import { linePage, StatementCard } from "./statement.tsx";

function LimitByAgent({ limit, overview }: { limit: LimitUse; overview: Overview }) {
  const all = overview.uses
    .filter(({ limitId }) => limitId === limit.id)
    .map((use) => ({
      name: agentName(overview.agents, use.agentId),
      amountMinor: use.heldMinor + use.spentMinor,
    }))
    .filter(({ amountMinor }) => amountMinor > 0)
    .sort((a, b) => b.amountMinor - a.amountMinor);
  const largest = all.slice(0, SERIES_COUNT - 1);
  const shown =
    all.length > SERIES_COUNT ? [...largest, { name: "Others", amountMinor: sumMinor(all) - sumMinor(largest) }] : all;
  const left = `${formatMoney(roomMinor(limit), limit.currency)} left`;
  return (
    <>
      <h3>{useLimitTitle(limit, overview.agents)}</h3>
      <Meter label={left} total={limit.amountMinor} parts={shown.map(({ amountMinor }) => amountMinor)} />
      <Legend
        items={shown.map(({ name, amountMinor }) => `${name}: ${formatMoney(amountMinor, limit.currency)}`)}
        rest={left}
      />
    </>
  );
}

function ExportCard({ period }: { period: Period }) {
  return (
    <Card
      title="Export"
      hint="One row for each movement of money in this period. A late failure is a negative row on its own date."
    >
      <form method="get" action={`${useVisit().base}/export.csv`} class="stack">
        <input type="hidden" name="from" value={period.from} />
        <input type="hidden" name="to" value={period.to} />
        <Choices type="checkbox" name="outside" label="Also include" options={[["true", "Refunds made elsewhere"]]} />
        <Submit kind="primary">Download CSV</Submit>
      </form>
    </Card>
  );
}

function Figures({ overview }: { overview: Overview }) {
  const { period, statements } = overview;
  const limits = overview.limits.toSorted((a, b) => a.currency.localeCompare(b.currency));
  return (
    <>
      <PeriodForms period={period} />
      <h2 class="period-name">
        {periodName(period)} <small>Days are those of {useVisit().actor.workspace.timeZone}.</small>
      </h2>
      {useVisit().actor.connections.map((connection) => (
        <Freshness connection={connection} jobs={overview.jobs} />
      ))}
      {statements.length === 0 && (
        <Card>
          <Empty title="Nothing was refunded in this period.">Refunds appear here when they are sent.</Empty>
        </Card>
      )}
      {statements.map((statement) => (
        <div class="columns">
          <StatementCard statement={statement} period={period} />
          <NetChart report={overview} currency={statement.currency} />
        </div>
      ))}
      <div class="columns">
        <div>
          <ExportCard period={period} />
          <Breakdowns {...overview} />
        </div>
        <div>
          <TimeToDecision {...overview} />
          <Card
            title="Limit use by agent"
            hint="As it stands now, whatever the period. A limit also counts approved refunds that are not yet paid."
          >
            {limits.length === 0 && <Empty title="There are no limits.">An admin can add one under Settings.</Empty>}
            {limits.map((limit) => (
              <LimitByAgent limit={limit} overview={overview} />
            ))}
          </Card>
        </div>
      </div>
    </>
  );
}

const overviewPage: Page = async ({ services, actor, query: { month, from, to } }) => {
  const screen = { title: "Overview", section: "overview" } as const;
  try {
    return { ...screen, body: <Figures overview={await getOverview(services, actor, { month, from, to })} /> };
  } catch (error) {
    if (!(error instanceof Refused && error.refusal.code === "invalid_request")) throw error;
    return { ...screen, banner: <Banner tone="bad">{inWords(error.refusal)}</Banner>, body: <PeriodForms /> };
  }
};

export function reportRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/overview", overviewPage);
  page(app, "/w/:workspaceId/statement", linePage);
  app.get("/w/:workspaceId/export.csv", async (context) => {
    const { services, actor, query } = await visitOf(context);
    const { agents, pages } = await exportMovements(services, actor, query);
    const headers = csvHeaders(["refunds", actor.workspace.mode, query.month, query.from, query.to]);
    return context.body(csvOf(movementColumns(actor, agents), pages), 200, headers);
  });
}
