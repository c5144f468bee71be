import type { Connection } from "../../core/policy/policy.ts";
import { PAYMENT_NOT_FOUND, Refused } from "../../core/refusal.ts";
import type { Scope } from "../../platform/database/scope.ts";
import type { Services } from "../../platform/services.ts";
import { ProviderProblem } from "../../providers/provider.ts";
import { fetchWithinBudget } from "./lookup-budget.ts";
import type { PaymentRecord } from "./queries/search.ts";

type Purpose = "lookup" | "guess";
type Asker = { connections: readonly Connection[] } & ({ agent: { id: string } } | { email: string });

/**
 * Looks for an id that the ledger does not have, on the connections that cover their whole account.
 * Null if no provider has one that the caller may see. Throws if one knows it but it cannot be refunded, or if one could not be asked.
 */
export async function fetchUnseen(
  services: Services,
  asker: Asker,
  { customer }: Scope,
  id: string,
  purpose: Purpose = "lookup",
): Promise<PaymentRecord | null> {
  const caller = "agent" in asker ? asker.agent.id : asker.email;
  let problem: ProviderProblem | Refused | undefined;
  for (const connection of asker.connections.filter(({ scope }) => scope === "account")) {
    const result = await fetchWithinBudget(services, id, { connection, caller, customer, purpose }).catch(
      (error: unknown) => {
        if (!(error instanceof ProviderProblem)) throw error;
        // The provider's own words could tell a customer whether an id exists.
        problem = customer ? Refused.from({ reason: "not_looked_up" }) : error;
        return PAYMENT_NOT_FOUND;
      },
    );
    if (!("reason" in result)) return result;
    if (result.reason === "payment_not_found") continue;
    if (result.reason !== "too_many_failed_lookups") throw Refused.from(result);
    problem = Refused.from(result);
  }
  if (problem) throw problem;
  return null;
}
