/** Every read of a provider for an id that a caller typed. The merchant's own code shares the provider's allowance. */

import { digestOf } from "../../core/ids.ts";
import { customerKeysOf } from "../../core/payment/customers.ts";
import type { Connection } from "../../core/policy/policy.ts";
import { PAYMENT_NOT_FOUND } from "../../core/refusal.ts";
import type { RefusalReason } from "../../core/refusals/reasons.ts";
import { MINUTE_MS } from "../../core/time/calendar.ts";
import type { Scope } from "../../platform/database/scope.ts";
import type { Services } from "../../platform/services.ts";
import { providerKind } from "../../providers/registry.ts";
import { withProvider } from "./connect.ts";
import {
  type Allowance,
  type Claim,
  findRemembered,
  mayGetRoom,
  pruneLookups,
  releaseRead,
  reserveRead,
  settleRead,
} from "./queries/lookups.ts";
import { findPayment } from "./queries/search.ts";
import { type Recorded, type Recording, recordSnapshots, whyNotRecordable } from "./record.ts";

/**
 * Lookups that may find nothing in 24 hours. `share` is the part of the provider's allowance that a connection may
 * spend.
 */
const ALLOWANCES = {
  // For the backend that records payments. Other callers cannot use up its budget, since an unrecorded payment cannot
  // be refunded.
  record: { perCustomer: null, perCaller: 50, share: null, retryAfterMs: 15 * MINUTE_MS },
  lookup: { perCustomer: 5, perCaller: 50, share: 1, retryAfterMs: null },
  /** A search for a word that may be an id or a name leaves room for real ids. */
  guess: { perCustomer: 2, perCaller: 25, share: 0.5, retryAfterMs: null },
} satisfies Record<string, Omit<Allowance, "perConnection"> & { share: number | null }>;

function allowanceFor({ provider }: Connection, purpose: keyof typeof ALLOWANCES): Allowance {
  const { share, ...own } = ALLOWANCES[purpose];
  const { emptyLookupsPerDay } = providerKind(provider).limits;
  return { ...own, perConnection: share === null ? null : Math.floor(share * emptyLookupsPerDay) };
}

/** So short that many addresses share each hash, and a stored one identifies nobody. */
const CUSTOMER_HASH_LENGTH = 4;

/** About ten seconds in all. */
const MAX_WAITS = 14;
const WAIT_STEP_MS = 100;

export interface Asking extends Omit<Recording, "readAt"> {
  /** An agent's id or a member's address. */
  caller: string;
  /** The keys of the one customer that the call is made for. */
  customer?: Scope["customer"];
  purpose: keyof typeof ALLOWANCES;
}

const scopeOf = ({ workspaceId, connectionIds, customer }: Claim): Scope => ({ workspaceId, connectionIds, customer });

/**
 * Null once a read is reserved. Otherwise the answer, which needs no read. A read under way counts as having found
 * nothing until it ends, so this waits rather than refuse a burst of real ids.
 */
async function reserve(
  services: Services,
  connection: Connection,
  id: string,
  wanted: Claim,
): Promise<Recorded | RefusalReason | null> {
  for (let waits = 0; waits <= MAX_WAITS; waits++) {
    if (waits > 0) await services.sleep(waits * WAIT_STEP_MS);
    const claim = { ...wanted, now: services.now() };
    const [, isReserved, stored, remembered, isWorthWaiting] = await services.ledger.batch([
      pruneLookups(claim),
      reserveRead(claim),
      findPayment(scopeOf(claim), id),
      findRemembered(claim),
      mayGetRoom(claim),
    ]);
    if (isReserved) return null;
    if (claim.unlessKnown !== null) {
      if (stored) return { ...stored, isNew: false };
      if (remembered?.state === "missed") {
        const refusal = remembered.found ? whyNotRecordable(connection, remembered.found) : PAYMENT_NOT_FOUND;
        // With no refusal, its currency has been allowed since.
        return refusal ?? reserve(services, connection, id, { ...wanted, unlessKnown: null });
      }
    }
    if (!isWorthWaiting) break;
  }
  return { reason: "too_many_failed_lookups" };
}

async function readAndSettle(
  services: Services,
  id: string,
  asking: Asking,
  claim: Claim,
): Promise<Recorded | RefusalReason> {
  const { connection, purpose } = asking;
  const readAt = services.now();
  const snapshot = await withProvider(services, connection, (provider) =>
    provider.readPayment(id, { customer: true, labels: true }),
  );
  const [recorded] = snapshot ? await recordSnapshots(services, [snapshot], { ...asking, readAt }) : [];
  const { customer } = claim;
  // Another customer's payment is answered and counted exactly as an id that does not exist.
  if (!recorded || (customer && !customerKeysOf(recorded.payment).some((key) => customer.includes(key)))) {
    const shown = customer ? null : snapshot;
    const found = shown && { capturedMinor: shown.capturedMinor, currency: shown.currency, obstacle: shown.obstacle };
    await services.ledger.run(settleRead(claim.id, { state: "missed", found }));
    return (found && whyNotRecordable(connection, found)) ?? PAYMENT_NOT_FOUND;
  }
  // A stored payment under a spelling that the ledger does not match could be asked for without end, so it counts.
  const settle = recorded.isNew || purpose === "record" ? releaseRead(claim) : settleRead(claim.id, { state: "spent" });
  if (!customer) {
    await services.ledger.run(settle);
    return recorded;
  }
  const [, reached] = await services.ledger.batch([settle, findPayment(scopeOf(claim), recorded.payment.id)]);
  return reached ? { ...reached, isNew: recorded.isNew } : PAYMENT_NOT_FOUND;
}

/** Reads and records one payment, if the budget allows. Throws `ProviderProblem` if the provider gives no answer. */
export async function fetchWithinBudget(
  services: Services,
  id: string,
  asking: Asking,
): Promise<Recorded | RefusalReason> {
  const { connection, purpose } = asking;
  if (!providerKind(connection.provider).isPaymentId(id)) return PAYMENT_NOT_FOUND;
  const { customer = null } = asking;
  const callerPrefix = digestOf(connection.id, asking.caller);
  const customerHash = customer ? digestOf(connection.id, ...customer.toSorted()).slice(0, CUSTOMER_HASH_LENGTH) : "";
  const claim: Claim = {
    ...allowanceFor(connection, purpose),
    ...(customer === null && { perCustomer: null }),
    workspaceId: connection.workspaceId,
    connectionIds: [connection.id],
    customer,
    id: crypto.randomUUID(),
    connectionId: connection.id,
    callerPrefix,
    caller: callerPrefix + customerHash,
    // What one customer was told says nothing about what another may see.
    subject: digestOf(connection.id, id + customerHash),
    now: services.now(),
    // A backend that records a payment knows of a change, so it always gets a fresh read.
    unlessKnown: purpose === "record" ? null : id,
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
