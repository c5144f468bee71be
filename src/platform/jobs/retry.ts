/** A page that fails is tried again later and smaller, since its size may be what a provider or D1 cannot manage. */

import type { JobProblem } from "../../core/job-problem.ts";
import { Refused } from "../../core/refusal.ts";
import { MINUTE_MS } from "../../core/time/calendar.ts";
import { type ListRange, ProviderProblem, RateLimited } from "../../providers/provider.ts";
import { loggable } from "../services.ts";
import type { Job } from "./queries.ts";

const FULL_PAGE = 100;
const SHRINK_FACTOR = 4;
/** Slow, so that a size which always fails is seldom tried. */
const GROWTH_FACTOR = 1.1;
const FIRST_WAIT_MS = MINUTE_MS / 2;
export const LONGEST_WAIT_MS = 10 * MINUTE_MS;
const MAX_ERROR_LENGTH = 200;

/** `job` is as it was claimed, so its tries include this one. */
function pageSizeOf({ pageSize, tries }: Job): number {
  return Math.max(1, Math.floor((pageSize ?? FULL_PAGE) / SHRINK_FACTOR ** (tries - 1)));
}

export function rangeOf(job: Job, cursor = job.cursor): ListRange {
  return { from: job.from, to: job.to, cursor, limit: pageSizeOf(job) };
}

export function nextPageSize(job: Job): number {
  return Math.min(FULL_PAGE, Math.ceil(pageSizeOf(job) * GROWTH_FACTOR));
}

function problemOf(error: unknown): JobProblem {
  if (error instanceof ProviderProblem) return { code: "provider_problem", problem: error.problem };
  if (error instanceof Refused && error.refusal.code === "busy") return { code: "ledger_busy" };
  return { code: "internal_error", error: loggable(error).slice(0, MAX_ERROR_LENGTH) };
}

export function afterFailure(job: Job, error: unknown, now: number): Partial<Job> {
  const needsPerson = error instanceof ProviderProblem && error.needsPerson;
  // A smaller page helps with neither a broken connection nor a rate limit, and would take more calls.
  const tries = needsPerson || error instanceof RateLimited ? job.tries - 1 : job.tries;
  // A sync that waits for a person could otherwise spend the month's reads in days. A recheck is in no hurry.
  const mustWait = job.kind === "recheck" || (needsPerson && job.kind === "catch_up");
  // A sync makes up for the webhooks that an outage lost, so it must go on as soon as the outage ends.
  const backoffMs =
    job.kind === "catch_up" ? FIRST_WAIT_MS : Math.min(LONGEST_WAIT_MS, FIRST_WAIT_MS * 2 ** (job.tries - 1));
  return { problem: problemOf(error), tries, dueAt: now + (mustWait ? LONGEST_WAIT_MS : backoffMs) };
}
