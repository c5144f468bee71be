/** Every read of a provider for an id that a caller typed. The merchant's own code shares the provider's allowance. */

import { MINUTE_MS } from "../core/calendar.ts";
import { digestOf } from "../core/ids.ts";
import type { Connection } from "../core/policy.ts";
import { PAYMENT_NOT_FOUND, type Refusal } from "../core/refusal.ts";
import {
  type Ceilings,
  type Claim,
  findRemembered,
  forgiveMisses,
  mayGetRoom,
  pruneMisses,
  releaseRead,
  reserveRead,
  settleRead,
} from "../ledger/misses.ts";
import { findPayment } from "../ledger/payment-search.ts";
import { PROVIDERS } from "../providers/registry.ts";
import type { Services } from "../services.ts";
import { withProvider } from "./connect.ts";
import { type Recorded, type Recording, recordReadings, whyNotRecordable } from "./record.ts";

/**
 * All purposes fill one count, and each stops early enough to leave room for the one above it. Stripe allows the
 * smallest account 10,000 reads a month, and 160 a day is under half of that.
 */
const CEILINGS = {
  // A payment that is not recorded cannot be refunded, so a recorder is never shut out for a whole day.
  record: { callerMinute: 30, callerDay: 100, connectionMinute: 60, connectionDay: 160, quietMs: 15 * MINUTE_MS },
  lookup: { callerMinute: 20, callerDay: 50, connectionMinute: 45, connectionDay: 120, quietMs: 0 },
  /** A search for a word that may be an id or a name. */
  guess: { callerMinute: 10, callerDay: 25, connectionMinute: 20, connectionDay: 60, quietMs: 0 },
} satisfies Record<string, Ceilings>;

/** About ten seconds in all. */
const MAX_WAITS = 14;
const WAIT_STEP_MS = 100;

export const TOO_MANY_MISSES: Refusal = {
  code: "rate_limited",
  detail:
    "Too many lookups have found no payment, so the provider was not asked about this id. Do not guess ids. " +
    "Try again in a minute; if that fails too, the day's allowance is spent. Payments already recorded still work.",
};

export interface Asking extends Omit<Recording, "readAt"> {
  /** An agent's id or a member's address. */
  caller: string;
  purpose: keyof typeof CEILINGS;
}

/** Null once a read is reserved. Otherwise the answer, which needs no read. */
async function reserve(
  services: Services,
  connection: Connection,
  id: string,
  wanted: Claim,
): Promise<Recorded | Refusal | null> {
  const reach = { workspaceId: connection.workspaceId, connectionIds: [connection.id], customer: null };
  let { unlessRemembered } = wanted;
  for (let waits = 0; waits <= MAX_WAITS; waits++) {
    if (waits > 0) await services.sleep(waits * WAIT_STEP_MS);
    const claim = { ...wanted, unlessRemembered, now: services.now() };
    const [, isReserved, stored, remembered, isWorthWaiting] = await services.ledger.batch([
      pruneMisses(claim),
      reserveRead(claim),
      findPayment(reach, id),
      findRemembered(claim),
      mayGetRoom(claim),
    ]);
    if (isReserved) return null;
    if (stored && claim.unlessStored !== null) return { ...stored, isNew: false };
    if (unlessRemembered && remembered?.state === "missed") {
      const refusal = remembered.found ? whyNotRecordable(connection, remembered.found) : PAYMENT_NOT_FOUND;
      if (refusal) return refusal;
      // Its currency has been allowed since.
      unlessRemembered = false;
    }
    if (!isWorthWaiting) break;
  }
  return TOO_MANY_MISSES;
}

async function readAndSettle(
  services: Services,
  id: string,
  asking: Asking,
  claim: Claim,
): Promise<Recorded | Refusal> {
  const { connection, purpose } = asking;
  const readAt = services.now();
  const reading = await withProvider(services, connection, (provider) =>
    provider.readPayment(id, { customer: true, labels: true }),
  );
  const [recorded] = reading ? await recordReadings(services, [reading], { ...asking, readAt }) : [];
  if (!recorded) {
    const found = reading && {
      capturedMinor: reading.capturedMinor,
      currency: reading.currency,
      obstacle: reading.obstacle,
    };
    await services.ledger.run(settleRead(claim.id, { state: "missed", found }));
    return (found && whyNotRecordable(connection, found)) ?? PAYMENT_NOT_FOUND;
  }
  if (recorded.isNew) await services.ledger.batch([releaseRead(claim), forgiveMisses(claim)]);
  else if (purpose === "record") await services.ledger.run(releaseRead(claim));
  // A stored payment under a spelling that the ledger does not match could be asked for without end.
  else await services.ledger.run(settleRead(claim.id, { state: "spent" }));
  return recorded;
}

/** Reads and records one payment, if the budget allows. Throws `ProviderProblem` if the provider gives no answer. */
export async function fetchWithinBudget(services: Services, id: string, asking: Asking): Promise<Recorded | Refusal> {
  const { connection, purpose } = asking;
  if (!PROVIDERS[connection.provider].isPaymentId(id)) return PAYMENT_NOT_FOUND;
  // A recorder brings news, so it is never answered from what was true before.
  const acceptsKnown = purpose !== "record";
  const claim: Claim = {
    ...CEILINGS[purpose],
    id: crypto.randomUUID(),
    connectionId: connection.id,
    caller: digestOf(connection.id, asking.caller),
    subject: digestOf(connection.id, id),
    now: services.now(),
    unlessStored: acceptsKnown ? id : null,
    unlessRemembered: acceptsKnown,
  };
  const answer = await reserve(services, connection, id, claim);
  if (answer) return answer;
  try {
    return await readAndSettle(services, id, asking, claim);
  } catch (error) {
    // Counted for a minute only, so that an outage does not spend the day's budget.
    await services.ledger.run(settleRead(claim.id, { state: "spent", expiresAt: services.now() + MINUTE_MS }));
    throw error;
  }
}
