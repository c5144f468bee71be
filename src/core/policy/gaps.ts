/** Settings that are each valid, but together do not do what their maker meant. */
import { covers } from "./limits.ts";
import { type Agent, type Connection, hasRole, type Limit, type Member, type Rule } from "./policy.ts";

/** Those who could approve some refund above the amount. */
export function approversAbove(members: readonly Member[], currency: string, amountMinor: number): Member[] {
  return members.filter(
    ({ role, ceilings }) =>
      hasRole(role, "approver") && (Object.keys(ceilings).length === 0 || (ceilings[currency] ?? 0) > amountMinor),
  );
}

export interface Uncovered {
  agent: Agent;
  /** Null if no limit covers it on any of its connections. */
  only: Connection[] | null;
}

/**
 * The agents that can request the currency where no limit covers them, so that nothing is approved automatically for
 * them.
 */
export function uncoveredAgents(
  currency: string,
  agents: readonly Agent[],
  connections: readonly Connection[],
  limits: readonly Limit[],
): Uncovered[] {
  return agents
    .filter(({ kind, disabled }) => kind === "agent" && !disabled)
    .flatMap((agent) => {
      const usable = connections.filter(
        ({ id, currencies }) => agent.connectionIds.includes(id) && currencies.includes(currency),
      );
      const bare = usable.filter(
        ({ id }) => !limits.some((limit) => covers(limit, { currency, connectionId: id, agentId: agent.id })),
      );
      return bare.length === 0 ? [] : [{ agent, only: bare.length < usable.length ? bare : null }];
    });
}

/** The agents that a rule names. For one from an earlier release, those whose requests it can approve today. */
export function agentsUnderRule(
  rule: Rule | undefined,
  currency: string,
  agents: readonly Agent[],
  connections: readonly Connection[],
  limits: readonly Limit[],
): Agent[] {
  if (rule?.agentIds) return agents.filter(({ id }) => rule.agentIds?.includes(id));
  if (!rule || rule.byRuleUpToMinor === null) return [];
  const hasLimit = ({ id: agentId, connectionIds }: Agent): boolean =>
    connections
      .filter(({ id, currencies }) => connectionIds.includes(id) && currencies.includes(currency))
      .some(({ id }) => limits.some((limit) => covers(limit, { currency, connectionId: id, agentId })));
  return agents.filter((agent) => agent.kind === "agent" && hasLimit(agent));
}

/** Why no refund can fall under the limit, if none can. */
export function whyLimitIsIdle(
  { currency, connectionId, agentId }: Pick<Limit, "currency" | "connectionId" | "agentId">,
  agents: readonly Agent[],
  connections: readonly Connection[],
): string | null {
  const code = currency.toUpperCase();
  const agent = agents.find(({ id }) => id === agentId);
  const connection = connections.find(({ id }) => id === connectionId);
  if (agent?.kind === "recorder") return `${agent.name} is a recorder, and requests no refunds`;
  const inScope = connections.filter(
    ({ id }) => (connectionId ?? id) === id && (agent?.connectionIds.includes(id) ?? true),
  );
  if (inScope.some(({ currencies }) => currencies.includes(currency))) return null;
  if (connection)
    return `${connection.name} allows only ${connection.currencies.join(", ").toUpperCase()}, not ${code}`;
  return agent ? `no connection of ${agent.name} allows ${code}` : `no connection allows ${code}`;
}
