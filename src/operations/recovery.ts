/** For a ledger that is closed. These calls come before any workspace, so they take an e-mail address. */
import { Refused } from "../core/refusal.ts";
import type { Closure } from "../ledger/head.ts";
import type { Services } from "../services.ts";

function ensureOwner({ settings }: Services, email: string): void {
  if (!settings.ownerEmails.includes(email)) throw new Refused("forbidden", "Only an owner can open this page.");
}

export function getClosure(services: Services, email: string): Promise<Closure | null> {
  ensureOwner(services, email);
  return services.journal().check();
}

/** Does nothing to a ledger that needs no reconciling, so it is safe to repeat. */
export async function reconcile(services: Services, email: string): Promise<void> {
  ensureOwner(services, email);
  await services.journal().reconcile(email);
}
