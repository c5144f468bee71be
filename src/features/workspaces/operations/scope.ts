/** Which of an account's payments a connection takes. */
import type { Connection } from "../../../core/policy/policy.ts";
import { type JobKey, listJobs } from "../../../platform/jobs/queries.ts";
import type { Write } from "../../../platform/journal/entry.ts";
import { commitChange } from "../../../platform/operations/change.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { connectionOf, operation } from "../../../platform/operations/operation.ts";
import type { Services } from "../../../platform/services.ts";
import { providerKind } from "../../../providers/registry.ts";
import { oldestPaymentAt } from "../../payments/queries/search.ts";

export const scopeField = fields.choice(["recorded", "account"]);

export const historyImportOf = ({ id }: Connection): JobKey => ({ connectionId: id, kind: "backfill" });

/** The first sync looks back this far. */
export function importsFromFor(
  { provider, scope }: Pick<Connection, "provider" | "scope">,
  now: number,
): number | null {
  return scope === "account" ? now - providerKind(provider).limits.sync.everyMs : null;
}

/**
 * An import of history over all the time that imports have covered, for the payments of a currency that was not allowed
 * then.
 */
export async function loadSkipped(services: Services, connection: Connection): Promise<Write> {
  const { id, workspaceId, importsFrom } = connection;
  const [jobs, oldest] = await services.ledger.batch([
    listJobs([id]),
    oldestPaymentAt({ workspaceId, connectionIds: [id], customer: null }),
  ]);
  const now = services.now();
  const imports = jobs.filter(({ kind }) => kind === "backfill" || kind === "catch_up");
  const from = Math.min(importsFrom ?? oldest ?? now, ...imports.map((job) => job.from));
  return ["startJob", historyImportOf(connection), { from, to: now }, now];
}

/** It does not ask the provider, so that a connection can be narrowed while its key is failing. */
export const saveScope = operation({
  allow: ["owner"],
  input: { connectionId: fields.text(60), scope: scopeField },
  run(services, actor, { connectionId, scope }): Promise<void> {
    const connection = connectionOf(actor, connectionId);
    return commitChange(services, actor, {
      action: { code: "scope_changed", connectionId, name: connection.name },
      before: { scope: connection.scope },
      after: { scope },
      writes: [
        [
          "updateConnection",
          connectionId,
          { scope, importsFrom: importsFromFor({ ...connection, scope }, services.now()) },
        ],
        ["dropJob", historyImportOf(connection)],
      ],
    });
  },
});
