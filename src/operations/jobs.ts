/** Long work that an owner starts. */
import { isoTime } from "../core/calendar.ts";
import { Refused } from "../core/refusal.ts";
import { hintJobs } from "../jobs/run.ts";
import { type Job, type JobKey, listJobs } from "../ledger/jobs.ts";
import * as fields from "./fields.ts";
import { connectionOf, invalid, operation, reachOf } from "./operation.ts";
import { commitChange } from "./settings/change.ts";

export const getJobs = operation({
  allow: ["viewer"],
  input: {},
  run: (services, actor): Promise<Job[]> => services.ledger.run(listJobs(reachOf(actor).connectionIds)),
});

export const backfill = operation({
  allow: ["owner"],
  input: { connectionId: fields.text(60), from: fields.text(40, "must be the date to start at.") },
  async run(services, actor, input): Promise<void> {
    const { id, name, scope } = connectionOf(actor, input.connectionId);
    if (scope !== "account")
      throw new Refused("invalid_request", "This connection takes only payments that your backend records.");
    const { from } = fields.toWindow(input, actor.workspace.timeZone, services.now());
    if (from === undefined || from > services.now()) throw invalid("from", "must not be in the future.");
    const key: JobKey = { connectionId: id, kind: "backfill" };
    const now = services.now();
    await commitChange(services, actor, {
      action: `Started a backfill of ${name}`,
      after: { from: isoTime(from) },
      writes: [["startJob", key, { from, to: now }, now]],
    });
    await hintJobs(services, [key]);
  },
});
