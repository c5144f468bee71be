import type { Connection } from "../core/policy.ts";
import { PAYMENT_NOT_FOUND, type Refusal, Refused } from "../core/refusal.ts";
import { ProviderProblem } from "../providers/provider.ts";
import type { Services } from "../services.ts";
import { fetchPayment, type Recorded } from "./record.ts";

/**
 * Looks for an id that the ledger does not have, on the connections that cover their whole account.
 * Null if no provider knows it. Throws if one knows it but it cannot be refunded, or if one could not be asked.
 */
export async function fetchUnseen(
  services: Services,
  connections: readonly Connection[],
  id: string,
): Promise<Recorded | null> {
  let problem: ProviderProblem | undefined;
  for (const connection of connections.filter(({ scope }) => scope === "account")) {
    const result: Recorded | Refusal = await fetchPayment(services, id, { connection }).catch((error: unknown) => {
      if (!(error instanceof ProviderProblem)) throw error;
      problem = error;
      return PAYMENT_NOT_FOUND;
    });
    if (!("code" in result)) return result;
    if (result !== PAYMENT_NOT_FOUND) throw Refused.from(result);
  }
  if (problem) throw problem;
  return null;
}
