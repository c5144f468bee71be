/** The ledger's tables. Times are milliseconds since 1970, money is minor units. */

export * from "./schema/announcements.ts";
export * from "./schema/audit.ts";
export * from "./schema/background.ts";
export * from "./schema/bulk.ts";
export * from "./schema/channels.ts";
export * from "./schema/credentials.ts";
export * from "./schema/customers.ts";
export * from "./schema/erasure.ts";
export * from "./schema/lookups.ts";
export * from "./schema/passkeys.ts";
export * from "./schema/payments.ts";
export * from "./schema/policy.ts";
export * from "./schema/refunds.ts";
export * from "./schema/set-aside.ts";
export * from "./schema/totals.ts";
