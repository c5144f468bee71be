import type { Connection } from "../core/policy.ts";
import { PAYMENT_NOT_FOUND, Refused } from "../core/refusal.ts";
import { findPayment, type PaymentRecord } from "../ledger/payment-search.ts";
import type { Reach } from "../ledger/reach.ts";
import { ProviderProblem } from "../providers/provider.ts";
import type { Services } from "../services.ts";
import { fetchWithinBudget, TOO_MANY_MISSES } from "./read-budget.ts";
import type { Recorded } from "./record.ts";

type Purpose = "lookup" | "guess";
type Asker = { connections: readonly Connection[] } & ({ agent: { id: string } } | { email: string });

/**
 * Looks for an id that the ledger does not have, on the connections that cover their whole account.
 * Null if no provider knows it. Throws if one knows it but it cannot be refunded, or if one could not be asked.
 * A guess that is over the budget is null too, since it was most likely no id.
 */
async function fetchFromAny(services: Services, asker: Asker, id: string, purpose: Purpose): Promise<Recorded | null> {
  const caller = "agent" in asker ? asker.agent.id : asker.email;
  let problem: ProviderProblem | Refused | undefined;
  for (const connection of asker.connections.filter(({ scope }) => scope === "account")) {
    const result = await fetchWithinBudget(services, id, { connection, caller, purpose }).catch((error: unknown) => {
      if (!(error instanceof ProviderProblem)) throw error;
      problem = error;
      return PAYMENT_NOT_FOUND;
    });
    if (!("code" in result)) return result;
    if (result === PAYMENT_NOT_FOUND) continue;
    if (result !== TOO_MANY_MISSES) throw Refused.from(result);
    if (purpose === "lookup") problem = Refused.from(result);
  }
  if (problem) throw problem;
  return null;
}

/**
 * The id of the payment, which may be out of reach: it is only for a query that applies the reach. For one customer a
 * failure is null, or the way in which a lookup fails would tell whether an id exists.
 */
export async function fetchUnseenId(
  services: Services,
  asker: Asker,
  reach: Reach,
  id: string,
  purpose: Purpose,
): Promise<string | null> {
  const fetched = await fetchFromAny(services, asker, id, purpose).catch((error: unknown) => {
    if (reach.customer && (error instanceof Refused || error instanceof ProviderProblem)) return null;
    throw error;
  });
  return fetched?.payment.id ?? null;
}

export async function fetchUnseen(
  services: Services,
  asker: Asker,
  reach: Reach,
  id: string,
): Promise<PaymentRecord | null> {
  if (reach.customer === null) return fetchFromAny(services, asker, id, "lookup");
  const paymentId = await fetchUnseenId(services, asker, reach, id, "lookup");
  return paymentId === null ? null : services.ledger.run(findPayment(reach, paymentId));
}
