/** A request for a caller that pays for every call, as a model does: the answer brings the outcome if that comes soon. */

import { pauseCause } from "../../../core/refund/machine/sending.ts";
import { SECOND_MS } from "../../../core/time/calendar.ts";
import { type AgentActor, connectionInScope, operation, scopeOf } from "../../../platform/operations/operation.ts";
import type * as Wire from "../../../platform/operations/wire.ts";
import { logFailure, type Services } from "../../../platform/services.ts";
import type { RefundRecord } from "../queries/search.ts";
import { waitForSend } from "../waiting.ts";
import { acceptRequest, requestedView, requestFields, withSubscriptionShown } from "./refunds.ts";

const OUTCOME_WAIT_MS = 3 * SECOND_MS;

/** The request stands whatever happens here, so a failure or a hang only makes the answer less recent. */
async function afterSend(services: Services, actor: AgentActor, accepted: RefundRecord): Promise<RefundRecord> {
  const { refund, payment } = accepted;
  const isUnsent = refund.status === "approved";
  // A pause and a connection's problem are known before the consumer finds them, so neither is waited for.
  const paused = pauseCause({ sendsPaused: services.settings.sendsPaused, workspace: actor.workspace });
  if (isUnsent && paused) return { refund: { ...refund, waitingOn: paused }, payment };

  let latest = accepted;
  async function follow(): Promise<void> {
    if (isUnsent && connectionInScope(actor, refund.connectionId).problem !== null) return;
    await waitForSend(services, scopeOf(actor), refund, OUTCOME_WAIT_MS, (record) => {
      latest = record;
    });
    latest = await withSubscriptionShown(services, actor, latest);
  }
  await Promise.race([follow(), services.timer(OUTCOME_WAIT_MS)]).catch((error: unknown) =>
    logFailure(services, "wait.failed", error, { refundId: refund.id }),
  );
  return latest;
}

export const requestRefundAndWait = operation({
  allow: ["agent"],
  input: requestFields,
  async run(services, actor, input): Promise<Wire.RequestedRefund> {
    const accepted = await acceptRequest(services, actor, input);
    const latest = await afterSend(services, actor, accepted);
    return requestedView(services, actor, { ...accepted, ...latest }, input.requestKey);
  },
});
