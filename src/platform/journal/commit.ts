/** How everything else writes to the ledger. */
import { Refused } from "../../core/refusal.ts";
import type { Closure } from "../database/head.ts";
import type { Services } from "../services.ts";
import type { Condition, Write } from "./entry.ts";
import type { Proposal, Verdict } from "./protocol.ts";

const WHY_CLOSED: Record<Closure, string> = {
  replaying: "The database was restored, and is being brought up to date. Try again in a moment.",
  unknown_head: "The database is not one that the journal knows, so it is closed until an owner reconciles it.",
  schema_behind: "The database is closed until its migrations have been applied.",
};

export function refuseIfClosed(closure: Closure | null): void {
  if (closure) throw new Refused("busy", WHY_CLOSED[closure]);
}

export async function commit(
  services: Pick<Services, "journal">,
  proposal: Proposal,
): Promise<Exclude<Verdict, { outcome: "closed" }>> {
  const verdict = await services.journal().commit(proposal);
  if (verdict.outcome === "closed") throw new Refused("busy", WHY_CLOSED[verdict.because]);
  return verdict;
}

/** Call before an answer of "no change". False if a guard fails on the ledger as the journal knows it. */
export async function stillHolds(services: Pick<Services, "journal">, guards: Condition[]): Promise<boolean> {
  const verdict = await services.journal().verify(guards);
  if (verdict.outcome === "closed") refuseIfClosed(verdict.because);
  return verdict.outcome === "committed";
}

/** For writes that depend on nothing. */
export async function commitWrites(services: Pick<Services, "journal">, writes: Write[]): Promise<void> {
  const { outcome } = await commit(services, { guards: [], writes });
  if (outcome !== "committed") throw new Refused("busy", "The database changed under this call. Try again.");
}
