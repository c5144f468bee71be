/** The Refundgate client. It needs only fetch, and imports nothing from outside this folder at run time. */
export type { CustomerToken, Payment, PaymentList, Receipt, RefundEvent, Whoami } from "../platform/operations/wire.ts";
export { type ErrorCode, RefundgateError } from "./error.ts";
export type { Listing } from "./listing.ts";
export { Refundgate, SETTLED_STATUSES } from "./refundgate.ts";
export type * from "./results.ts";
export type * from "./types.ts";
