/** Long work on a connection, done a page at a time. Like a refund, a job is found again by its `dueAt`. */

import { and, eq, sql } from "drizzle-orm";
import type { JobProblem } from "../../core/job-problem.ts";
import { MINUTE_MS } from "../../core/time/calendar.ts";
import type { ProviderLimits } from "../../providers/provider.ts";
import { inList, insertFrom } from "../database/fragments.ts";
import { isDue, leaseOn } from "../database/lease.ts";
import { orm, prepared, type Query, query, type Slots } from "../database/ledger.ts";
import { connections, jobs, payments } from "../database/schema.ts";

export type Job = typeof jobs.$inferSelect;
export type JobKey = Pick<Job, "connectionId" | "kind">;

const isJob = ({ connectionId, kind }: JobKey | Slots<JobKey>) =>
  and(eq(jobs.connectionId, connectionId), eq(jobs.kind, kind));

const NO_PROGRESS = { cursor: null, count: 0, skipped: null, leftOut: null, problem: null, tries: 0, pageSize: null };
export const UNSTARTED = { ...NO_PROGRESS, turn: 0 };
const INTERRUPTED = JSON.stringify({ code: "interrupted" } satisfies JobProblem);

/** Replaces any earlier run. The turn moves on, so a page of that run can no longer report. */
export function startJob(key: JobKey, range: Pick<Job, "from" | "to">, now: number): Query {
  const fresh = { ...range, ...NO_PROGRESS, dueAt: now, updatedAt: now };
  const target = [jobs.connectionId, jobs.kind];
  return query(
    orm
      .insert(jobs)
      .values({ ...key, ...fresh, turn: 0 })
      .onConflictDoUpdate({ target, set: { ...fresh, turn: sql`${jobs.turn} + 1` } }),
  );
}

export function dropJob(key: JobKey): Query {
  return query(orm.delete(jobs).where(isJob(key)));
}

type Starting = { provider: string; now: number };

/** For every connection to this provider that has anything to sync, unless its last sync is recent or still running. */
export const startSyncs = prepared(
  ({ provider, now, everyMs, quietMs, overlapMs }: Slots<Starting & ProviderLimits["sync"]>) =>
    insertFrom(
      jobs,
      {
        ...UNSTARTED,
        connectionId: connections.id,
        kind: "catch_up",
        from: sql`${now} - ${everyMs}`,
        to: now,
        dueAt: now,
        updatedAt: now,
      },
      sql`from ${connections} where provider = ${provider} and archived_at is null and (scope = 'account' or webhook_secret_name is not null)`,
    ).onConflictDoUpdate({
      target: [jobs.connectionId, jobs.kind],
      set: { from: sql`${jobs.to} - ${overlapMs}`, to: now, count: 0, skipped: null, dueAt: now },
      setWhere: sql`${jobs.dueAt} is null and ${jobs.to} <= ${now} - (
        select iif(last_webhook_at <= ${now} - ${quietMs}, ${quietMs}, ${everyMs})
        from ${connections} where id = ${jobs.connectionId})`,
    }),
);

/** For every connection to this provider with a stored payment that is recent enough, unless its last recheck is recent or still running. */
export const startRechecks = prepared(
  ({ provider, now, everyMs, oldestMs, marginMs }: Slots<Starting & NonNullable<ProviderLimits["recheck"]>>) => {
    const firstPaidAt = sql`(select min(${payments.paidAt}) from ${payments}
      where ${payments.connectionId} = ${connections.id} and ${payments.paidAt} >= ${now} - ${oldestMs})`;
    return insertFrom(
      jobs,
      {
        ...UNSTARTED,
        connectionId: connections.id,
        kind: "recheck",
        from: sql`${firstPaidAt} - ${marginMs}`,
        to: now,
        dueAt: now,
        updatedAt: now,
      },
      sql`from ${connections} where provider = ${provider} and archived_at is null and ${firstPaidAt} is not null`,
    ).onConflictDoUpdate({
      target: [jobs.connectionId, jobs.kind],
      set: { from: sql`excluded."from"`, to: now, count: 0, leftOut: null, dueAt: now },
      setWhere: sql`${jobs.dueAt} is null and ${jobs.to} <= ${now} - ${everyMs}`,
    });
  },
);

/** An archived connection's imports wait, and go on from where they were if it is restored. */
const mayRun = sql`(${jobs.kind} in ('hand_over', 'deletion') or not exists (select 1 from ${connections}
  where ${connections.id} = ${jobs.connectionId} and ${connections.archivedAt} is not null))`;

export const JOB_LEASE_MS = 2 * MINUTE_MS;

/** The try is counted now, in case it dies without reporting. */
export const claimJob = leaseOn(jobs, {
  leaseMs: JOB_LEASE_MS,
  where: (key: Slots<JobKey>) => and(isJob(key), mayRun),
  set: {
    turn: sql`${jobs.turn} + 1`,
    tries: sql`${jobs.tries} + 1`,
    problem: sql`coalesce(${jobs.problem}, iif(${jobs.tries} > 0, ${INTERRUPTED}, null))`,
  },
});

export function reportJob(job: Job, progress: Partial<Job>): Query {
  return query(
    orm
      .update(jobs)
      .set(progress)
      .where(and(isJob(job), eq(jobs.turn, job.turn))),
  );
}

export function listDueJobs(now: number): Query<JobKey[]> {
  const where = and(isDue(jobs, now), mayRun);
  return query(orm.select({ connectionId: jobs.connectionId, kind: jobs.kind }).from(jobs).where(where));
}

export function listJobs(connectionIds: string[]): Query<Job[]> {
  return query(orm.select().from(jobs).where(inList(jobs.connectionId, connectionIds)));
}
