/** What the audit log holds, and how each entry reads. */
import { actionWords, type StoredAction } from "./audit-actions.ts";
import { formatMoney } from "./money/money.ts";
import type { RefundEvent } from "./refund/refund.ts";

/** The events of a refund that a person can cause, by the kind that the log files them under. */
export const DECISION_TYPES = {
  approval: ["approved", "voted"],
  rejection: ["rejected"],
  cancellation: ["canceled"],
  resolution: ["resolved", "acknowledged"],
  request: ["requested"],
} as const satisfies Record<string, RefundEvent["type"][]>;
export type DecisionKind = keyof typeof DECISION_TYPES;
export type DecisionType = (typeof DECISION_TYPES)[DecisionKind][number];

const DECISION_KINDS = Object.keys(DECISION_TYPES) as DecisionKind[];
export const AUDIT_KINDS = ["change", "decision", ...DECISION_KINDS, "refusal"] as const;
export type AuditKind = (typeof AUDIT_KINDS)[number];

interface Placed {
  /** Orders the entries of one millisecond. */
  id: string;
  at: number;
  /** A member's e-mail address, an agent's id, or `SYSTEM_ACTOR`. */
  actor: string;
}

export interface Logged extends Placed {
  kind: "change" | "refusal";
  action: StoredAction;
  before: object | null;
  after: object | null;
}

export interface Decided extends Placed, Pick<RefundEvent, "refundId" | "status"> {
  type: DecisionType;
  isSigned: boolean;
  amountMinor: number;
  currency: string;
  agentId: string;
  madeBy: string | null;
  paymentId: string;
  providerPaymentId: string;
  orderId: string | null;
  /** The amount of the smaller refund that took this one's place. */
  smallerMinor: number | null;
}

export interface AuditEntry extends Omit<Logged, "kind" | "action"> {
  kind: Logged["kind"] | DecisionKind;
  who: string;
  /** In words, or a refusal's code. */
  action: string;
  /** With a passkey. */
  isSigned?: boolean;
  /** The agent or connection that it is about, if that still exists. */
  subject?: { kind: "agent" | "connection"; id: string };
  refund?: Pick<Decided, "refundId" | "amountMinor" | "currency">;
  payment?: Pick<Decided, "paymentId" | "providerPaymentId" | "orderId">;
}

/** Of agents and connections, by id. */
export type Names = ReadonlyMap<string, string>;

function named(value: unknown, names: Names): unknown {
  if (typeof value === "string") return names.get(value) ?? value;
  return Array.isArray(value) ? value.map((item) => named(item, names)) : value;
}

function withNames(fields: object | null, names: Names): Record<string, unknown> | null {
  return fields && Object.fromEntries(Object.entries(fields).map(([field, value]) => [field, named(value, names)]));
}

function subjectOf(action: StoredAction, names: Names): AuditEntry["subject"] {
  if (typeof action === "string") return undefined;
  const agentId = "agentId" in action && action.agentId;
  if (agentId && names.has(agentId)) return { kind: "agent", id: agentId };
  const connectionId = "connectionId" in action && action.connectionId;
  return connectionId && names.has(connectionId) ? { kind: "connection", id: connectionId } : undefined;
}

export function entryOfLogged({ action, ...logged }: Logged, names: Names): AuditEntry {
  const entry = { ...logged, who: names.get(logged.actor) ?? logged.actor, action: actionWords(action) };
  // What an agent sent is shown as it was sent.
  if (logged.kind === "refusal") return entry;
  const [before, after] = [withNames(logged.before, names), withNames(logged.after, names)];
  const isUnnamedLimit = typeof action !== "string" && action.code === "unnamed_limit_edited";
  const appliesTo = isUnnamedLimit && (after ?? before)?.appliesTo;
  const words = appliesTo ? `${entry.action} for ${appliesTo}` : entry.action;
  const isSigned = typeof action === "string" ? undefined : action.isSigned;
  return { ...entry, before, after, isSigned, action: words, subject: subjectOf(action, names) };
}

function decisionWords({ type, status, amountMinor, currency, smallerMinor }: Decided): string {
  const refund = `a refund of ${formatMoney(amountMinor, currency)}`;
  switch (type) {
    case "requested":
      return `Requested ${refund}`;
    case "voted":
      return `Gave the first of two approvals to ${refund}`;
    case "approved":
      return `Approved ${refund}`;
    case "rejected":
      return `Rejected ${refund}${smallerMinor === null ? "" : ` in favor of ${formatMoney(smallerMinor, currency)}`}`;
    case "canceled":
      return `Canceled ${refund}`;
    case "resolved":
      return `Resolved ${refund} as ${status === "succeeded" ? "refunded" : "not refunded"}`;
    case "acknowledged":
      return `Acknowledged a problem with ${refund}`;
  }
}

const KIND_OF_TYPE = Object.fromEntries(
  DECISION_KINDS.flatMap((kind) => DECISION_TYPES[kind].map((type) => [type, kind])),
) as Record<DecisionType, DecisionKind>;

/** It holds nothing about the customer. Notes and messages stay on the refund, where an erasure reaches them. */
export function entryOfDecided(decided: Decided, names: Names): AuditEntry {
  const { id, at, actor, type, refundId, amountMinor, currency, agentId, madeBy } = decided;
  const { paymentId, providerPaymentId, orderId } = decided;
  return {
    id,
    at,
    actor,
    who: actor,
    kind: KIND_OF_TYPE[type],
    action: decisionWords(decided),
    isSigned: decided.isSigned || undefined,
    before: null,
    after: { askedForBy: madeBy ?? named(agentId, names) },
    refund: { refundId, amountMinor, currency },
    payment: { paymentId, providerPaymentId, orderId },
  };
}
