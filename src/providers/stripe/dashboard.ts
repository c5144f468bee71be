import type { Connection } from "../../core/policy/policy.ts";

/**
 * A payment's page, which also lists its refunds. Naming the account opens the one that holds the payment, whichever
 * was used last. For a Connect platform that is the connected account.
 */
export function dashboardUrl({ accountId, mode }: Pick<Connection, "accountId" | "mode">, paymentId: string): string {
  const path = [accountId, ...(mode === "test" ? ["test"] : []), "payments", paymentId];
  return `https://dashboard.stripe.com/${path.map(encodeURIComponent).join("/")}`;
}
