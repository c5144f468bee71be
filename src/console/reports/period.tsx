/** Choosing a period, and naming it. */
import { localDay } from "../../core/time/calendar.ts";
import { monthBefore, monthPeriod, type Period, UNIT_LENGTHS } from "../../core/time/period.ts";
import { Card } from "../ui/blocks.tsx";
import { Input, type Option, Select, Submit } from "../ui/forms.tsx";
import { useVisit } from "../visit.ts";

const MONTHS_OFFERED = 24;

const dates = (options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat =>
  new Intl.DateTimeFormat("en-US", { ...options, timeZone: "UTC" });
const MONTH = dates({ month: "long", year: "numeric" });
const DAY = dates({ dateStyle: "medium" });
export const UNIT_FORMATS = {
  day: dates({ month: "short", day: "numeric" }),
  month: dates({ month: "short", year: "numeric" }),
  year: dates({ year: "numeric" }),
};

/** Null unless the period is exactly one month. */
function monthOf({ from, to }: Period): string | null {
  const month = from.slice(0, UNIT_LENGTHS.month);
  const whole = monthPeriod(month);
  return from === whole.from && to === whole.to ? month : null;
}

/** "December 2026", or "Dec 22, 2026 – Jan 20, 2027". */
export function periodName(period: Period): string {
  const from = new Date(period.from);
  return monthOf(period) ? MONTH.format(from) : DAY.formatRange(from, new Date(period.to));
}

/** Without a period, what was typed could not be read, and is shown again. */
export function PeriodForms({ period }: { period?: Period }) {
  const { query, services, actor } = useVisit();
  const chosen = period && monthOf(period);
  let month = localDay(services.now(), actor.workspace.timeZone).slice(0, UNIT_LENGTHS.month);
  const months = new Set<string>();
  for (; months.size < MONTHS_OFFERED; month = monthBefore(month)) months.add(month);
  if (chosen) months.add(chosen);
  const options = [...months].map((each): Option => [each, MONTH.format(new Date(each))]);
  return (
    <Card>
      <div class="period">
        <form method="get">
          <Select name="month" label="Month" value={chosen ?? ""} options={[["", "Choose…"], ...options]} required />
          <Submit>Show month</Submit>
        </form>
        <form method="get">
          <Input type="date" name="from" label="From" value={(period ?? query).from} />
          <Input type="date" name="to" label="To" value={(period ?? query).to} />
          <Submit>Show dates</Submit>
        </form>
      </div>
      <p class="hint time-zone">Dates are in the {actor.workspace.timeZone} time zone.</p>
    </Card>
  );
}
