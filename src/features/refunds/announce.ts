/** What follows a commit: a line in the log, and hints. No caller waits for a hint, and the sweeper makes up for a lost one. */
import { errandAtOnce } from "../../core/refund/machine/provider-reads.ts";
import type { Errand, Step } from "../../core/refund/machine/types.ts";
import type { Refund } from "../../core/refund/refund.ts";
import type { RefundHint } from "../../platform/queue/messages.ts";
import { hintDelaySeconds, logFailure, type Services } from "../../platform/services.ts";
import { PROVIDERS } from "../../providers/registry.ts";
import { hintNotices } from "../notifications/deliver.ts";
import { toSituation } from "./context.ts";
import { noticesOf } from "./proposal.ts";
import type { StoredSituation } from "./queries/context.ts";

interface Committed {
  step: Step;
  stepId: string;
  before: StoredSituation;
  after: StoredSituation;
}

function mayBeLost(services: Services, refundId: string, hint: Promise<unknown>): void {
  services.defer(hint.catch((error: unknown) => logFailure(services, "hint.lost", error, { refundId })));
}

function hint(services: Services, body: RefundHint, delaySeconds: number): void {
  mayBeLost(services, body.refundId, services.refundQueue.sendBatch([{ body, delaySeconds }]));
}

export function hintAtNextLook(services: Services, { id, connectionId, dueAt }: Refund, errand?: Errand): void {
  const delaySeconds = hintDelaySeconds(dueAt, services.now());
  if (delaySeconds !== null) hint(services, { refundId: id, connectionId, errand }, delaySeconds);
}

/** If this is lost, the read before the send finds the signals and returns the refund to a person. */
function readSignalsForReview(services: Services, { step, before, after }: Committed): void {
  const { id, status, connectionId } = step.refund;
  const wasWaiting = before.refund?.id === id && before.refund.status === status;
  const wasJustRead = step.paymentState !== undefined;
  if (status !== "awaiting_approval" || wasWaiting || wasJustRead) return;
  if (!PROVIDERS[toSituation(services, after).policy.connection.provider].hasSignals) return;
  const { chargeId } = after.payment;
  const body = { type: "payment", connectionId, chargeId, providerRefundId: null, isForReview: true } as const;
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
    hintAtNextLook(services, refund, errandAtOnce({ ...toSituation(services, after), refund }, services.now()));
  }
  readSignalsForReview(services, { step, stepId, before, after });
  if (unblocks) hint(services, { refundId: unblocks, connectionId: refund.connectionId, cued: true }, 0);
  mayBeLost(services, refund.id, hintNotices(services, noticesOf(step, stepId)));
}
