/** Long work that an owner starts. */
import { DAY_MS, isoTime } from "../core/calendar.ts";
import { Refused } from "../core/refusal.ts";
import { hintJobs } from "../jobs/run.ts";
import { logChange } from "../ledger/audit.ts";
import { type Job, type JobKey, listJobs, startJob } from "../ledger/jobs.ts";
import type { Services } from "../services.ts";
import * as fields from "./fields.ts";
import { connectionOf, invalid, type MemberActor, operation, reachOf } from "./operation.ts";

/** D1 can be restored to 30 days back, and the owner may take a few more to get here. */
const RECONCILE_REACH_MS = 35 * DAY_MS;

async function start(
  services: Services,
  actor: MemberActor,
  keys: JobKey[],
  from: number,
  action: string,
): Promise<void> {
  const now = services.now();
  await services.ledger.batch([
    ...keys.map((key) => startJob(key, { from, to: now }, now)),
    logChange({ workspaceId: actor.workspace.id, at: now, actor: actor.email, action, after: { from: isoTime(from) } }),
  ]);
  await hintJobs(services, keys);
}

export const getJobs = operation({
  allow: ["viewer"],
  input: {},
  run: (services, actor): Promise<Job[]> => services.ledger.run(listJobs(reachOf(actor).connectionIds)),
});

export const reconcile = operation({
  allow: ["owner"],
  input: {},
  run(services, actor): Promise<void> {
    const keys = actor.connections.map(({ id }): JobKey => ({ connectionId: id, kind: "reconcile" }));
    return start(services, actor, keys, services.now() - RECONCILE_REACH_MS, "Started Reconcile");
  },
});

export const backfill = operation({
  allow: ["owner"],
  input: { connectionId: fields.text(60), from: fields.text(40, "must be the date to start at.") },
  run(services, actor, input): Promise<void> {
    const { id, name, scope } = connectionOf(actor, input.connectionId);
    if (scope !== "account")
      throw new Refused("invalid_request", "This connection takes only payments that your backend records.");
    const { from } = fields.toWindow(input, actor.workspace.timeZone, services.now());
    if (from === undefined || from > services.now()) throw invalid("from", "must not be in the future.");
    return start(services, actor, [{ connectionId: id, kind: "backfill" }], from, `Started a backfill of ${name}`);
  },
});
