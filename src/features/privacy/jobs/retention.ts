/** The erasures that happen by themselves. */

import { SYSTEM_ACTOR } from "../../../core/actors.ts";
import type { Workspace } from "../../../core/policy/policy.ts";
import { addDays, localDay, startOfDay } from "../../../core/time/calendar.ts";
import { eraseDueRefusals } from "../../../platform/database/refusal-erasure.ts";
import type { Write } from "../../../platform/journal/entry.ts";
import { isSame } from "../../../platform/operations/change.ts";
import type { Services } from "../../../platform/services.ts";
import { eraseChunk } from "../../payments/erase.ts";
import { lastChangeBy } from "../../reports/queries/audit-search.ts";
import { ERASURE_CHUNK, listDueErasures, listOlderThan, listRetaining } from "../queries/erasable.ts";

const CHUNKS_PER_SWEEP = 3;

async function applyRetention(services: Services, workspace: Workspace): Promise<void> {
  const { id: workspaceId, timeZone, retentionDays, policyVersion } = workspace;
  if (retentionDays === null) return;
  const at = services.now();
  const firstDayKept = addDays(localDay(at, timeZone), -retentionDays);
  const before = startOfDay(firstDayKept, timeZone);
  const action = { code: "retention_applied", firstDayKept } as const;

  for (let done = 0; done < CHUNKS_PER_SWEEP; done++) {
    const [chunk, lastChange] = await services.ledger.batch([
      listOlderThan(workspaceId, before),
      lastChangeBy(workspaceId, SYSTEM_ACTOR),
    ]);
    if (chunk.length === 0) return;
    const daily: Write = ["logChange", { workspaceId, at, actor: SYSTEM_ACTOR, action }];
    const isErased = await eraseChunk(services, workspaceId, chunk, {
      // An owner may just have lengthened the period. Each chunk moves the version by one.
      guards: [["policyUnchanged", { id: workspaceId, policyVersion: policyVersion + done }]],
      writes: isSame(lastChange?.action, action) ? [] : [daily],
    });
    if (!isErased || chunk.length < ERASURE_CHUNK) return;
  }
}

/** What loses a race is found again by the next sweep. */
export async function sweepErasures(services: Services): Promise<void> {
  const now = services.now();
  // The log of refusals is written outside the journal. What a restore brings back of it, the next sweep erases again.
  const [retaining, due] = await services.ledger.batch([
    listRetaining({}),
    listDueErasures({ now }),
    eraseDueRefusals({ now }),
  ]);
  for (const workspace of retaining) await applyRetention(services, workspace);
  for (const [workspaceId, chunk] of Map.groupBy(due, (payment) => payment.workspaceId)) {
    await eraseChunk(services, workspaceId, chunk, { guards: [], writes: [] });
  }
}
