/** Binds a verified passkey assertion to the commits that it allows. */
import type { PasskeyUse } from "../../core/passkeys.ts";
import { Refused } from "../../core/refusal.ts";
import type { Services } from "../services.ts";
import { stillHolds } from "./commit.ts";
import type { Condition } from "./entry.ts";
import type { JournalObject, Proposal, Verdict } from "./protocol.ts";

async function commitSigned(services: Services, proposal: Proposal, use: PasskeyUse): Promise<Verdict> {
  const guard: Condition = ["passkeyUseHolds", use];
  const verdict = await services.journal().commit({
    ...proposal,
    guards: [...proposal.guards, guard],
    writes: [...proposal.writes, ["spendNonce", use]],
  });
  if (verdict.outcome !== "lost_race" || (await stillHolds(services, [guard]))) return verdict;
  // "Busy" makes the console try again, so the second of two taps finds its work done.
  throw new Refused(
    "busy",
    "That passkey confirmation has been used already, or the passkey was removed. Nothing more was changed.",
  );
}

/** Services whose every commit spends the assertion's nonce, and fails if another request has. */
export function signedWith(services: Services, use: PasskeyUse | undefined): Services {
  if (!use) return services;
  const journal = (): JournalObject => ({
    commit: (proposal) => commitSigned(services, proposal, use),
    verify: (guards) => services.journal().verify(guards),
    check: () => services.journal().check(),
    position: () => services.journal().position(),
    status: () => services.journal().status(),
    noteSweep: () => services.journal().noteSweep(),
    reserveStart: (pace) => services.journal().reserveStart(pace),
    rememberClaims: (claims) => services.journal().rememberClaims(claims),
    reconcile: (email) => services.journal().reconcile(email),
  });
  return { ...services, journal };
}

/** Refuses a change that needs a passkey and has none. */
export function ensureSigned(use: PasskeyUse | undefined): PasskeyUse {
  if (!use) throw Refused.from({ reason: "passkey_required" });
  return use;
}
