/** What the owner set in one workspace, kept from what they typed. Amounts are in minor units. */
import { OWNER } from "../../support/world.ts";
import type { Request } from "./record.ts";

export interface Policy {
  isPaused: boolean;
  makersMayVote: boolean;
  /** The follow-ups of its one connection, as chosen on the form. */
  cancellation: string;
  creditNotes: string;
  /** How often all that was approved has been sent back for review. */
  sendBacks: number;
  /** By currency. */
  rules: Record<string, { byRuleUpTo: number | null; twoApproversAbove: number | null; refuseAbove: number | null }>;
  limits: { currency: string; period: string; appliesTo: string | null; amount: number }[];
  /** Those who may approve, each with their ceilings by currency. */
  approvers: Record<string, Record<string, number>>;
  /** How often each agent has been disabled, and who is now. */
  disablings: Record<string, number>;
  disabled: Record<string, boolean>;
  /** By key. */
  revoked: Record<string, boolean>;
  /** By the id of a workspace, connection or agent. */
  archived: Record<string, boolean>;
  deleted: Record<string, boolean>;
}

export const emptyPolicy = (): Policy => ({
  isPaused: false,
  makersMayVote: false,
  cancellation: "off",
  creditNotes: "off",
  sendBacks: 0,
  rules: {},
  limits: [],
  approvers: { [OWNER]: {} },
  disablings: {},
  disabled: {},
  revoked: {},
  archived: {},
  deleted: {},
});

export function tierOf({ rules }: Policy, currency: string, total: number, orderTotal = total) {
  const rule = rules[currency];
  if (total > (rule?.refuseAbove ?? total)) return "refused";
  if (orderTotal > (rule?.twoApproversAbove ?? orderTotal)) return "two";
  return orderTotal <= (rule?.byRuleUpTo ?? 0) ? "rule" : "one";
}

export function mayApprove(
  { approvers, makersMayVote }: Policy,
  email: string,
  { currency, maker }: Request,
  total: number,
) {
  const ceilings = approvers[email];
  if (email === maker && email !== OWNER && !makersMayVote) return false;
  return ceilings !== undefined && (Object.keys(ceilings).length === 0 || total <= ceilings[currency]);
}

export const limitsOver = ({ limits }: Policy, { currency, agent }) =>
  limits.filter((limit) => limit.currency === currency && (limit.appliesTo ?? agent) === agent);
