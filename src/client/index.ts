/** The Refundgate client. It needs only fetch, and imports nothing from outside this folder at run time. */
export type {
  Payment,
  PaymentList,
  PaymentWithRefunds,
  Receipt,
  Refund,
  RefundEvent,
  RefundList,
  RefundWithEvents,
  RequestedRefund,
  Whoami,
} from "../operations/wire.ts";
export { type ErrorCode, RefundgateError } from "./error.ts";
export type { Listing } from "./listing.ts";
export { Refundgate, SETTLED_STATUSES } from "./refundgate.ts";
export type * from "./types.ts";
