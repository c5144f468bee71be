import type { Agent } from "../../core/policy/policy.ts";
import { STAFF } from "../../core/refund/refund.ts";

/** Refunds that people ask for count together, as if they were one agent's. */
export function agentName(agents: readonly Pick<Agent, "id" | "name">[], agentId: string): string {
  return agentId === STAFF ? "Staff" : (agents.find(({ id }) => id === agentId)?.name ?? agentId);
}
