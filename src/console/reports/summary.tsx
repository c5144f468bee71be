/** The top of the Overview: one line for each currency, the download, and what the figures leave out. */
import { figure } from "../../core/english.ts";
import { formatMoney } from "../../core/money/money.ts";
import type { Statement } from "../../core/money/statement.ts";
import type { Connection } from "../../core/policy/policy.ts";
import type { Overview } from "../../features/reports/operations/reports.ts";
import type { Job } from "../../platform/jobs/queries.ts";
import { Banner, Card, Empty } from "../ui/blocks.tsx";
import { Freshness } from "../ui/freshness.tsx";
import { useVisit } from "../visit.ts";
import { coverageWords, skippedCurrencies } from "./caveats.ts";
import { periodName } from "./period.tsx";
import { useDirectly } from "./statement.tsx";
import { MAX_XLSX_ROWS } from "./xlsx-file.ts";

function CurrencyLine({ currency, lines }: Statement) {
  const money = (amountMinor: number): string => formatMoney(amountMinor, currency);
  const directly = useDirectly();
  const { total, net, pending, unknown, elsewhere_pending: directPending } = lines;
  const directMinor = total.amountMinor - net.amountMinor;
  const notes = [
    directMinor !== 0 && `${money(directMinor)} of it was refunded ${directly}.`,
    directPending.count > 0 && `${money(directPending.amountMinor)} of the direct refunds is still pending.`,
    pending.count > 0 && `Another ${money(pending.amountMinor)} is pending.`,
    unknown.count > 0 && `The outcome of another ${money(unknown.amountMinor)} is unknown.`,
  ].filter(Boolean);
  return (
    <li>
      <span>
        <strong>{money(total.amountMinor)}</strong> refunded in {currency.toUpperCase()}
      </span>
      {notes.length > 0 && <span class="hint">{notes.join(" ")}</span>}
    </li>
  );
}

function Download({ period, statements }: Overview) {
  const { base } = useVisit();
  const fitsExcel = statements.reduce((rows, { lines }) => rows + lines.total.count, 0) <= MAX_XLSX_ROWS;
  return (
    <form method="get" action={`${base}/export.xlsx`}>
      <input type="hidden" name="from" value={period.from} />
      <input type="hidden" name="to" value={period.to} />
      <div class="tools download">
        <button type="submit" class={fitsExcel ? "primary" : undefined}>
          Download for Excel
        </button>
        <button type="submit" class={fitsExcel ? undefined : "primary"} formaction={`${base}/export.csv`}>
          Download CSV
        </button>
        <label class="choice">
          <input type="checkbox" name="outside" value="true" checked />
          Include refunds made {useDirectly()}
        </label>
      </div>
      <p class="hint">
        An Excel file holds up to {figure(MAX_XLSX_ROWS)} rows.
        {!fitsExcel && " This period has more, so download the CSV or choose a shorter period."}
      </p>
    </form>
  );
}

function SkippedCurrencies({ connection, jobs }: { connection: Connection; jobs: Job[] }) {
  const words = coverageWords(connection, jobs);
  if (words === null) return null;
  const hasSkipped = skippedCurrencies(connection, jobs).length > 0;
  return hasSkipped ? <Banner tone="warn">{words}</Banner> : <p class="hint">{words}</p>;
}

export function Summary({ overview }: { overview: Overview }) {
  const { period, statements, jobs } = overview;
  const { connections } = useVisit().actor;
  return (
    <Card title={periodName(period)}>
      {statements.length === 0 ? (
        <Empty title="Nothing was refunded in this period.">Refunds appear here when they are sent.</Empty>
      ) : (
        <>
          <ul class="currency-totals">
            {statements.map((statement) => (
              <CurrencyLine {...statement} />
            ))}
          </ul>
          <Download {...overview} />
        </>
      )}
      {connections.map((connection) => (
        <>
          <SkippedCurrencies connection={connection} jobs={jobs} />
          <Freshness connection={connection} jobs={jobs} />
        </>
      ))}
    </Card>
  );
}
