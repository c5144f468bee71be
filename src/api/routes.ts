/** The HTTP API as a table. The router and the OpenAPI document are both made from it. */

import type * as z from "zod";
import type { REFUSAL_STATUS, RefusalCode } from "../core/refusal.ts";
import { createCustomerToken } from "../features/auth/operations/customer-tokens.ts";
import { listPayments, recordPayment } from "../features/payments/operations/payments.ts";
import { eraseCustomer } from "../features/privacy/operations/erasure.ts";
import { listRefunds } from "../features/refunds/operations/lists.ts";
import { addRefundNote } from "../features/refunds/operations/notes.ts";
import { getPayment } from "../features/refunds/operations/payment-refunds.ts";
import { getReceipt } from "../features/refunds/operations/receipts.ts";
import { cancelRefund, getRefund, requestRefund } from "../features/refunds/operations/refunds.ts";
import { whoami } from "../features/workspaces/operations/whoami.ts";
import type { Operation } from "../platform/operations/operation.ts";
import * as wire from "../platform/operations/wire.ts";

export type RefusalStatus = (typeof REFUSAL_STATUS)[RefusalCode];

export interface Route<Result = unknown> {
  /** The operationId, and the client's method. */
  name: string;
  method: "get" | "post";
  /** Each {parameter} is a field of the operation's input. The other fields come from the query or the body. */
  path: string;
  summary: string;
  operation: Operation<Result>;
  output: z.ZodObject;
  /** Statuses of refusal besides those that any call can get. */
  refusals?: RefusalStatus[];
  /** An agent's call that cannot be made for one customer. */
  needsWholeKey?: boolean;
  /** For a call that answers 201 when it makes something. */
  creation?(result: Result): { isNew: boolean; body: object };
}

const route = <Result>(definition: Route<Result>): Route => definition as Route;

export const ROUTES: Route[] = [
  route({
    name: "whoami",
    method: "get",
    path: "/v1/whoami",
    summary: "The key's workspace, agent, connections and what is left of its limits",
    operation: whoami,
    output: wire.whoamiSchema,
  }),
  route({
    name: "listPayments",
    method: "get",
    path: "/v1/payments",
    summary: "Search payments, newest first",
    operation: listPayments,
    output: wire.paymentListSchema,
  }),
  route({
    name: "getPayment",
    method: "get",
    path: "/v1/payments/{paymentId}",
    summary: "One payment with its refunds",
    operation: getPayment,
    output: wire.paymentWithRefundsSchema,
    refusals: [404],
  }),
  route({
    name: "recordPayment",
    method: "post",
    path: "/v1/payments",
    summary: "Record a payment from the provider's own data (recorder key)",
    operation: recordPayment,
    output: wire.paymentSchema,
    refusals: [404],
    creation: ({ isNew, payment }) => ({ isNew, body: payment }),
  }),
  route({
    name: "requestRefund",
    method: "post",
    path: "/v1/refunds",
    summary: "Request a refund. A repeat of a requestKey returns the first request",
    operation: requestRefund,
    output: wire.requestedRefundSchema,
    refusals: [404, 409, 422],
    creation: (refund) => ({ isNew: !refund.replayed, body: refund }),
  }),
  route({
    name: "listRefunds",
    method: "get",
    path: "/v1/refunds",
    summary: "Search refunds, newest first",
    operation: listRefunds,
    output: wire.refundListSchema,
  }),
  route({
    name: "getRefund",
    method: "get",
    path: "/v1/refunds/{id}",
    summary: "One refund with its history",
    operation: getRefund,
    output: wire.refundWithEventsSchema,
    refusals: [404],
  }),
  route({
    name: "getReceipt",
    method: "get",
    path: "/v1/refunds/{id}/receipt",
    summary: "Signed evidence of a refund as it stands",
    operation: getReceipt,
    output: wire.receiptSchema,
    refusals: [404],
  }),
  route({
    name: "cancelRefund",
    method: "post",
    path: "/v1/refunds/{id}/cancel",
    summary: "Cancel your own request, while nothing has been sent",
    operation: cancelRefund,
    output: wire.refundSchema,
    refusals: [404, 409],
  }),
  route({
    name: "addRefundNote",
    method: "post",
    path: "/v1/refunds/{id}/notes",
    summary: "Answer a reviewer's question, or add a note, while a request awaits approval",
    operation: addRefundNote,
    output: wire.refundSchema,
    refusals: [404, 409, 422],
  }),
  route({
    name: "createCustomerToken",
    method: "post",
    path: "/v1/customer-tokens",
    summary: "A short-lived bearer token that confines this key to one customer",
    operation: createCustomerToken,
    output: wire.customerTokenSchema,
    needsWholeKey: true,
    creation: (token) => ({ isNew: true, body: token }),
  }),
  route({
    name: "eraseCustomer",
    method: "post",
    path: "/v1/customer-erasures",
    summary: "Erase a customer's details for good (recorder key)",
    operation: eraseCustomer,
    output: wire.customerErasureSchema,
    refusals: [409],
  }),
];
