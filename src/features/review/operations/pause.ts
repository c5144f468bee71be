/** Stopping a workspace's sends, and letting them go again. */

import type { Workspace } from "../../../core/policy/policy.ts";
import { lapsedUpTo } from "../../../core/refund/machine/overdue.ts";
import { Refused } from "../../../core/refusal.ts";
import { policyUnchanged } from "../../../platform/database/policy.ts";
import type { Write } from "../../../platform/journal/entry.ts";
import { commitChange } from "../../../platform/operations/change.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { operation, readOperation, scopeOf } from "../../../platform/operations/operation.ts";
import { providerKind } from "../../../providers/registry.ts";
import { wakeRefunds } from "../../refunds/jobs/sweeper.ts";
import { hastenHeldUp } from "../../refunds/queries/due.ts";
import { listSetAside, type SetAside } from "../queries/set-aside.ts";
import { type Approvals, countUnknown, readApprovals, sumUnsent, type UnsentTotal } from "../queries/unsent.ts";

export const pause = operation({
  allow: ["approver"],
  exemption: () => "pause",
  input: {},
  run(services, actor) {
    const { id, pausedBy } = actor.workspace;
    const after = { pausedBy: actor.email };
    return commitChange(services, actor, {
      action: { code: "paused" },
      before: { pausedBy },
      after,
      writes: [["updateWorkspace", id, after]],
      isUrgent: true,
    });
  },
});

/** What a person had before them when they chose. */
type Seen = Record<"policyVersion" | "approvals" | "lastSentBack", string>;

function seenOf({ policyVersion, sentBackAt }: Workspace, approvals: Approvals): Seen {
  return { policyVersion: String(policyVersion), approvals: approvals.fingerprint, lastSentBack: String(sentBackAt) };
}

export interface ResumePreview {
  totals: UnsentTotal[];
  /**
   * Refunds whose outcome is unknown, at providers that take a replay of the same key. Replays wait for the pause too,
   * and cannot be sent back.
   */
  unknownCount: number;
  /** What a replay could not write back. Only an owner can resume while there is any. */
  setAside: SetAside;
  seen: Seen;
}

export const previewResume = readOperation({
  allow: ["viewer"],
  input: {},
  async run(services, actor): Promise<ResumePreview> {
    const { connectionIds } = scopeOf(actor);
    const replayable = actor.connections.filter(
      ({ provider }) => providerKind(provider).limits.timings.keyLifetimeMs > 0,
    );
    const [totals, approvals, unknownCount, setAside] = await services.ledger.batch([
      sumUnsent(connectionIds, lapsedUpTo(actor.workspace, services.now())),
      readApprovals(connectionIds),
      countUnknown(replayable.map(({ id }) => id)),
      listSetAside(actor.workspace.id),
    ]);
    return { totals, unknownCount, setAside, seen: seenOf(actor.workspace, approvals) };
  },
});

/** A second tap changes nothing. The other choice, made too late, is refused. */
function ensureResumedAlike(sendsBack: boolean, wasSentBack: boolean): void {
  if (sendsBack === wasSentBack) return;
  const how = wasSentBack ? "and the approved refunds were sent back for review" : "without sending any refund back";
  throw new Refused("wrong_status", `Sending had already been resumed, ${how}. Your choice changed nothing.`);
}

/** Sending back needs no sight of the latest approvals, since it lets no money go. */
function ensureStillAsSeen(seen: Partial<Seen>, current: Seen, sendsBack: boolean): void {
  if (seen.policyVersion === undefined) {
    throw new Refused("stale_review", "See what will go before you choose. Until then, sending is still paused.");
  }
  const stale = (what: string): Refused =>
    new Refused("stale_review", `${what} after you opened this page, so sending is still paused. Look again.`);
  if (seen.policyVersion !== current.policyVersion) throw stale("The pause or the settings changed");
  if (!sendsBack && seen.approvals !== current.approvals) throw stale("The approved refunds changed");
}

const seenField = fields.text(80).optional();

/** With a choice, it takes what `previewResume` had seen. Without one, whatever is approved goes. */
export const unpause = operation({
  allow: ["admin"],
  input: {
    choice: fields.choice(["send", "send_back"]).optional(),
    policyVersion: seenField,
    approvals: seenField,
    lastSentBack: seenField,
  },
  async run(services, actor, { choice, ...seen }): Promise<void> {
    const { id, pausedBy, policyVersion } = actor.workspace;
    const { connectionIds } = scopeOf(actor);
    const sendsBack = choice === "send_back";
    const [approvals, isOutdated, setAside] = await services.ledger.batch([
      readApprovals(connectionIds),
      policyUnchanged({ id, policyVersion }),
      listSetAside(id),
    ]);
    const review: Write[] = setAside.count > 0 ? [["reviewSetAside", id, services.now()]] : [];
    if (setAside.count > 0 && (actor.role !== "owner" || !choice)) {
      throw new Refused(
        "forbidden",
        "Some work was set aside after a restore. An owner must look at it, and then resume.",
      );
    }
    if (choice) {
      // The first of two taps may have resumed since this one read the workspace.
      if (isOutdated) throw new Refused("busy", "The workspace changed at the same moment. Try again.");
      const current = seenOf(actor.workspace, approvals);
      const wasSentBack = seen.lastSentBack !== undefined && seen.lastSentBack !== current.lastSentBack;
      if (pausedBy === null) return ensureResumedAlike(sendsBack, wasSentBack);
      ensureStillAsSeen(seen, current, sendsBack);
    }

    // An approval was timed by another machine's clock, which may be ahead of this one.
    const sentBackAt = Math.max(services.now(), approvals.latestAt);
    await commitChange(services, actor, {
      action: { code: sendsBack ? "sent_back_and_resumed" : "resumed" },
      before: { pausedBy },
      after: { pausedBy: null },
      guards: choice ? [["approvalsUnchanged", { connectionIds, fingerprint: approvals.fingerprint }]] : [],
      writes: [...review, ["updateWorkspace", id, { pausedBy: null, ...(sendsBack && { sentBackAt }) }]],
    });
    await wakeRefunds(services, await services.ledger.run(hastenHeldUp(connectionIds, services.now())));
  },
});
