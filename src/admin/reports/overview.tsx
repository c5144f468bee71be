import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../core/calendar.ts";
import { roomMinor } from "../../core/limits.ts";
import { formatMoney, sumMinor } from "../../core/money.ts";
import type { LimitUse } from "../../core/policy.ts";
import { exportMovements, getOverview, type Overview } from "../../operations/evidence.ts";
import { agentName } from "../agent-name.ts";
import { type ConsoleApp, type Page, page, visitOf } from "../routing.tsx";
import { useLimitTitle } from "../settings/limits.tsx";
import { Card, Empty } from "../ui/blocks.tsx";
import { Columns, Legend, Meter, SERIES_COUNT } from "../ui/charts.tsx";
import { Input, Submit } from "../ui/forms.tsx";
import { csvStream } from "./csv.ts";

const WAITS = [
  { label: "< 5 min", belowMs: 5 * MINUTE_MS },
  { label: "< 1 h", belowMs: HOUR_MS },
  { label: "< 4 h", belowMs: 4 * HOUR_MS },
  { label: "< 1 day", belowMs: DAY_MS },
  { label: "Longer", belowMs: Number.POSITIVE_INFINITY },
];

const dayFormat = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric", timeZone: "UTC" });

/** One chart for each currency: they are never added together. */
function RefundedPerDay({ days, totals }: Overview) {
  const currencies = [...new Set(totals.filter(({ amountMinor }) => amountMinor > 0).map(({ currency }) => currency))];
  if (currencies.length === 0) {
    return (
      <Card title="Refunded per day">
        <Empty title="Nothing was refunded in the last 30 days.">Refunds appear here when they succeed.</Empty>
      </Card>
    );
  }
  const chart = (currency: string) => {
    const own = totals.filter((total) => total.currency === currency);
    const bars = days.map((day) => ({
      label: dayFormat.format(new Date(day)),
      value: own.find((total) => total.day === day)?.amountMinor ?? 0,
    }));
    return (
      <Card title={`Refunded per day in ${currency.toUpperCase()}`}>
        <p class="figure">
          {formatMoney(sumMinor(own), currency)} <small>in 30 days, less any that later failed</small>
        </p>
        <Columns
          label={`${currency.toUpperCase()} refunded per day`}
          bars={bars}
          show={(value) => formatMoney(value, currency)}
          labelEvery={7}
        />
      </Card>
    );
  };
  return <>{currencies.map(chart)}</>;
}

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

function TimeToDecision({ decisionsMs }: Overview) {
  const bars = WAITS.map(({ label, belowMs }, index) => ({
    label,
    value: decisionsMs.filter((ms) => ms < belowMs && ms >= (WAITS[index - 1]?.belowMs ?? Number.NEGATIVE_INFINITY))
      .length,
  }));
  return (
    <Card
      title="Time to decision"
      hint={decisionsMs.length > 0 && `Of the latest requests, ${decisionsMs.length} were decided by a person.`}
    >
      {decisionsMs.length === 0 ? (
        <Empty title="Nobody has decided a request yet.">Approve or reject one in the inbox.</Empty>
      ) : (
        <Columns label="Requests by time to decision" bars={bars} show={String} labelEvery={1} />
      )}
    </Card>
  );
}

const overviewPage: Page = async ({ services, actor, base }) => {
  const overview = await getOverview(services, actor);
  const body = (
    <div class="columns">
      <div>
        <RefundedPerDay {...overview} />
        <TimeToDecision {...overview} />
      </div>
      <div>
        <Card title="Limit use by agent">
          {overview.limits.length === 0 && (
            <Empty title="There are no limits.">An admin can add one under Settings.</Empty>
          )}
          {overview.limits.map((limit) => (
            <LimitByAgent limit={limit} overview={overview} />
          ))}
        </Card>
        <Card
          title="Export"
          hint="One row for each movement of money. A late failure is a negative row on its own date, so a closed month never changes."
        >
          <form method="get" action={`${base}/export.csv`} class="stack">
            <div class="fields">
              <Input type="date" name="from" label="From" value={overview.lastMonth.from} />
              <Input type="date" name="to" label="To" value={overview.lastMonth.to} />
            </div>
            <Submit kind="primary">Download CSV</Submit>
          </form>
        </Card>
      </div>
    </div>
  );
  return { title: "Overview", section: "overview", body };
};

export function reportRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/overview", overviewPage);
  app.get("/w/:workspaceId/export.csv", async (context) => {
    const { services, actor, query } = await visitOf(context);
    const { agents, pages } = await exportMovements(services, actor, query);
    const name = ["refunds", actor.workspace.mode, query.from, query.to]
      .filter(Boolean)
      .join("_")
      .replace(/[^\w-]/g, "-");
    const headers = {
      "Content-Type": "text/csv; charset=utf-8",
      "Content-Disposition": `attachment; filename="${name}.csv"`,
    };
    return context.body(csvStream(actor, agents, pages), 200, headers);
  });
}
