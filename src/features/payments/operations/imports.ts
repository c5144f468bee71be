/** Long work that an owner starts. */

import { Refused } from "../../../core/refusal.ts";
import { DAY_MS, isoTime } from "../../../core/time/calendar.ts";
import { type Job, type JobKey, listJobs } from "../../../platform/jobs/queries.ts";
import { wakeJobs } from "../../../platform/jobs/wake.ts";
import { commitChange } from "../../../platform/operations/change.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { connectionOf, invalid, operation, readOperation, scopeOf } from "../../../platform/operations/operation.ts";
import { oldestPaymentAt } from "../queries/search.ts";

export const getJobs = readOperation({
  allow: ["viewer"],
  input: {},
  run: (services, actor): Promise<Job[]> => services.ledger.run(listJobs(scopeOf(actor).connectionIds)),
});

export const importHistory = operation({
  allow: ["owner"],
  input: { connectionId: fields.text(60), from: fields.text(40, "must be the date to start at.") },
  async run(services, actor, input): Promise<void> {
    const { id, name, scope, importsFrom } = connectionOf(actor, input.connectionId);
    if (scope !== "account")
      throw new Refused("invalid_request", "This connection takes only payments that your backend records.");
    const { from } = fields.toWindow(input, actor.workspace.timeZone, services.now());
    if (from === undefined || from > services.now()) throw invalid("from", "must not be in the future.");
    const key: JobKey = { connectionId: id, kind: "backfill" };
    const now = services.now();
    await commitChange(services, actor, {
      action: { code: "backfill_started", connectionId: id, name },
      after: { from: isoTime(from) },
      writes: [
        ["startJob", key, { from, to: now }, now],
        ["updateConnection", id, { importsFrom: importsFrom && Math.min(importsFrom, from) }],
      ],
    });
    await wakeJobs(services, [key]);
  },
});

export const rereadPayments = operation({
  allow: ["owner"],
  input: { connectionId: fields.text(60) },
  async run(services, actor, input): Promise<void> {
    const { id, name } = connectionOf(actor, input.connectionId);
    const oldest = await services.ledger.run(oldestPaymentAt({ ...scopeOf(actor), connectionIds: [id] }));
    if (oldest === null) throw new Refused("invalid_request", "This connection has no payments to read again.");
    const key: JobKey = { connectionId: id, kind: "reread" };
    const now = services.now();
    // A provider may list a payment by when it began, a little before it was paid.
    const from = oldest - DAY_MS;
    await commitChange(services, actor, {
      action: { code: "reread_started", connectionId: id, name },
      after: { from: isoTime(from) },
      writes: [["startJob", key, { from, to: now }, now]],
    });
    await wakeJobs(services, [key]);
  },
});
