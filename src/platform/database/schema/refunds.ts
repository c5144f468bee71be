/** Refunds, their history and their totals. */

import { sql } from "drizzle-orm";
import { check, index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { AtBank } from "../../../core/payment/payment.ts";
import type { TransferTerms } from "../../../core/policy/policy.ts";
import type { FollowUp } from "../../../core/refund/follow-ups.ts";
import type {
  Attention,
  EventFacts,
  Happening,
  ProviderAnswer,
  Sending,
  Status,
  Submitted,
} from "../../../core/refund/refund.ts";
import { cause, isByPerson, json, review } from "./columns.ts";

/** A request that is due only at its expiry is found through `refunds_inbox`, so `refunds_due` leaves it out. */
export const IS_NOT_JUST_EXPIRING = "(status <> 'awaiting_approval' or due_at <> expires_at)";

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
    status: text().$type<Status>().notNull(),
    statusSince: integer().notNull(),
    version: integer().notNull(),
    expiresAt: integer().notNull(),
    dueAt: integer(),
    waitingOn: cause(),
    attention: text().$type<Attention>(),
    review: review().notNull(),
    sending: json<Sending>().notNull(),
    providerRefundId: text(),
    providerStatus: text(),
    settledDay: text(),
    resolvedBy: text(),
    decisionNote: text(),
    failure: cause("failure_reason"),
    canceledBecause: cause(),
    reference: text(),
    madeBy: text(),
    replacedBy: text(),
    atBank: json<AtBank>(),
    followUps: json<FollowUp[]>(),
    followUpDueAt: integer(),
  },
  (table) => [
    check("refund_amount_is_positive", sql`amount_minor > 0`),
    index("refunds_by_payment").on(table.paymentId, table.createdAt),
    // The columns after the id let a search filter by them without fetching rows, and without an index for each.
    index("refunds_by_time").on(
      table.connectionId,
      table.createdAt,
      table.id,
      table.amountMinor,
      table.currency,
      table.agentId,
    ),
    index("refunds_by_status").on(
      table.connectionId,
      table.status,
      table.createdAt,
      table.id,
      table.amountMinor,
      table.currency,
      table.agentId,
    ),
    index("refunds_by_provider_id").on(table.providerRefundId).where(sql`provider_refund_id is not null`),
    index("refunds_by_reference")
      .on(table.workspaceId, sql`lower(reference)`, table.createdAt, table.id)
      .where(sql`reference is not null`),
    index("refunds_due")
      .on(table.dueAt)
      .where(sql`due_at is not null and ${sql.raw(IS_NOT_JUST_EXPIRING)}`),
    index("refunds_follow_ups_due").on(table.followUpDueAt).where(sql`follow_up_due_at is not null`),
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

/** Only an erasure edits it. Numbered per payment, so two decisions made on the same read cannot both commit. */
export const events = sqliteTable(
  "events",
  {
    paymentId: text().notNull(),
    sequence: integer().notNull(),
    /** Random. Tells this write from any other that raced it for its number. */
    stepId: text().notNull(),
    workspaceId: text().notNull(),
    refundId: text().notNull(),
    at: integer().notNull(),
    type: text().$type<Happening["type"]>().notNull(),
    status: text().$type<Status>().notNull(),
    actor: text(),
    staffNote: text("detail"),
    answer: json<ProviderAnswer>(),
    movedMinor: integer().notNull(),
    facts: json<EventFacts>(),
  },
  (table) => [
    primaryKey({ columns: [table.paymentId, table.sequence] }),
    index("events_moving_money")
      .on(table.workspaceId, table.at, table.paymentId, table.sequence)
      .where(sql`moved_minor <> 0`),
    index("events_reversing")
      .on(table.workspaceId, table.at, table.paymentId, table.sequence)
      .where(sql`moved_minor < 0`),
    index("events_by_person")
      .on(table.workspaceId, table.actor, table.type, table.at, table.paymentId, table.sequence)
      .where(isByPerson),
  ],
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
    newRequests: integer().notNull().default(0),
  },
  (table) => [
    primaryKey({ columns: [table.workspaceId, table.day, table.currency, table.connectionId, table.agentId] }),
  ],
);
export const ALL_DAYS = "all";

/** Always empty. A guard that fails inserts a row, which the check refuses, and that undoes its whole batch. */
export const failedGuards = sqliteTable("failed_guards", { name: text().notNull() }, () => [
  check("guard_failed", sql`0`),
]);
