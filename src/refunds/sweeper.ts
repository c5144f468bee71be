import type { Errand } from "../core/machine/types.ts";
import { gistOf } from "../core/payment.ts";
import type { Connection } from "../core/policy.ts";
import { nextWatch } from "../core/schedule.ts";
import { listConnections } from "../ledger/connections.ts";
import { type DueRefund, listDueRefunds, listExpiredRequests, type RefundKey } from "../ledger/upkeep.ts";
import type { RefundHint } from "../protocol/hints.ts";
import { enqueue, type Services } from "../services.ts";

/** Stripe's limit for one endpoint. Hints that could only wait for it would stand in other connections' way. */
const HINTS_PER_SECOND = 25;

async function sendHints(services: Services, hints: readonly RefundHint[]): Promise<void> {
  for (const own of Map.groupBy(hints, ({ connectionId }) => connectionId).values()) {
    await enqueue(services.refundQueue, own, (index) => Math.max(0, Math.floor(index / HINTS_PER_SECOND) - 1));
  }
}

const plainHint = ({ id, connectionId }: RefundKey): RefundHint => ({ refundId: id, connectionId });

export function hintRefunds(services: Services, refunds: readonly RefundKey[], cued?: boolean): Promise<void> {
  return sendHints(
    services,
    refunds.map((refund) => ({ ...plainHint(refund), cued })),
  );
}

const isPlainWatch = (refund: DueRefund): boolean => refund.status === "succeeded" && refund.waitingOn === null;

function watchErrand(refund: DueRefund, connection: Connection | undefined, now: number): Errand | undefined {
  const { version, amountMinor, providerRefundId, providerStatus, atBank } = refund;
  if (!connection || !isPlainWatch(refund) || providerRefundId === null) return undefined;
  const watch = { gist: gistOf(providerStatus, atBank), nextDueAt: nextWatch(refund, connection, now) };
  return { kind: "look_up", version, connection, amountMinor, providerRefundId, watch };
}

/** The ledger is the outbox: whatever is overdue gets a new hint, so no lost message can strand a refund. */
export async function sweepRefunds(services: Services): Promise<void> {
  const now = services.now();
  const [due, expired] = await services.ledger.batch([listDueRefunds({ now }), listExpiredRequests({ now })]);
  const watched = [...new Set(due.filter(isPlainWatch).map(({ connectionId }) => connectionId))];
  const connections = watched.length === 0 ? [] : await services.ledger.run(listConnections(watched));
  const hints = due.map((refund): RefundHint => {
    const connection = connections.find(({ id }) => id === refund.connectionId);
    return { refundId: refund.id, connectionId: refund.connectionId, errand: watchErrand(refund, connection, now) };
  });
  await sendHints(services, [...hints, ...expired.map(plainHint)]);
}
