/**
 * The ledger's tables. Times are milliseconds since 1970, money is minor units.
 * No foreign keys: a refund is rebuilt after a restore even if its agent was lost.
 */

import { sql } from "drizzle-orm";
import { check, index, integer, primaryKey, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import type { NoticeTarget, Snapshot, Topic } from "../core/notices.ts";
import type { ListedRefund } from "../core/payment.ts";
import type {
  Agent,
  Connection,
  Limit,
  Member,
  Mode,
  ProviderName,
  Role,
  TransferTerms,
  Workspace,
} from "../core/policy.ts";
import type { Attention, Happening, ProviderAnswer, Review, Sending, Status, Submitted } from "../core/refund.ts";

const flag = () => integer({ mode: "boolean" }).notNull();
const json = <Value>() => text({ mode: "json" }).$type<Value>();

export const workspaces = sqliteTable("workspaces", {
  id: text().primaryKey(),
  name: text().notNull(),
  mode: text().$type<Mode>().notNull(),
  timeZone: text().notNull(),
  policyVersion: integer().notNull(),
  pausedBy: text(),
  reviewHours: integer().notNull(),
  maxOpenRequests: integer().notNull(),
  rules: json<Workspace["rules"]>().notNull(),
});

export const members = sqliteTable(
  "members",
  {
    workspaceId: text().notNull(),
    email: text().notNull(),
    role: text().$type<Role>().notNull(),
    ceilings: json<Member["ceilings"]>().notNull(),
  },
  (table) => [primaryKey({ columns: [table.workspaceId, table.email] })],
);

export const connections = sqliteTable(
  "connections",
  {
    /** Derived from provider, account and mode, which makes those unique. */
    id: text().primaryKey(),
    workspaceId: text().notNull(),
    name: text().notNull(),
    provider: text().$type<ProviderName>().notNull(),
    mode: text().$type<Mode>().notNull(),
    accountId: text().notNull(),
    platformAccountId: text(),
    currencies: json<string[]>().notNull(),
    secretName: text().notNull(),
    webhookSecretName: text(),
    secretFingerprint: text(),
    problem: text(),
    transferTerms: json<TransferTerms>(),
    scope: text().$type<Connection["scope"]>().notNull(),
    orderIdKey: text().notNull(),
    lastWebhookAt: integer(),
  },
  (table) => [index("connections_by_workspace").on(table.workspaceId)],
);

export const agents = sqliteTable(
  "agents",
  {
    id: text().primaryKey(),
    workspaceId: text().notNull(),
    name: text().notNull(),
    kind: text().$type<Agent["kind"]>().notNull(),
    connectionIds: json<string[]>().notNull(),
    disabled: flag(),
    epoch: integer().notNull(),
  },
  (table) => [index("agents_by_workspace").on(table.workspaceId)],
);

export const credentials = sqliteTable(
  "credentials",
  {
    /** The SHA-256 of an API key, or the random id that an OAuth grant's tokens carry. */
    id: text().primaryKey(),
    agentId: text().notNull(),
    /** Enough to tell it from the others. */
    label: text().notNull(),
    createdAt: integer().notNull(),
    expiresAt: integer(),
    revokedAt: integer(),
    lastUsedAt: integer(),
  },
  (table) => [index("credentials_by_agent").on(table.agentId)],
);

export const limits = sqliteTable(
  "limits",
  {
    workspaceId: text().notNull(),
    id: text().notNull(),
    currency: text().notNull(),
    period: text().$type<Limit["period"]>().notNull(),
    amountMinor: integer().notNull(),
    connectionId: text(),
    agentId: text(),
  },
  (table) => [primaryKey({ columns: [table.workspaceId, table.id] })],
);

/** Running totals that any limit can be summed from. Holds and open requests live only in the rows for `ALL_DAYS`. */
export const usage = sqliteTable(
  "usage",
  {
    workspaceId: text().notNull(),
    day: text().notNull(),
    currency: text().notNull(),
    connectionId: text().notNull(),
    agentId: text().notNull(),
    spentMinor: integer().notNull(),
    heldMinor: integer().notNull(),
    openRequests: integer().notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.workspaceId, table.day, table.currency, table.connectionId, table.agentId] }),
  ],
);
export const ALL_DAYS = "all";

export const payments = sqliteTable(
  "payments",
  {
    id: text().primaryKey(),
    workspaceId: text().notNull(),
    connectionId: text().notNull(),
    chargeId: text().notNull(),
    providerPaymentId: text().notNull(),
    orderId: text(),
    orderIdIsRecorded: flag(),
    customerName: text(),
    customerEmail: text(),
    currency: text().notNull(),
    paidAt: integer().notNull(),
    isDestinationCharge: flag(),
    hasApplicationFee: flag(),
    amountMinor: integer().notNull(),
    obstacle: text(),
    disputed: flag(),
    listedRefunds: json<ListedRefund[]>().notNull(),
    unlistedMinor: integer().notNull(),
    outsideRefundsVisible: flag(),
    readAt: integer().notNull(),
  },
  (table) => [
    uniqueIndex("payments_by_charge").on(table.chargeId, table.connectionId),
    index("payments_by_provider_id").on(table.providerPaymentId),
    index("payments_by_time").on(table.connectionId, table.paidAt, table.id),
    index("payments_by_amount").on(table.connectionId, table.amountMinor, table.paidAt, table.id),
    index("payments_by_currency").on(table.connectionId, table.currency, table.paidAt, table.id),
  ],
);

