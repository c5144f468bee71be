import { fingerprintOf } from "../../../core/payment/payment.ts";
import type { Connection } from "../../../core/policy/policy.ts";
import type { ProviderRead } from "../../../core/refund/machine/types.ts";
import { nextWatch } from "../../../core/refund/schedule.ts";
import { SECOND_MS } from "../../../core/time/calendar.ts";
import type { RefundWakeUp } from "../../../platform/queue/messages.ts";
import { enqueue, type Services } from "../../../platform/services.ts";
import { listConnections } from "../../payments/queries/connections.ts";
import { type DueRefund, deferDue, listDueRefunds, listExpiredRequests, type RefundKey } from "../queries/due.ts";

/** Just under Stripe's 25 for one endpoint. Hints that could only wait for it would stand in other connections' way. */
const WAKE_UPS_PER_SECOND = 24;
const SWEEP_SECONDS = 60;
/** How far the consumers may be behind a backlog's hints. */
const BACKLOG_LAG_MS = 10 * SECOND_MS;

const delaySecondsAt = (index: number): number => Math.floor(index / WAKE_UPS_PER_SECOND);

/**
 * Paces each connection's hints. A refund whose hint is held back until a sweep may run becomes due only with it, or
 * that sweep would hint at it again and double the pace.
 */
async function sendWakeUps(
  services: Services,
  wakeUps: readonly RefundWakeUp[],
  soonestSweepSeconds: number,
): Promise<void> {
  const now = services.now();
  for (const own of Map.groupBy(wakeUps, ({ connectionId }) => connectionId).values()) {
    const idsByDelay = Map.groupBy(
      own.map(({ refundId }) => refundId),
      (_id, index) => delaySecondsAt(index),
    );
    const heldBack = [...idsByDelay].filter(([seconds]) => seconds >= soonestSweepSeconds);
    if (heldBack.length > 0)
      await services.ledger.batch(heldBack.map(([seconds, ids]) => deferDue(ids, now, now + seconds * SECOND_MS)));
    const isBacklog = own.length > WAKE_UPS_PER_SECOND;
    // Consumers hand paced hints back and forth, and each time is billed. A watch can afford a 429, so its delay is enough.
    const paced = own.map((wakeUp) => (isBacklog && !wakeUp.providerRead ? { ...wakeUp, paced: true } : wakeUp));
    await enqueue(services.refundQueue, paced, delaySecondsAt);
  }
}

const plainWakeUp = ({ id, connectionId }: RefundKey): RefundWakeUp => ({ refundId: id, connectionId });

export function wakeRefunds(services: Services, refunds: readonly RefundKey[], mayHaveNews?: boolean): Promise<void> {
  return sendWakeUps(
    services,
    refunds.map((refund) => ({ ...plainWakeUp(refund), mayHaveNews })),
    1,
  );
}

const isPlainWatch = (refund: DueRefund): boolean => refund.status === "succeeded" && refund.waitingOn === null;

function watchRead(refund: DueRefund, connection: Connection | undefined, now: number): ProviderRead | undefined {
  const { version, amountMinor, providerRefundId, providerStatus, atBank } = refund;
  if (!connection || !isPlainWatch(refund) || providerRefundId === null) return undefined;
  const watch = { fingerprint: fingerprintOf(providerStatus, atBank), nextDueAt: nextWatch(refund, connection, now) };
  return { kind: "look_up", version, connection, amountMinor, providerRefundId, watch };
}

/** A crowd of approvals that have only just fallen due still has its hints in the queue. If not, the next sweep has them. */
function withoutBacklogs(due: DueRefund[], now: number): DueRefund[] {
  const recent = due.filter(({ status, dueAt }) => status === "approved" && (dueAt ?? 0) > now - BACKLOG_LAG_MS);
  const groups = [...Map.groupBy(recent, ({ connectionId }) => connectionId).values()];
  const underWay = new Set(groups.filter(({ length }) => length > WAKE_UPS_PER_SECOND).flat());
  return due.filter((refund) => !underWay.has(refund));
}

/** The ledger is the outbox: whatever is overdue gets a new hint, so no lost message can strand a refund. */
export async function sweepRefunds(services: Services): Promise<void> {
  const now = services.now();
  const [due, expired] = await services.ledger.batch([listDueRefunds({ now }), listExpiredRequests({ now })]);
  const watched = [...new Set(due.filter(isPlainWatch).map(({ connectionId }) => connectionId))];
  const connections = watched.length === 0 ? [] : await services.ledger.run(listConnections(watched));
  const wakeUps = withoutBacklogs(due, now).map((refund): RefundWakeUp => {
    const connection = connections.find(({ id }) => id === refund.connectionId);
    return { refundId: refund.id, connectionId: refund.connectionId, providerRead: watchRead(refund, connection, now) };
  });
  await sendWakeUps(services, [...wakeUps, ...expired.map(plainWakeUp)], SWEEP_SECONDS);
}
