/** For a ledger that is closed. These calls come before any workspace, so they take an e-mail address. */
import { Refused } from "../../../core/refusal.ts";
import type { Closure } from "../../../platform/database/head.ts";
import type { JournalFault } from "../../../platform/journal/protocol.ts";
import { logFailure, type Services } from "../../../platform/services.ts";

function ensureOwner({ settings }: Services, email: string): void {
  if (!settings.ownerEmails.includes(email)) throw new Refused("forbidden", "Only an owner can open this page.");
}

export type RecoveryState = Closure | Exclude<JournalFault, "sweep_overdue">;

/** Null if all is well. */
export async function getRecoveryState(services: Services, email: string): Promise<RecoveryState | null> {
  ensureOwner(services, email);
  const closure = await services
    .journal()
    .check()
    .catch((error: unknown) => {
      logFailure(services, "journal.commit_failed", error);
      return "commits_failing" as const;
    });
  const { fault } = await services.journal().status();
  if (closure) return closure === "replaying" && fault === "replay_stalled" ? fault : closure;
  return fault === "commits_failing" ? fault : null;
}

/** Does nothing to a ledger that needs no reconciling, so it is safe to repeat. */
export async function reconcile(services: Services, email: string): Promise<void> {
  ensureOwner(services, email);
  await services.journal().reconcile(email);
}
