/**
 * Whether an agent's refund can go through. It can if one agent, on one connection and in one currency, gets the
 * smallest amount past every check. So parts that are each in order, but do not fit together, are not ready.
 */

import { type ConnectionProblem, connectionProblemWords } from "../connection-problem.ts";
import { smallestStepMinor } from "../money/money.ts";
import { mayApproveTotal, tierOf } from "../refund/judgement.ts";
import { covers, describeLimit, roomMinor } from "./limits.ts";
import type { Agent, Connection, LimitUse, Member, Workspace } from "./policy.ts";

export type HistoryImport = "none" | "running" | "finished";

export interface Preparations {
  workspace: Pick<Workspace, "rules" | "pausedBy">;
  sendsPaused: boolean;
  connections: (Pick<Connection, "id" | "name" | "scope" | "currencies" | "archivedAt"> & {
    whyNotWorking: ConnectionProblem | null;
    /** Those of its currencies in which a payment is stored. */
    paidIn: string[];
    history: HistoryImport;
  })[];
  agents: Agent[];
  /** Those that are not revoked. */
  credentials: { agentId: string; expiresAt: number | null }[];
  /** Owners included. */
  members: Member[];
  limits: LimitUse[];
  /** Who has a passkey that works. Null where none is needed. */
  passkeyHolders: string[] | null;
}

export type Need =
  "connection" | "payments" | "history" | "agent" | "limits" | "rules" | "approvers" | "passkeys" | "sending";

export interface Gap {
  need: Need;
  words: string;
}

interface Route {
  connection: Preparations["connections"][number];
  currency: string;
  /** Null for an agent that is yet to be added. */
  agent: Agent | null;
}

/** Says what stops a route, or null. */
type Check = (route: Route, facts: Preparations, now: number) => string | null;

function whyIdle(agent: Agent, { credentials }: Preparations, now: number): string | null {
  if (agent.disabled) return `${agent.name} is disabled.`;
  const hasKey = credentials.some(({ agentId, expiresAt }) => agentId === agent.id && now < (expiresAt ?? Infinity));
  return hasKey ? null : `${agent.name} has no key that still works.`;
}

const smallestTier = ({ currency }: Route, { workspace }: Preparations) =>
  tierOf(workspace.rules[currency], smallestStepMinor(currency)).tier;

function approversOf({ members }: Preparations, currency: string, totalMinor: number): Member[] {
  return members.filter((member) => mayApproveTotal(member, currency, totalMinor));
}

function canSign({ passkeyHolders }: Preparations, { email }: Member): boolean {
  return passkeyHolders?.includes(email) ?? true;
}

const CHECKS: Record<Need, Check> = {
  connection({ connection: { name, archivedAt, whyNotWorking } }) {
    if (archivedAt !== null) return `${name} is archived.`;
    return whyNotWorking && `${name} is not working. ${connectionProblemWords(whyNotWorking)}`;
  },

  payments({ connection, currency }, facts, now) {
    const records = (agent: Agent): boolean =>
      agent.kind === "recorder" && agent.connectionIds.includes(connection.id) && !whyIdle(agent, facts, now);
    if (connection.scope === "account" || connection.paidIn.includes(currency) || facts.agents.some(records))
      return null;
    return `Agents see only recorded payments on ${connection.name}, and nothing records any. Add a recorder with a key for your backend, or let agents see the whole account.`;
  },

  // An account that a finished import found empty has no payment to miss.
  history({ connection: { name, scope, paidIn, history }, currency }) {
    if (scope !== "account" || paidIn.includes(currency) || history === "finished") return null;
    return history === "running"
      ? `The history of ${name} is still being imported, and agents can find no payment yet.`
      : `Agents can find no existing payment on ${name}. Import its history.`;
  },

  agent({ agent, connection }, facts, now) {
    if (agent === null) return "No agent has been added.";
    if (!agent.connectionIds.includes(connection.id)) return `${agent.name} may not use ${connection.name}.`;
    return whyIdle(agent, facts, now);
  },

  limits({ connection, currency, agent }, { limits }) {
    const scope = { currency, connectionId: connection.id, agentId: agent?.id ?? "" };
    const full = limits.find((limit) => covers(limit, scope) && roomMinor(limit) < smallestStepMinor(currency));
    return full ? `The limit of ${describeLimit(full)} is used up.` : null;
  },

  rules: (route, facts) =>
    smallestTier(route, facts) === "refused" ? `The ${route.currency.toUpperCase()} rule refuses every amount.` : null,

  // Automatic approval falls back on a person, so it needs one too.
  approvers(route, facts) {
    const { currency } = route;
    const able = approversOf(facts, currency, smallestStepMinor(currency));
    if (able.length === 0) return `Nobody can approve a refund in ${currency.toUpperCase()}.`;
    if (able.length > 1 || smallestTier(route, facts) !== "two_approvers") return null;
    return `Every refund in ${currency.toUpperCase()} needs two approvers, and only one person can approve it.`;
  },

  passkeys(route, facts) {
    if (facts.passkeyHolders === null) return null;
    const { currency } = route;
    const able = approversOf(facts, currency, smallestStepMinor(currency)).filter((member) => canSign(facts, member));
    if (able.length === 0) return `Nobody who can approve ${currency.toUpperCase()} has a confirmed passkey.`;
    if (able.length > 1 || smallestTier(route, facts) !== "two_approvers") return null;
    return `Every refund in ${currency.toUpperCase()} needs two approvers, and only one has a confirmed passkey.`;
  },

  sending(_route, { sendsPaused, workspace }) {
    if (sendsPaused) return "The deployment is paused. Remove SENDS_PAUSED from the Worker.";
    return workspace.pausedBy === null ? null : "Sending is paused in this workspace.";
  },
};

/** Empty when it is ready. A check that stops every route still open is a gap, and the rest go on as if it were mended. */
export function gapsOf(facts: Preparations, now: number): Gap[] {
  const askers = facts.agents.filter(({ kind, archivedAt }) => kind === "agent" && !archivedAt);
  let routes = facts.connections.flatMap((connection) =>
    connection.currencies.flatMap((currency) =>
      (askers.length > 0 ? askers : [null]).map((agent): Route => ({ connection, currency, agent })),
    ),
  );
  if (routes.length === 0) return [{ need: "connection", words: "No provider is connected." }];

  const gaps: Gap[] = [];
  for (const [need, check] of Object.entries(CHECKS) as [Need, Check][]) {
    const stops = routes.map((route) => check(route, facts, now));
    if (stops.includes(null)) routes = routes.filter((_, index) => stops[index] === null);
    else for (const words of new Set(stops)) gaps.push({ need, words: words ?? "" });
  }
  return gaps;
}

/** The currencies in which larger refunds need a second approver whom the workspace does not have, or who has no passkey. */
export function lackingSecondApprover(facts: Preparations): string[] {
  const { workspace, connections } = facts;
  return [...new Set(connections.flatMap(({ currencies }) => currencies))].filter((currency) => {
    const rule = workspace.rules[currency];
    const totalMinor = (rule?.twoApproversAboveMinor ?? 0) + smallestStepMinor(currency);
    const able = approversOf(facts, currency, totalMinor).filter((member) => canSign(facts, member));
    return tierOf(rule, totalMinor).tier === "two_approvers" && able.length < 2;
  });
}
