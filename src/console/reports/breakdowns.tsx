/** What a period's tallies show when they are grouped. Each caption says which refunds it counts. */
import { counted, figure } from "../../core/english.ts";
import { formatMoney } from "../../core/money/money.ts";
import { partsOf, sumOf, type Tally, WAITS, type Wait } from "../../core/money/statement.ts";
import { byCurrency } from "../../core/money/totals.ts";
import { unitsOf } from "../../core/time/period.ts";
import type { Report } from "../../features/reports/operations/reports.ts";
import { agentName } from "../ui/agent-name.ts";
import { Card } from "../ui/blocks.tsx";
import { Columns } from "../ui/charts.tsx";
import { asWords } from "../ui/text.tsx";
import { UNIT_FORMATS } from "./period.tsx";

const MOST_LABELS = 4;
const WAIT_LABELS: Record<Wait, string> = {
  "5m": "< 5 min",
  "1h": "5–60 min",
  "4h": "1–4 h",
  "1d": "4–24 h",
  longer: "> 24 h",
};

const netOf = (tallies: Tally[]): number => sumOf(tallies, partsOf("net")).amountMinor;
const decidedOf = (tallies: Tally[]): number => sumOf(tallies, ["refunded", "rejected"]).count;

export function NetChart({ report: { period, unit, tallies }, currency }: { report: Report; currency: string }) {
  const own = tallies.filter((tally) => tally.currency === currency && tally.part !== "rejected");
  if (own.length === 0) return null;
  const byUnit = Map.groupBy(own, ({ when }) => when);
  const bars = unitsOf(period, unit).map((when) => ({
    label: UNIT_FORMATS[unit].format(new Date(when)),
    value: netOf(byUnit.get(when) ?? []),
  }));
  const title = `Net through Refundgate by ${unit}, ${currency.toUpperCase()}`;
  return (
    <Card
      title={title}
      hint={`The bars add up to ${formatMoney(netOf(own), currency)}. They leave out direct refunds.`}
    >
      <Columns
        label={title}
        bars={bars}
        show={(value) => formatMoney(value, currency)}
        labelEvery={Math.ceil(bars.length / MOST_LABELS)}
      />
    </Card>
  );
}

/** Never rounded to none or to all. */
function share(part: number, whole: number): string {
  const percent = Math.round((100 * part) / whole);
  if (percent === 0) return "<1%";
  return percent === 100 && part < whole ? ">99%" : `${percent}%`;
}

interface Grouping {
  heading: string;
  keyOf(tally: Tally): string;
  nameOf?(key: string): string;
}

function Breakdown({ tallies, heading, keyOf, nameOf = (key) => key }: Grouping & { tallies: Tally[] }) {
  const groups = [...Map.groupBy(tallies, keyOf)]
    .map(([key, own]) => ({ name: nameOf(key), own, decided: decidedOf(own) }))
    .sort((a, b) => b.decided - a.decided || a.name.localeCompare(b.name));
  return (
    <table class="figures breakdown">
      <thead>
        <tr>
          {[heading, "Paid", "Rejected", "Net"].map((label) => (
            <th scope="col">{label}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {groups.map(({ name, own, decided }) => {
          const rejected = sumOf(own, ["rejected"]).count;
          const moves = byCurrency(own.filter(({ part }) => part !== "rejected"));
          return (
            <tr>
              <th scope="row">{name}</th>
              <td>{figure(decided - rejected)}</td>
              <td>{rejected === 0 ? "0" : `${figure(rejected)} (${share(rejected, decided)})`}</td>
              <td>
                {moves.length === 0 && "–"}
                {moves.map(([currency, each]) => (
                  <div>{formatMoney(netOf(each), currency)}</div>
                ))}
              </td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

export function Breakdowns({ tallies, agents }: Report) {
  if (tallies.length === 0) return null;
  const groupings: Grouping[] = [
    { heading: "Agent", keyOf: ({ agentId }) => agentId, nameOf: (id) => agentName(agents, id) },
    { heading: "Reason", keyOf: ({ reason }) => (reason ? asWords(reason) : "None given") },
    { heading: "Decided by", keyOf: ({ wait }) => (wait ? "A person" : "A rule") },
  ];
  return (
    <Card
      title="Who asked, and why"
      hint="Requests that were paid or rejected in this period. The percentage shows how many of them were rejected. Net is the amount paid, minus reversals."
    >
      {groupings.map((grouping) => (
        <Breakdown tallies={tallies} {...grouping} />
      ))}
    </Card>
  );
}

export function TimeToDecision({ tallies }: Report) {
  const all = decidedOf(tallies);
  if (all === 0) return null;
  const byPerson = decidedOf(tallies.filter(({ wait }) => wait !== null));
  const bars = WAITS.map(({ name }) => ({
    label: WAIT_LABELS[name],
    value: decidedOf(tallies.filter(({ wait }) => wait === name)),
  }));
  const rest = byPerson < all ? ` The rest were approved automatically.` : "";
  return (
    <Card
      title="Time to decision"
      hint={`A person decided ${figure(byPerson)} of the ${counted(all, "request")} paid or rejected in this period.${rest}`}
    >
      {byPerson > 0 && <Columns label="Requests by time to decision" bars={bars} show={figure} labelEvery={1} />}
    </Card>
  );
}
