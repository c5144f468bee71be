/** What finance closes a period with: its totals, the rows behind each, and the export. */

import {
  LINES,
  type Line,
  partsOf,
  type Statement,
  type Sum,
  statementsOf,
  sumOf,
  type Tally,
} from "../../../core/money/statement.ts";
import type { Agent, LimitUse } from "../../../core/policy/policy.ts";
import { addDays, localDay } from "../../../core/time/calendar.ts";
import {
  dayCount,
  monthPeriod,
  type Period,
  spanOf,
  UNIT_LENGTHS,
  type Unit,
  unitFor,
} from "../../../core/time/period.ts";
import { parseWhen } from "../../../core/time/typed-dates.ts";
import { listAgents } from "../../../platform/database/policy.ts";
import { type AgentUse, listAgentUses, listLimits } from "../../../platform/database/usage.ts";
import { type Job, listJobs } from "../../../platform/jobs/queries.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { invalid, type MemberActor, readOperation, scopeOf } from "../../../platform/operations/operation.ts";
import type { Paging } from "../../../platform/operations/paging.ts";
import type { Services } from "../../../platform/services.ts";
import { sumOutside } from "../../payments/queries/outside-totals.ts";
import {
  byPlace,
  type Direction,
  listMovements,
  type Movement,
  type MovementRange,
  type Place,
  sumPendingOutside,
  sumUnsettled,
} from "../queries/movements.ts";
import { listTallies, needsRecount } from "../queries/tallies.ts";
import { recount } from "../recount.ts";

const DEFAULT_DAYS = 30;
const MAX_YEARS = 100;
const ROWS_PAGE_SIZE = 50;
/** A Worker may make 1,000 calls to D1, so one export reaches almost two million rows. */
const EXPORT_PAGE_SIZE = 2000;

const periodFields = { month: fields.text(40).optional(), from: fields.windowFields.from, to: fields.windowFields.to };
type PeriodInput = { month?: string; from?: string; to?: string };

function monthIn({ month, from, to }: PeriodInput): Period | null {
  if (month === undefined) return null;
  if (!/^(19[7-9]\d|2\d{3})-(0[1-9]|1[0-2])$/.test(month)) throw invalid("month", "must be a month such as 2027-01.");
  if (from !== undefined || to !== undefined) throw invalid("month", "cannot be given together with dates.");
  return monthPeriod(month);
}

function periodIn(input: PeriodInput, timeZone: string, now: number): Period {
  const dayIn = (field: "from" | "to"): string | undefined => {
    const typed = input[field];
    if (typed === undefined) return undefined;
    const when = parseWhen(typed, timeZone, now);
    if ("day" in when) return when.day;
    throw invalid(field, "problem" in when ? when.problem : "must be a date, without a time.");
  };
  const to = dayIn("to") ?? localDay(now, timeZone);
  const period = monthIn(input) ?? { from: dayIn("from") ?? addDays(to, 1 - DEFAULT_DAYS), to };
  if (period.to < period.from) throw invalid("to", "is before the first day.");
  if (dayCount(period) > MAX_YEARS * 366) throw invalid("to", `must be within ${MAX_YEARS} years of the first day.`);
  return period;
}

export interface Report {
  period: Period;
  /** What `tallies` are summed by. */
  unit: Unit;
  statements: Statement[];
  tallies: Tally[];
  agents: Agent[];
}

export interface Overview extends Report {
  /** As they stand now, whatever the period. */
  limits: LimitUse[];
  uses: AgentUse[];
  /** They say how fresh the figures are. */
  jobs: Job[];
}

/** One transaction, so that every figure is of the same moment. */
async function readOverview(services: Services, actor: MemberActor, period: Period): Promise<Overview> {
  const { workspace } = actor;
  const { id: workspaceId, timeZone } = workspace;
  const now = services.now();
  const unit = unitFor(period);
  const range = { workspaceId, ...spanOf(period, timeZone) };
  const read = () =>
    services.ledger.batch([
      needsRecount({ workspaceId, timeZone }),
      listTallies({ workspaceId, ...period, unitLength: UNIT_LENGTHS[unit] }),
      listLimits(workspace, now),
      listAgentUses(workspace, now),
      listAgents(workspaceId),
      listJobs(scopeOf(actor).connectionIds),
      sumUnsettled(range),
      sumPendingOutside(range),
      ...sumOutside(range),
    ]);
  let results = await read();
  if (results[0]) {
    await recount(services, workspace);
    results = await read();
  }
  const [, tallies, limits, uses, agents, jobs, ...sums] = results;
  return { period, unit, statements: statementsOf([...tallies, ...sums.flat()]), tallies, agents, limits, uses, jobs };
}

