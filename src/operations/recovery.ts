import { DAY_MS } from "../core/calendar.ts";
import { hintJobs } from "../jobs/run.ts";
import { logChange } from "../ledger/audit.ts";
import { type Job, listJobs, startJob } from "../ledger/jobs.ts";
import { operation, reachOf } from "./operation.ts";

/** D1 can be restored to 30 days back, and the owner may take a few more to get here. */
const RECONCILE_REACH_MS = 35 * DAY_MS;

export const getJobs = operation({
  allow: ["viewer"],
  input: {},
  run: (services, actor): Promise<Job[]> => services.ledger.run(listJobs(reachOf(actor).connectionIds)),
});

export const reconcile = operation({
  allow: ["owner"],
  input: {},
  async run(services, actor): Promise<void> {
    const now = services.now();
    const keys = actor.connections.map(({ id }) => ({ connectionId: id, kind: "reconcile" as const }));
    await services.ledger.batch([
      ...keys.map((key) => startJob(key, { from: now - RECONCILE_REACH_MS, to: now }, now)),
      logChange({ workspaceId: actor.workspace.id, at: now, actor: actor.email, action: "Started Reconcile" }),
    ]);
    await hintJobs(services, keys);
  },
});
