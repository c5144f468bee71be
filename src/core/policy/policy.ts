/** What people have set up: the boundary inside which agents act. */
import type { ConnectionProblem } from "../connection-problem.ts";
import type { Channel } from "../notifications.ts";

export const MODES = ["test", "live"] as const;
export type Mode = (typeof MODES)[number];

/** From least to most. Each role includes those before it. */
export const ROLES = ["viewer", "approver", "admin", "owner"] as const;
export type Role = (typeof ROLES)[number];

export function hasRole(role: Role, least: Role): boolean {
  return ROLES.indexOf(role) >= ROLES.indexOf(least);
}

/** Amount tiers for one currency. They judge a payment's running total of refunds. */
export interface Rule {
  byRuleUpToMinor: number | null;
  twoApproversAboveMinor: number | null;
  refuseAboveMinor: number | null;
  /** The rest are the conditions of automatic approval. */
  maxAgeDays?: number;
  maxEarlierRefunds?: number;
  /** Absent only in a rule from an earlier release, which covers every agent that has a limit. */
  agentIds?: string[];
  /** Values of `RULE_REASONS`. Absent means any reason, or none. */
  reasons?: string[];
}

export const DEFAULT_CONDITIONS = { maxAgeDays: 90, maxEarlierRefunds: 1 };
/** How far back a customer's earlier refunds are counted. */
export const HISTORY_DAYS = 90;

export interface Workspace {
  id: string;
  name: string;
  mode: Mode;
  timeZone: string;
  /** Moves with every change to the policy, so that a decision made under an older one aborts. */
  policyVersion: number;
  pausedBy: string | null;
  /** An approval given up to this time no longer counts. */
  sentBackAt: number | null;
  /** A payment's details are erased this long after it was made. Null keeps them. */
  retentionDays: number | null;
  /** Whether a member has a vote on a refund that they asked for. An owner always has. */
  makersMayVote: boolean;
  reviewHours: number;
  /** Reviewers are reminded of a request that has waited this long, and then daily. */
  reminderHours: number;
  maxOpenRequests: number;
  /** By currency. A currency with no rule needs one approver. */
  rules: Record<string, Rule>;
  /** Random, and never shown. Without it, an agent could test guesses at the address behind a person's id. */
  salt: string;
  /** Its connections are archived with it, and given the same time. */
  archivedAt: number | null;
  /** A deleted workspace counts as archived too. Its row stays, so that its audit log can be read. */
  deletedAt: number | null;
}

export interface Member {
  email: string;
  role: Role;
  /** By currency. Empty means no ceiling; otherwise a currency that is missing cannot be approved. */
  ceilings: Record<string, number>;
}

/** Who bears the refund of a payment that was passed on to a seller. Only its provider looks inside this JSON. */
export type TransferTerms = object;

export const CREDIT_NOTE_MODES = ["silent", "emailed"] as const;

export interface Connection {
  id: string;
  workspaceId: string;
  name: string;
  /** Its name in the list of providers. */
  provider: string;
  mode: Mode;
  /** The account that holds the payments. */
  accountId: string;
  /** Set when the secret belongs to a platform that acts for that account. */
  platformAccountId: string | null;
  currencies: string[];
  secretName: string;
  webhookSecretName: string | null;
  /** A hash of the secret that was last checked against the account. */
  secretFingerprint: string | null;
  /** Why the provider cannot be used, while that lasts. */
  problem: ConnectionProblem | null;
  /** The permissions that its key was found to lack, as the provider names them. */
  missingPermissions: string[];
  transferTerms: TransferTerms | null;
  /** Whether a request may ask for its payment's subscription to be canceled. */
  cancelsSubscriptions: boolean;
  /** Whether the provider e-mails the credit note for an invoice's refund to the customer. Null issues none. */
  creditNotes: (typeof CREDIT_NOTE_MODES)[number] | null;
  scope: "recorded" | "account";
  orderIdKey: string;
  /** Null until one arrives, and again once one is known to have been missed. */
  lastWebhookAt: number | null;
  /** When an event last arrived whose signature did not match. */
  webhookRefusedAt: number | null;
  /** The earliest time from which the whole account's payments were asked for, if that is known. */
  importsFrom: number | null;
  /** It takes no new request or payment. Its refunds are still watched. */
  archivedAt: number | null;
  /** It counts as archived too, and its row goes with the last of its payments. */
  deletedAt: number | null;
}

/** Whether it takes payments that nobody recorded. */
export function importsWholeAccount({ scope, archivedAt }: Connection): boolean {
  return scope === "account" && archivedAt === null;
}

/** Those that are being deleted are in neither list. */
export function sortedByUse(all: Connection[]): { connections: Connection[]; archivedConnections: Connection[] } {
  return {
    connections: all.filter(({ archivedAt }) => archivedAt === null),
    archivedConnections: all.filter(({ archivedAt, deletedAt }) => archivedAt !== null && deletedAt === null),
  };
}

export interface Agent {
  id: string;
  workspaceId: string;
  name: string;
  kind: "agent" | "recorder";
  /** A customer-facing agent works only for one customer at a time. */
  faces: "customers" | "staff";
  connectionIds: string[];
  disabled: boolean;
  /** Goes up at each disabling. Unsent requests from an earlier epoch are canceled, even if it is enabled again. */
  epoch: number;
  /** An archived agent is disabled too, and cannot be enabled. */
  archivedAt?: number | null;
}

export const LIMIT_PERIODS = ["day", "week", "month", "total"] as const;

export interface Limit {
  id: string;
  currency: string;
  period: (typeof LIMIT_PERIODS)[number];
  amountMinor: number;
  connectionId: string | null;
  agentId: string | null;
}

export interface LimitUse extends Limit {
  /** Every open hold, whatever period it began in. */
  heldMinor: number;
  /** What settled in this period. */
  spentMinor: number;
}

/** Everything set by people that bears on one refund. */
export interface Policy {
  workspace: Workspace;
  connection: Connection;
  /** Null for a refund that a member asked for. */
  agent: Agent | null;
  /** Owners included. */
  members: Member[];
  /** The limits that cover this refund. They are summed only for a request, an approval or a page. */
  limits: LimitUse[];
  hasLimit: boolean;
  channels: Channel[];
  openRequests: number;
  /** New requests by this agent, in the workspace's present day. */
  requestsToday: number;
  /** The agent's requests on the payments of the customer that the call is made for, if there is one. */
  customerRequests?: CustomerRequests | null;
  sendsPaused: boolean;
  /** Whether the deployment can notify people by e-mail. */
  sendsEmail?: boolean;
  timings: ProviderTimings;
  /** The connection's terms, as its provider applies them to this payment. Null if none apply or none are chosen. */
  transferTerms: TransferTerms | null;
}

/** The time spans in a refund's life that its provider sets. */
export interface ProviderTimings {
  /** How long after the first send the provider still knows its key. Zero means never send twice. */
  keyLifetimeMs: number;
  /** How long the provider may hold a refund for an approval of its own. */
  deferralMs: number;
  /** How long a refund that succeeded can still fail. */
  watchMs: number;
}

export interface CustomerRequests {
  awaitingApproval: number;
  inLast24Hours: number;
}
