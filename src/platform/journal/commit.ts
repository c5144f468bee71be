/** How everything else writes to the ledger. */
import { Refused } from "../../core/refusal.ts";
import type { Closure } from "../database/head.ts";
import type { Services } from "../services.ts";
import type { Condition, Write } from "./entry.ts";
import type { Proposal, Verdict } from "./protocol.ts";

export function refuseIfClosed(closure: Closure | null): void {
  if (closure) throw Refused.from({ reason: "busy", because: closure });
}

export async function commit(
  services: Pick<Services, "journal">,
  proposal: Proposal,
): Promise<Exclude<Verdict, { outcome: "closed" }>> {
  const verdict = await services.journal().commit(proposal);
  if (verdict.outcome === "closed") throw Refused.from({ reason: "busy", because: verdict.because });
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
  if (outcome !== "committed") throw Refused.from({ reason: "busy", because: "database_changed" });
}
