import { type RefusalCode, Refused } from "../core/refusal.ts";
import { closureOf, readHead } from "../platform/database/head.ts";
import { refuseIfClosed } from "../platform/journal/commit.ts";
import type { JournalFault } from "../platform/journal/protocol.ts";
import { logFailure, type Services } from "../platform/services.ts";

const FAULT_WORDS: Record<JournalFault, string> = {
  replay_stalled:
    "The database was restored, and writing back what it lost keeps failing. Search the logs for journal.replay_failed.",
  commits_failing:
    "Writes to the database keep failing, so nothing is sent. Check that it is not full, and search the logs for journal.commit_failed.",
  sweep_overdue:
    "The sweep that runs every minute has not finished lately. Check the Worker's cron trigger and its logs.",
};

/** Open to anyone, so it names what is wrong with the deployment, and nothing of a workspace. */
export async function checkHealth(services: Services): Promise<void> {
  services.settings.checkAll();
  const failing = (code: RefusalCode, detail: string) => (error: unknown) => {
    logFailure(services, "health.failed", error);
    throw new Refused(code, detail);
  };
  const noJournal = "The journal cannot be reached. Check the JOURNAL binding, and that the Worker exports Journal.";
  const { position, hasPending, fault } = await Promise.resolve()
    .then(() => services.journal().status())
    .catch(failing("not_configured", noJournal));
  const head = await services.ledger
    .run(readHead())
    .catch(failing("not_configured", "The database cannot be read. Check that its migrations have been applied."));

  const isInDoubt = hasPending || closureOf(head) !== null || (head?.number ?? 0) < position;
  const closure = isInDoubt
    ? await services.journal().check().catch(failing("busy", FAULT_WORDS.commits_failing))
    : null;
  if (closure === "replaying" && fault === "replay_stalled") throw new Refused("busy", FAULT_WORDS[fault]);
  refuseIfClosed(closure);
  if (fault && fault !== "replay_stalled") throw new Refused("busy", FAULT_WORDS[fault]);
}
