/** The conditions and writes of a refund's step. */

import { and, eq, getTableColumns, sql } from "drizzle-orm";
import type { Refund } from "../../../core/refund/refund.ts";
import { pick } from "../../../platform/database/fragments.ts";
import { condition } from "../../../platform/database/guards.ts";
import { orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import { policyVersionIs } from "../../../platform/database/policy.ts";
import { events, payments, refunds } from "../../../platform/database/schema.ts";
import { hasRoom, openRequests, type Periods } from "../../../platform/database/usage.ts";
import { latestStepOf } from "../../payments/queries/payments.ts";
import { relatedText } from "../../payments/queries/related.ts";
import { indexRefunds } from "../../payments/queries/search-index.ts";

type EventRow = typeof events.$inferSelect;

const EVENT_COLUMNS = Object.keys(getTableColumns(events)) as (keyof EventRow)[];
const REFUND_COLUMNS = Object.keys(getTableColumns(refunds)) as (keyof Refund)[];

/** The terms are not among them, so no update can change what was approved. */
export const CHANGING_COLUMNS = [
  "status",
  "statusSince",
  "version",
  "expiresAt",
  "dueAt",
  "waitingOn",
  "attention",
  "review",
  "sending",
  "providerRefundId",
  "providerStatus",
  "atBank",
  "replacedBy",
  "settledDay",
  "resolvedBy",
  "decisionNote",
  "failure",
  "canceledBecause",
  "followUps",
  "followUpDueAt",
] as const satisfies (keyof Refund)[];

interface Basis extends Pick<Refund, "id" | "workspaceId" | "paymentId"> {
  /** The payment's latest step. */
  stepId: string | null;
  /** Null for a refund that has no row yet. */
  version: number | null;
  policyVersion: number;
}

export const basisUnchanged = condition((basis: Slots<Basis>) =>
  and(
    sql`${latestStepOf(basis.paymentId)} is ${basis.stepId}`,
    sql`(select ${refunds.version} from ${refunds} where ${refunds.id} = ${basis.id}) is ${basis.version}`,
    policyVersionIs(basis.workspaceId, basis.policyVersion),
  ),
);

type LimitScope = Pick<Refund, "workspaceId" | "currency" | "connectionId" | "agentId" | "amountMinor">;

export const limitsHaveRoom = condition((slots: Slots<LimitScope & Periods>) =>
  hasRoom(slots, slots.amountMinor, slots),
);

export const inboxHasRoom = condition(
  ({ workspaceId, agentId, most }: Slots<Pick<Refund, "workspaceId" | "agentId"> & { most: number }>) =>
    sql`${openRequests(workspaceId, agentId)} < ${most}`,
);

export const relatedUnchanged = condition(
  ({ paymentId, text }: Slots<{ paymentId: string; text: string }>) =>
    sql`(select ${relatedText()} from ${payments} where ${payments.id} = ${paymentId}) = ${text}`,
);

export const insertEvent = prepared((row: Slots<EventRow>) => orm.insert(events).values(pick(row, EVENT_COLUMNS)));

const insertRow = prepared((row: Slots<Refund>) => orm.insert(refunds).values(pick(row, REFUND_COLUMNS)));

export function insertRefund(refund: Refund): Query[] {
  return [insertRow(refund), indexRefunds({ ids: [refund.paymentId] })];
}

const insertRowIfAbsent = prepared((row: Slots<Refund>) =>
  orm.insert(refunds).values(pick(row, REFUND_COLUMNS)).onConflictDoNothing(),
);

/** Keeps the key of a request that a replay has set aside. */
export function reserveRefund(refund: Refund): Query[] {
  return [insertRowIfAbsent(refund), indexRefunds({ ids: [refund.paymentId] })];
}

export const updateRefund = prepared((row: Slots<Pick<Refund, "id" | (typeof CHANGING_COLUMNS)[number]>>) =>
  orm.update(refunds).set(pick(row, CHANGING_COLUMNS)).where(eq(refunds.id, row.id)),
);