export const paymentTerms = sqliteTable(
  "payment_terms",
  {
    workspaceId: text().notNull(),
    term: text().notNull(),
    paidAt: integer().notNull(),
    paymentId: text().notNull(),
  },
  (table) => [primaryKey({ columns: [table.workspaceId, table.term, table.paidAt, table.paymentId] })],
);

export const refunds = sqliteTable(
  "refunds",
  {
    id: text().primaryKey(),
    workspaceId: text().notNull(),
    connectionId: text().notNull(),
    paymentId: text().notNull(),
    agentId: text().notNull(),
    agentEpoch: integer().notNull(),
    requestKey: text().notNull(),
    submitted: json<Submitted>().notNull(),
    amountMinor: integer().notNull(),
    currency: text().notNull(),
    transferTerms: json<TransferTerms>(),
    createdAt: integer().notNull(),
    // A step updates the columns from here on. The terms above are written once.
    status: text().$type<Status>().notNull(),
    statusSince: integer().notNull(),
    version: integer().notNull(),
    expiresAt: integer().notNull(),
    dueAt: integer(),
    waitingOn: text(),
    attention: text().$type<Attention>(),
    review: json<Review>().notNull(),
    sending: json<Sending>().notNull(),
    providerRefundId: text(),
    providerStatus: text(),
    settledDay: text(),
    resolvedBy: text(),
    decisionNote: text(),
    failureReason: text(),
  },
  (table) => [
    check("refund_amount_is_positive", sql`amount_minor > 0`),
    index("refunds_by_payment").on(table.paymentId, table.createdAt),
    index("refunds_by_time").on(table.connectionId, table.createdAt, table.id),
    index("refunds_by_status").on(table.connectionId, table.status, table.createdAt, table.id),
    index("refunds_due").on(table.dueAt).where(sql`due_at is not null`),
    index("refunds_inbox").on(table.workspaceId, table.expiresAt, table.id).where(sql`status = 'awaiting_approval'`),
    index("refunds_needing_attention").on(table.workspaceId).where(sql`attention is not null`),
  ],
);

export const refundTerms = sqliteTable(
  "refund_terms",
  {
    workspaceId: text().notNull(),
    term: text().notNull(),
    createdAt: integer().notNull(),
    refundId: text().notNull(),
  },
  (table) => [primaryKey({ columns: [table.workspaceId, table.term, table.createdAt, table.refundId] })],
);

/** Append-only. Numbered per payment, so two decisions made on the same read cannot both commit. */
export const events = sqliteTable(
  "events",
  {
    paymentId: text().notNull(),
    sequence: integer().notNull(),
    /** Random. Tells this write from any other with its number: one that raced it, or one that a restore undid. */
    stepId: text().notNull(),
    workspaceId: text().notNull(),
    refundId: text().notNull(),
    at: integer().notNull(),
    type: text().$type<Happening["type"]>().notNull(),
    status: text().$type<Status>().notNull(),
    actor: text(),
    detail: text(),
    answer: json<ProviderAnswer>(),
    movedMinor: integer().notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.paymentId, table.sequence] }),
    index("events_moving_money")
      .on(table.workspaceId, table.at, table.paymentId, table.sequence)
      .where(sql`moved_minor <> 0`),
  ],
);

/** Append-only: changes to the policy, and refused requests. */
export const audit = sqliteTable(
  "audit",
  {
    id: integer().primaryKey(),
    workspaceId: text().notNull(),
    kind: text().$type<"change" | "refusal">().notNull(),
    at: integer().notNull(),
    actor: text().notNull(),
    action: text().notNull(),
    before: json<object>(),
    after: json<object>(),
  },
  (table) => [
    index("audit_by_kind").on(table.workspaceId, table.kind, table.id),
    index("audit_refusals_by_agent").on(table.actor, table.at).where(sql`kind = 'refusal'`),
  ],
);

export const JOB_KINDS = ["reconcile", "backfill", "catch_up"] as const;

export const jobs = sqliteTable(
  "jobs",
  {
    connectionId: text().notNull(),
    kind: text({ enum: JOB_KINDS }).notNull(),
    /** The span of the provider's records to go through. */
    from: integer().notNull(),
    to: integer().notNull(),
    cursor: text(),
    count: integer().notNull(),
    /** Numbers each claim, so that only the latest can report. */
    turn: integer().notNull(),
    problem: text(),
    /** Null once it has finished. */
    dueAt: integer(),
    updatedAt: integer().notNull(),
  },
  (table) => [primaryKey({ columns: [table.connectionId, table.kind] })],
);

export const noticeTargets = sqliteTable(
  "notice_targets",
  {
    id: text().primaryKey(),
    workspaceId: text().notNull(),
    name: text().notNull(),
    kind: text().$type<NoticeTarget["kind"]>().notNull(),
    url: text(),
    secretName: text().notNull(),
  },
  (table) => [index("notice_targets_by_workspace").on(table.workspaceId)],
);

export const notices = sqliteTable(
  "notices",
  {
    id: text().primaryKey(),
    targetId: text().notNull(),
    topic: text().$type<Topic>().notNull(),
    snapshot: json<Snapshot>().notNull(),
    createdAt: integer().notNull(),
    firstDueAt: integer().notNull(),
    state: text().$type<"waiting" | "delivered" | "failed" | "dropped">().notNull(),
    tries: integer().notNull(),
    /** Why the last try failed. */
    result: text(),
    dueAt: integer(),
  },
  (table) => [
    index("notices_by_target").on(table.targetId, table.firstDueAt),
    index("notices_due").on(table.dueAt).where(sql`due_at is not null`),
  ],
);

/** The public half of every key that has signed a receipt. */
export const receiptKeys = sqliteTable("receipt_keys", { kid: text().primaryKey(), x: text().notNull() });
