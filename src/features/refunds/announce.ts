/**
 * What follows a commit: a line in the log, and wake-up messages. No caller waits for a message to be queued, and the
 * sweeper makes up for a lost one.
 */

import { providerReadAtOnce, relatedIdsToRead } from "../../core/refund/machine/provider-reads.ts";
import type { Existing, Step } from "../../core/refund/machine/types.ts";
import type { Refund } from "../../core/refund/refund.ts";
import type { RefundWakeUp } from "../../platform/queue/messages.ts";
import { logFailure, type Services, wakeUpDelaySeconds } from "../../platform/services.ts";
import { providerKind } from "../../providers/registry.ts";
import { wakeNotifications } from "../notifications/deliver.ts";
import { toDecisionContext } from "./context.ts";
import { paceOf } from "./pace.ts";
import { notificationsOf } from "./proposal.ts";
import type { StoredContext } from "./queries/context.ts";

interface Committed {
  step: Step;
  stepId: string;
  before: StoredContext;
  after: StoredContext;
}

function mayBeLost(services: Services, refundId: string, wakeUp: Promise<unknown>): void {
  services.defer(wakeUp.catch((error: unknown) => logFailure(services, "hint.lost", error, { refundId })));
}

function wakeUp(services: Services, body: RefundWakeUp, delaySeconds: number): void {
  mayBeLost(services, body.refundId, services.refundQueue.sendBatch([{ body, delaySeconds }]));
}

export function wakeWhenDue(
  services: Services,
  context: Existing,
  more: Pick<RefundWakeUp, "providerRead" | "paced"> = {},
): void {
  const { refund, payment, policy } = context;
  const delaySeconds = wakeUpDelaySeconds(refund.dueAt, services.now());
  if (delaySeconds === null) return;
  const pace = paceOf(policy.connection, {
    hasSavedCustomer: Boolean(payment.details?.customerId),
    relatedReads: relatedIdsToRead(context).length,
  });
  wakeUp(services, { refundId: refund.id, connectionId: refund.connectionId, pace, ...more }, delaySeconds);
}

/** If this is lost, the read before the send finds the signals and returns the refund to a person. */
function readSignalsForReview(services: Services, { step, before, after }: Committed): void {
  const { id, status, connectionId } = step.refund;
  const wasWaiting = before.refund?.id === id && before.refund.status === status;
  const wasJustRead = step.paymentState !== undefined;
  if (status !== "awaiting_approval" || wasWaiting || wasJustRead) return;
  if (!providerKind(after.connection.provider).hasSignals) return;
  const { chargeId } = after.payment;
  const body = { type: "payment", connectionId, chargeId, providerRefundId: null, isForReview: true } as const;
  mayBeLost(services, id, services.backgroundQueue.sendBatch([{ body, delaySeconds: 0 }]));
}

/** A later try is left to the sweeper. */
function wakeFollowUp(services: Services, { id, connectionId, followUpDueAt }: Refund): void {
  if (followUpDueAt === null || followUpDueAt > services.now()) return;
  const body = { type: "follow_up", id, connectionId } as const;
  mayBeLost(services, id, services.backgroundQueue.sendBatch([{ body, delaySeconds: 0 }]));
}

function wakeAnnouncements(services: Services, { forReviewers: topic, refund: { id, workspaceId } }: Step): void {
  if (topic === null) return;
  const body = { type: "announce", workspaceId, topic } as const;
  mayBeLost(services, id, services.backgroundQueue.sendBatch([{ body, delaySeconds: 0 }]));
}

export function announceStep(services: Services, { step, stepId, before, after }: Committed): void {
  const { refund, event, unblocks } = step;
  services.log({
    event: `refund.${event.type}`,
    refundId: refund.id,
    workspaceId: refund.workspaceId,
    paymentId: refund.paymentId,
    from: before.refund?.id === refund.id ? before.refund.status : null,
    to: refund.status,
    attempt: refund.sending.attempt,
  });
  if (step.task !== "send") {
    const context = { ...toDecisionContext(services, after), refund };
    const providerRead = providerReadAtOnce(context, services.now());
    wakeWhenDue(services, context, { providerRead, paced: event.facts?.bulkId ? true : undefined });
  }
  readSignalsForReview(services, { step, stepId, before, after });
  wakeFollowUp(services, refund);
  wakeAnnouncements(services, step);
  if (unblocks) wakeUp(services, { refundId: unblocks, connectionId: refund.connectionId, mayHaveNews: true }, 0);
  mayBeLost(services, refund.id, wakeNotifications(services, notificationsOf(step, stepId)));
}
