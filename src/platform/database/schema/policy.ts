/** What people set up. */

import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type {
  Agent,
  Connection,
  Limit,
  Member,
  Mode,
  Role,
  TransferTerms,
  Workspace,
} from "../../../core/policy/policy.ts";
import { connectionProblem, flag, json } from "./columns.ts";

export const workspaces = sqliteTable("workspaces", {
  id: text().primaryKey(),
  name: text().notNull(),
  mode: text().$type<Mode>().notNull(),
  timeZone: text().notNull(),
  policyVersion: integer().notNull(),
  pausedBy: text(),
  reviewHours: integer().notNull(),
  reminderHours: integer().notNull().default(4),
  maxOpenRequests: integer().notNull(),
  rules: json<Workspace["rules"]>().notNull(),
  sentBackAt: integer(),
  retentionDays: integer(),
  makersMayVote: flag().default(false),
  salt: text().notNull().default(""),
  archivedAt: integer(),
  deletedAt: integer(),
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
    provider: text().notNull(),
    mode: text().$type<Mode>().notNull(),
    accountId: text().notNull(),
    platformAccountId: text(),
    currencies: json<string[]>().notNull(),
    secretName: text().notNull(),
    webhookSecretName: text(),
    secretFingerprint: text(),
    problem: connectionProblem(),
    transferTerms: json<TransferTerms>(),
    scope: text().$type<Connection["scope"]>().notNull(),
    orderIdKey: text().notNull(),
    lastWebhookAt: integer(),
    missingPermissions: json<string[]>().notNull().default([]),
    webhookRefusedAt: integer(),
    importsFrom: integer(),
    cancelsSubscriptions: flag().default(false),
    creditNotes: text().$type<Connection["creditNotes"]>(),
    archivedAt: integer(),
    deletedAt: integer(),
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
    faces: text().$type<Agent["faces"]>().notNull().default("staff"),
    archivedAt: integer(),
  },
  (table) => [index("agents_by_workspace").on(table.workspaceId)],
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

/** The public half of every key that has signed a receipt. */
export const receiptKeys = sqliteTable("receipt_keys", { kid: text().primaryKey(), x: text().notNull() });
