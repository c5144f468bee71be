import { sql } from "drizzle-orm";
import { index, integer, primaryKey, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import type { MethodTerms } from "../../../core/payment/method-terms.ts";
import type { Labels, ListedRefund, PaymentDetails, ProviderRefund } from "../../../core/payment/payment.ts";
import type { Purchase } from "../../../core/payment/purchase.ts";
import type { Signals } from "../../../core/payment/signals.ts";
import { flag, json, nonRefundableReason } from "./columns.ts";

/**
 * Raise this when the search terms or customer keys of a payment change. An older release goes on writing its own
 * number, or none, between a migration and the upload, so the sweep finds those payments and indexes them again.
 */
export const INDEX_VERSION = 1;
export const HAS_OLD_INDEX = `index_version < ${INDEX_VERSION}`;
/** The first release stored no details, and no list of terms in which a version could be kept. */
export const WAS_NEVER_INDEXED = "details is null and erased_at is null and is_indexed is null";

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
    obstacle: nonRefundableReason(),
    disputed: flag(),
    listedRefunds: json<ListedRefund[]>().notNull(),
    unlistedMinor: integer().notNull(),
    outsideRefundsVisible: flag(),
    readAt: integer().notNull(),
    refundedMinor: integer(),
    releaseUnclear: flag().default(false),
    details: json<PaymentDetails>(),
    labels: json<Labels>(),
    erasedAt: integer(),
    /** Set only on payments without details. */
    isIndexed: integer(),
    /** Counts the reads that were stored over the first, so that a write can tell whether it was overtaken. */
    revision: integer(),
    methodTerms: json<MethodTerms>(),
    signals: json<Signals>(),
    checkedAt: integer(),
    purchase: json<Purchase>(),
    purchaseCheckedAt: integer(),
  },
  (table) => [
    uniqueIndex("payments_by_charge").on(table.chargeId, table.connectionId),
    index("payments_by_provider_id").on(table.providerPaymentId),
    index("payments_by_order")
      .on(table.workspaceId, sql`lower(order_id)`, table.paidAt)
      .where(sql`order_id is not null`),
    index("payments_by_time").on(table.connectionId, table.paidAt, table.id),
    index("payments_not_erased").on(table.workspaceId, table.paidAt).where(sql`erased_at is null`),
    index("payments_never_indexed").on(table.id).where(sql.raw(WAS_NEVER_INDEXED)),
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

/** Refunds that someone made at the provider, as the payments' own rows last showed them. */
export const outsideRefunds = sqliteTable(
  "outside_refunds",
  {
    paymentId: text().notNull(),
    /** The provider's id. Where it gives only a total, each rise in that has a key that begins with "unlisted:". */
    key: text().notNull(),
    workspaceId: text().notNull(),
    amountMinor: integer().notNull(),
    currency: text().notNull(),
    state: text().$type<ProviderRefund["state"]>().notNull(),
    /** When it was made or, if the provider does not say, when it was noticed. */
    createdAt: integer().notNull(),
    /** When its failure was noticed. */
    failedAt: integer(),
  },
  (table) => [
    primaryKey({ columns: [table.paymentId, table.key] }),
    index("outside_refunds_by_key").on(table.key),
    index("outside_refunds_by_time").on(table.workspaceId, table.createdAt, table.paymentId, table.key),
    index("outside_refunds_by_amount").on(table.workspaceId, table.amountMinor, table.createdAt),
    index("outside_refunds_by_currency").on(table.workspaceId, table.currency, table.createdAt),
    index("outside_refunds_by_state").on(table.workspaceId, table.state, table.createdAt, table.paymentId, table.key),
    index("outside_refunds_by_failure")
      .on(table.workspaceId, table.failedAt, table.paymentId, table.key)
      .where(sql`failed_at is not null`),
  ],
);

/** Each payment's terms, so that they can be removed without knowing what they were made from. */
export const paymentKeys = sqliteTable(
  "payment_keys",
  {
    paymentId: text().primaryKey(),
    terms: json<string[]>().notNull(),
    indexVersion: integer().notNull().default(0),
  },
  (table) => [index("payment_keys_outdated").on(table.paymentId).where(sql.raw(HAS_OLD_INDEX))],
);

/** The payments that have had a direct refund, by each word of the customer's name. The rows go with the list of terms. */
export const outsideRefundTerms = sqliteTable(
  "outside_refund_terms",
  {
    workspaceId: text().notNull(),
    term: text().notNull(),
    paymentId: text()
      .notNull()
      .references(() => paymentKeys.paymentId, { onDelete: "cascade" }),
  },
  (table) => [
    primaryKey({ columns: [table.workspaceId, table.term, table.paymentId] }),
    index("outside_refund_terms_by_payment").on(table.paymentId),
  ],
);
