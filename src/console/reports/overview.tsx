import { figure } from "../../core/english.ts";
import { formatMoney, sumMinor } from "../../core/money/money.ts";
import { roomMinor } from "../../core/policy/limits.ts";
import type { LimitUse } from "../../core/policy/policy.ts";
import { Refused } from "../../core/refusal.ts";
import { exportMovements, getOverview, type Overview } from "../../features/reports/operations/reports.ts";
import { invalid } from "../../platform/operations/operation.ts";
import { type ConsoleApp, type Page, page, visitOf } from "../routing.tsx";
import { agentName } from "../ui/agent-name.ts";
import { Banner, Card, Empty } from "../ui/blocks.tsx";
import { Legend, Meter, SERIES_COUNT } from "../ui/charts.tsx";
import { inWords } from "../ui/refusal-words.ts";
import { useLimitTitle } from "../workspaces/limits.tsx";
import { Breakdowns, NetChart, TimeToDecision } from "./breakdowns.tsx";
import { namePartsOn, notesOn } from "./caveats.ts";
import { EXCEL_ONLY_COLUMNS, MOVEMENT_CELL_TYPES, movementColumns } from "./csv.ts";
import { csvOf, downloadHeaders } from "./csv-file.ts";
import { PeriodForms } from "./period.tsx";
import { linePage, StatementCard } from "./statement.tsx";
import { Summary } from "./summary.tsx";
import { MAX_XLSX_ROWS, xlsxOf } from "./xlsx-file.ts";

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

function Figures({ overview }: { overview: Overview }) {
  const { period, statements } = overview;
  const limits = overview.limits.toSorted((a, b) => a.currency.localeCompare(b.currency));
  return (
    <>
      <Summary overview={overview} />
      <PeriodForms period={period} />
      {statements.map((statement) => (
        <div class="columns">
          <StatementCard statement={statement} period={period} />
          <NetChart report={overview} currency={statement.currency} />
        </div>
      ))}
      <div class="columns">
        <div>
          <Breakdowns {...overview} />
        </div>
        <div>
          <TimeToDecision {...overview} />
          <Card
            title="Limit use by agent"
            hint="These figures are for right now, not for the chosen period. They include approved refunds that are not yet paid."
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
  for (const extension of ["csv", "xlsx"] as const) {
    app.get(`/w/:workspaceId/export.${extension}`, async (context) => {
      const { services, actor, query } = await visitOf(context);
      const found = await exportMovements(services, actor, query);
      const { agents, pages } = found;
      const columns = movementColumns(actor, agents);
      const name = ["refunds", actor.workspace.mode, query.month, query.from, query.to];
      const headers = downloadHeaders(extension, [...name, ...namePartsOn(found, actor.connections)]);
      if (extension === "csv") return context.body(csvOf(columns, pages), 200, headers);
      const notes = notesOn(found, actor.connections);
      const file = await xlsxOf("Refunds", { ...columns, ...EXCEL_ONLY_COLUMNS }, MOVEMENT_CELL_TYPES, pages, notes);
      if (file) return context.body(file, 200, headers);
      const limit = `${figure(MAX_XLSX_ROWS)} rows, the most that an Excel download holds`;
      throw invalid("period", `has more than ${limit}. Choose a shorter one, or download the CSV.`);
    });
  }
}
