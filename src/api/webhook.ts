/** The signed webhook, as its receiver sees it. `features/notifications/channels/webhook.ts` writes it. */
import * as z from "zod";
import type { Snapshot } from "../core/notifications.ts";
import { REASONS, STATUSES } from "../core/refund/refund.ts";
import * as wire from "../platform/operations/wire.ts";

/** A field that is added to the snapshot is sent, so it must be described here. */
type SentField =
  | Exclude<keyof Snapshot, "failure" | "canceledBecause" | "atBank" | "refundedDirectly" | "cancellation">
  | "failureReason"
  | "approvalUrl"
  | "amountDisplay"
  | "nextStep";

const { shape: refund } = wire.refundSchema;
const { shape: payment } = wire.paymentSchema;

export const notifiedRefundSchema = z
  .object({
    id: refund.id,
    sequence: wire.whole.describe("Rises with every change, and may skip numbers. Keep each refund's highest."),
    status: refund.status,
    previousStatus: wire.status.optional().describe("Absent for a new request."),
    requestKey: refund.requestKey,
    reference: refund.reference,
    reason: z.enum(REASONS).optional(),
    byStaff: refund.byStaff,
    mode: refund.mode,
    amountMinor: refund.amountMinor,
    amountDisplay: refund.amountDisplay,
    currency: refund.currency,
    paymentId: refund.paymentId,
    providerPaymentId: payment.providerPaymentId,
    orderId: payment.orderId,
    approvalUrl: z.string().describe("Where a person reviews it, after their own sign-in."),
    providerRefundId: refund.providerRefundId,
    replacedBy: refund.replacedBy,
    failureReason: refund.failureReason,
    decisionNote: refund.decisionNote,
    question: refund.question,
    nextStep: refund.nextStep,
  } satisfies Record<SentField, z.ZodType>)
  .describe("The refund as it stood at the change, however much later this arrives.");

export const refundNotificationSchema = z.object({
  type: z
    .enum([...STATUSES, "replaced", "question_asked"].map((event) => `refund.${event}`))
    .describe(
      "The new status, except that a request that gave way to a smaller refund sends `refund.replaced`, and a reviewer's question sends `refund.question_asked`.",
    ),
  timestamp: wire.time,
  data: notifiedRefundSchema,
});

export const testNotificationSchema = z
  .object({ type: z.literal("test"), timestamp: wire.time, data: z.object({ mode: wire.mode }) })
  .describe("What Send test posts.");

export const notificationSchema = z.discriminatedUnion("type", [refundNotificationSchema, testNotificationSchema]);

export const signatureHeaders = z.object({
  "webhook-id": z.string().describe("The same on every try of one notification."),
  "webhook-timestamp": z.string().regex(/^\d+$/).describe("The time of this try, in Unix seconds."),
  "webhook-signature": z
    .string()
    .regex(/^v1,/)
    .describe(
      "`v1,` and the base64 HMAC-SHA256 of `<webhook-id>.<webhook-timestamp>.<raw body>`. " +
        "The key is the target's secret after `whsec_`, decoded from base64.",
    ),
});
