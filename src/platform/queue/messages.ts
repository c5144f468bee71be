/** What the queues carry. */
import * as z from "zod";
import { isRefundId } from "../../core/ids.ts";
import type { Command, ProviderRead } from "../../core/refund/machine/types.ts";
import { JOB_KINDS } from "../database/schema.ts";

/** How long after this refund the next one of the same provider account may start, when many wait. */
const pace = z.object({ account: z.string(), intervalMs: z.number() });
export type Pace = z.infer<typeof pace>;

/** Says to look at a refund now. Repeating one is harmless, and the sweeper makes up for a plain one that is lost. */
const wakeUpFields = z.object({
  refundId: z.string().refine(isRefundId),
  /** Keeps one connection's trouble from the others. */
  connectionId: z.string().optional(),
  /** Read the provider even if nothing is due. */
  mayHaveNews: z.boolean().optional(),
  /** Part of a backlog, which must not reach the provider faster than it allows. */
  paced: z.boolean().optional(),
  pace: pace.optional(),
  /** What waking the refund would give. */
  providerRead: z.custom<ProviderRead>().optional(),
  /** The answer to a send, which the object could not take at the time. */
  report: z.custom<Command & { type: "report" }>().optional(),
});
export type RefundWakeUp = z.infer<typeof wakeUpFields>;

/** Messages that earlier versions queued say `cued` for `mayHaveNews`. */
export const refundWakeUp = wakeUpFields
  .extend({ cued: z.boolean().optional() })
  .transform(({ cued, ...wakeUp }): RefundWakeUp => (cued ? { ...wakeUp, mayHaveNews: true } : wakeUp));

export const backgroundWakeUp = z.discriminatedUnion("type", [
  z.object({ type: z.literal("notice"), id: z.string(), targetId: z.string().optional() }),
  /** `id` is the refund's. */
  z.object({ type: z.literal("follow_up"), id: z.string().refine(isRefundId), connectionId: z.string() }),
  z.object({
    type: z.literal("announce"),
    workspaceId: z.string(),
    topic: z.enum(["request", "second_vote", "answer"]),
  }),
  z.object({ type: z.literal("bulk"), id: z.string() }),
  z.object({ type: z.literal("job"), connectionId: z.string(), kind: z.enum(JOB_KINDS) }),
  z.object({
    type: z.literal("payment"),
    connectionId: z.string(),
    chargeId: z.string(),
    providerRefundId: z.string().nullable(),
    /** The read is for a reviewer, so it is dropped once no request of the payment waits. */
    isForReview: z.boolean().optional(),
  }),
]);
export type BackgroundWakeUp = z.infer<typeof backgroundWakeUp>;