export const getOverview = readOperation({
  allow: ["viewer"],
  input: periodFields,
  run: async (services, actor, input): Promise<Overview> =>
    readOverview(services, actor, periodIn(input, actor.workspace.timeZone, services.now())),
});

const startAt = (at: number): Place => ({ at, paymentId: "", tieBreaker: 0 });

/** Oldest first, in either direction. */
async function readRows(
  services: Services,
  line: Line,
  range: MovementRange,
  direction: Direction = "forwards",
): Promise<Movement[]> {
  const lists = await services.ledger.batch(partsOf(line).map((part) => listMovements(part, range, direction)));
  const rows = lists.flat().sort(byPlace);
  return direction === "forwards" ? rows.slice(0, range.limit) : rows.slice(-range.limit);
}

const cursorAt = (place: Place | undefined): string | undefined =>
  place && `${place.at}.${place.paymentId}.${place.tieBreaker}`;

function placeIn(cursor: string): Place {
  const [, at, paymentId, tieBreaker] = /^(\d{1,15})\.(\w+)\.(.+)$/.exec(cursor) ?? [];
  if (paymentId === undefined || tieBreaker === undefined) throw invalid("cursor", "must come from an earlier page.");
  return { at: Number(at), paymentId, tieBreaker: /^\d+$/.test(tieBreaker) ? Number(tieBreaker) : tieBreaker };
}

export interface LineRows extends Pick<Report, "period" | "agents"> {
  line: Line;
  currency: string;
  rows: Movement[];
  sum: Sum;
  paging: Paging;
}

export const listLineRows = readOperation({
  allow: ["viewer"],
  input: { ...periodFields, line: fields.choice(LINES), currency: fields.currency, cursor: fields.windowFields.cursor },
  async run(services, actor, { line, currency, cursor, ...input }): Promise<LineRows> {
    const { id: workspaceId, timeZone } = actor.workspace;
    const period = periodIn(input, timeZone, services.now());
    const span = spanOf(period, timeZone);
    // What is unsettled stays on every statement from the one in which it was sent.
    const since = line === "pending" || line === "unknown" ? 0 : span.since;
    const place = cursor === undefined ? startAt(since) : placeIn(cursor);
    const range = { workspaceId, currency, ...span, since, ...place, limit: ROWS_PAGE_SIZE + 1 };
    const [{ statements, agents }, onward, earlier] = await Promise.all([
      readOverview(services, actor, period),
      readRows(services, line, range),
      cursor === undefined ? [] : readRows(services, line, range, "backwards"),
    ]);
    const rows = onward.slice(0, ROWS_PAGE_SIZE);
    const sum = statements.find((each) => each.currency === currency)?.lines[line] ?? { count: 0, amountMinor: 0 };
    const paging = {
      count: sum.count,
      previous: earlier.length > ROWS_PAGE_SIZE ? cursorAt(earlier[0]) : undefined,
      next: onward.length > ROWS_PAGE_SIZE ? cursorAt(rows.at(-1)) : undefined,
    };
    return { period, agents, line, currency, rows, sum, paging };
  },
});

export interface Export extends Pick<Overview, "agents" | "jobs"> {
  /** How many of the rows are direct refunds that have yet to finish. */
  pendingCount: number;
  pages: AsyncGenerator<Movement[]>;
}

/** Unlike a statement, it may begin and end at any instant, and with no period it holds everything. */
export const exportMovements = readOperation({
  allow: ["viewer"],
  input: { ...periodFields, outside: fields.truth.optional() },
  async run(services, actor, input): Promise<Export> {
    const { workspace } = actor;
    const now = services.now();
    const { from = 0, to = now + 1 } = fields.toWindow(monthIn(input) ?? input, workspace.timeZone, now);
    const range = { workspaceId: workspace.id, currency: null, since: from, until: to, limit: EXPORT_PAGE_SIZE };
    async function* pages(): AsyncGenerator<Movement[]> {
      let after = startAt(from);
      for (;;) {
        const page = await readRows(services, input.outside ? "total" : "net", { ...range, ...after });
        const last = page.at(-1);
        if (last) yield page;
        if (!last || page.length < range.limit) return;
        after = { at: last.at, paymentId: last.paymentId, tieBreaker: last.tieBreaker };
      }
    }
    const [agents, jobs, pending] = await services.ledger.batch([
      listAgents(workspace.id),
      listJobs(scopeOf(actor).connectionIds),
      sumPendingOutside(range),
    ]);
    const pendingCount = input.outside ? sumOf(pending, ["elsewhere_pending"]).count : 0;
    return { agents, jobs, pendingCount, pages: pages() };
  },
});
