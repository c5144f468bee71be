import { Refused } from "../core/refusal.ts";
import { refuseIfClosed } from "../journal/commit.ts";
import { closureOf, readHead } from "../ledger/head.ts";
import { logFailure, type Services } from "../services.ts";

/** Open to anyone, so it says which setting is missing or why the ledger is closed, and nothing else. */
export async function checkHealth(services: Services): Promise<void> {
  services.settings.checkAll();
  const failing = (detail: string) => (error: unknown) => {
    logFailure(services, "health.failed", error);
    throw new Refused("not_configured", detail);
  };
  const position = await Promise.resolve()
    .then(() => services.journal().position())
    .catch(failing("The journal cannot be reached. Check the JOURNAL binding, and that the Worker exports Journal."));
  const head = await services.ledger
    .run(readHead())
    .catch(failing("The database cannot be read. Check that its migrations have been applied."));
  const isInDoubt = closureOf(head) !== null || (head?.number ?? 0) < position;
  if (isInDoubt) refuseIfClosed(await services.journal().check());
}
