import { fingerprintOf } from "../../../core/payment/payment.ts";
import type { Connection } from "../../../core/policy/policy.ts";
import type { ProviderRead } from "../../../core/refund/machine/types.ts";
import { nextWatch } from "../../../core/refund/schedule.ts";
import { SECOND_MS } from "../../../core/time/calendar.ts";
import type { RefundWakeUp } from "../../../platform/queue/messages.ts";
import { enqueue, type Services } from "../../../platform/services.ts";
import { providerKind, slowestRefundsPerSecond } from "../../../providers/registry.ts";
import { listConnections } from "../../payments/queries/connections.ts";
import { type DueRefund, deferDue, listDueRefunds, listExpiredRequests, type RefundKey } from "../queries/due.ts";

const SWEEP_SECONDS = 60;
/** How far the consumers may be behind a backlog's messages. */
const BACKLOG_LAG_MS = 10 * SECOND_MS;

/** The ids of the connections that have more refunds here than some provider takes in a second. */
function crowdedAmong(refunds: readonly RefundKey[]): string[] {
  const byConnection = [...Map.groupBy(refunds, ({ connectionId }) => connectionId)];
  return byConnection.filter(([, own]) => own.length > slowestRefundsPerSecond()).map(([id]) => id);
}

async function readConnections(services: Services, ids: string[]): Promise<Connection[]> {
  return ids.length === 0 ? [] : services.ledger.run(listConnections([...new Set(ids)]));
}

/** Refunds a second. A connection that was not read has so few that any pace will do. */
function paceOf(connections: Connection[], connectionId: string | undefined): number {
  const connection = connections.find(({ id }) => id === connectionId);
  return connection ? providerKind(connection.provider).limits.refundsPerSecond : slowestRefundsPerSecond();
}

/**
 * Paces each connection's messages, since those that could only wait for its provider would stand in others' way.
 * A refund whose message is held back until a sweep may run becomes due only with it, or that sweep would wake it
 * again and double the pace.
 */
async function sendWakeUps(
  services: Services,
  wakeUps: readonly RefundWakeUp[],
  connections: Connection[],
  soonestSweepSeconds: number,
): Promise<void> {
  const now = services.now();
  for (const [connectionId, own] of Map.groupBy(wakeUps, (wakeUp) => wakeUp.connectionId)) {
    const perSecond = paceOf(connections, connectionId);
    const delaySecondsAt = (index: number): number => Math.floor(index / perSecond);
    const idsByDelay = Map.groupBy(
      own.map(({ refundId }) => refundId),
      (_id, index) => delaySecondsAt(index),
    );
    const heldBack = [...idsByDelay].filter(([seconds]) => seconds >= soonestSweepSeconds);
    if (heldBack.length > 0)
      await services.ledger.batch(heldBack.map(([seconds, ids]) => deferDue(ids, now, now + seconds * SECOND_MS)));
    const isBacklog = own.length > perSecond;
    // Consumers hand paced messages back and forth, and each time is billed. A watch can afford a 429, so its delay is enough.
    const paced = own.map((wakeUp) =>
      isBacklog && !wakeUp.providerRead ? { ...wakeUp, paced: true, perSecond } : wakeUp,
    );
    await enqueue(services.refundQueue, paced, delaySecondsAt);
  }
}

const plainWakeUp = ({ id, connectionId }: RefundKey): RefundWakeUp => ({ refundId: id, connectionId });

export async function wakeRefunds(
  services: Services,
  refunds: readonly RefundKey[],
  mayHaveNews?: boolean,
): Promise<void> {
  return sendWakeUps(
    services,
    refunds.map((refund) => ({ ...plainWakeUp(refund), mayHaveNews })),
    await readConnections(services, crowdedAmong(refunds)),
    1,
  );
}

const isPlainWatch = (refund: DueRefund): boolean => refund.status === "succeeded" && refund.waitingOn === null;

function watchRead(refund: DueRefund, connection: Connection | undefined, now: number): ProviderRead | undefined {
  const { version, amountMinor, providerRefundId, providerStatus, atBank } = refund;
  if (!connection || !isPlainWatch(refund) || providerRefundId === null) return undefined;
  const { timings } = providerKind(connection.provider).limits;
  const nextDueAt = nextWatch(refund, { connection, timings }, now);
  const watch = { fingerprint: fingerprintOf(providerStatus, atBank), nextDueAt };
  return { kind: "look_up", version, connection, amountMinor, providerRefundId, watch };
}

/** A crowd of approvals that have only just fallen due still has its messages in the queue. If not, the next sweep has them. */
function withoutBacklogs(due: DueRefund[], connections: Connection[], now: number): DueRefund[] {
  const recent = due.filter(({ status, dueAt }) => status === "approved" && (dueAt ?? 0) > now - BACKLOG_LAG_MS);
  const groups = [...Map.groupBy(recent, ({ connectionId }) => connectionId)];
  const underWay = new Set(groups.flatMap(([id, own]) => (own.length > paceOf(connections, id) ? own : [])));
  return due.filter((refund) => !underWay.has(refund));
}

/** The ledger is the outbox: whatever is overdue gets a new wake-up message, so no lost message can strand a refund. */
export async function sweepRefunds(services: Services): Promise<void> {
  const now = services.now();
  const [due, expired] = await services.ledger.batch([listDueRefunds({ now }), listExpiredRequests({ now })]);
  const watched = due.filter(isPlainWatch).map(({ connectionId }) => connectionId);
  const connections = await readConnections(services, [...watched, ...crowdedAmong([...due, ...expired])]);
  const wakeUps = withoutBacklogs(due, connections, now).map((refund): RefundWakeUp => {
    const connection = connections.find(({ id }) => id === refund.connectionId);
    return { refundId: refund.id, connectionId: refund.connectionId, providerRead: watchRead(refund, connection, now) };
  });
  await sendWakeUps(services, [...wakeUps, ...expired.map(plainWakeUp)], connections, SWEEP_SECONDS);
}
