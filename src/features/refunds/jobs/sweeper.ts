import { fingerprintOf } from "../../../core/payment/payment.ts";
import type { Connection } from "../../../core/policy/policy.ts";
import type { ProviderRead } from "../../../core/refund/machine/types.ts";
import { nextWatch } from "../../../core/refund/schedule.ts";
import { SECOND_MS } from "../../../core/time/calendar.ts";
import type { RefundWakeUp } from "../../../platform/queue/messages.ts";
import { enqueue, OPEN_CONNECTIONS, type Services } from "../../../platform/services.ts";
import { providerKind } from "../../../providers/registry.ts";
import { listConnections } from "../../payments/queries/connections.ts";
import { paceOf } from "../pace.ts";
import {
  type DueRefund,
  deferDue,
  listDueRefunds,
  listExpiredRequests,
  listSendCosts,
  type RefundKey,
} from "../queries/due.ts";

const SWEEP_SECONDS = 60;
/** How far the consumers may be behind a backlog's messages. */
const BACKLOG_LAG_MS = 10 * SECOND_MS;

/** So many of one connection's refunds fit within its provider's limit, even beside a backlog. */
const MOST_UNPACED = 2;
/** Watches can wait, and at this pace a consumer has none to put back, which is billed. */
const WATCH_INTERVAL_MS = SECOND_MS / OPEN_CONNECTIONS;

/** The groups of one connection's refunds that are too many to start at once. */
function backlogsAmong<Item extends { connectionId?: string }>(items: readonly Item[]): Item[][] {
  return [...Map.groupBy(items, ({ connectionId }) => connectionId).values()].filter(
    (own) => own.length > MOST_UNPACED,
  );
}

/** Marks each connection's backlog as paced. A few refunds cost no read. */
async function withPaces(services: Services, wakeUps: readonly RefundWakeUp[]): Promise<RefundWakeUp[]> {
  const backlogs = backlogsAmong(wakeUps);
  if (backlogs.length === 0) return [...wakeUps];
  const [connections, costs] = await services.ledger.batch([
    listConnections(backlogs.flatMap(([first]) => first?.connectionId ?? [])),
    listSendCosts(backlogs.flat().map(({ refundId }) => refundId)),
  ]);
  return wakeUps.map((wakeUp) => {
    const connection = connections.find(({ id }) => id === wakeUp.connectionId);
    const cost = costs.get(wakeUp.refundId);
    return connection && cost ? { ...wakeUp, paced: true, pace: paceOf(connection, cost) } : wakeUp;
  });
}

/** The whole seconds after which each message is due. Those of one account, or one connection's watches, follow each other. */
function delaysOf(wakeUps: readonly RefundWakeUp[]): number[] {
  const takenMs = new Map<string | undefined, number>();
  return wakeUps.map(({ pace, providerRead, connectionId }) => {
    const intervalMs = providerRead ? WATCH_INTERVAL_MS : pace?.intervalMs;
    if (intervalMs === undefined) return 0;
    const line = pace?.account ?? connectionId;
    const startMs = takenMs.get(line) ?? 0;
    takenMs.set(line, startMs + intervalMs);
    return Math.floor(Math.round(startMs) / SECOND_MS);
  });
}

/**
 * Spreads messages out, since those that could only wait for their provider would stand in others' way. A refund whose
 * message is held back until a sweep may run becomes due only with it, or that sweep would wake it again.
 */
async function sendWakeUps(
  services: Services,
  wakeUps: readonly RefundWakeUp[],
  soonestSweepSeconds: number,
): Promise<void> {
  const now = services.now();
  const delays = delaysOf(wakeUps);
  const heldBack = wakeUps.flatMap(({ refundId }, index) => {
    const seconds = delays[index] ?? 0;
    return seconds >= soonestSweepSeconds ? [{ id: refundId, dueAt: now + seconds * SECOND_MS }] : [];
  });
  if (heldBack.length > 0) await services.ledger.run(deferDue({ heldBack, now }));
  await enqueue(services.refundQueue, wakeUps, (index) => delays[index] ?? 0);
}

const plainWakeUp = ({ id, connectionId }: RefundKey): RefundWakeUp => ({ refundId: id, connectionId });

export async function wakeRefunds(
  services: Services,
  refunds: readonly RefundKey[],
  mayHaveNews?: boolean,
): Promise<void> {
  const wakeUps = refunds.map((refund) => ({ ...plainWakeUp(refund), mayHaveNews }));
  return sendWakeUps(services, await withPaces(services, wakeUps), 1);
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
function withoutBacklogs(due: DueRefund[], now: number): DueRefund[] {
  const recent = due.filter(({ status, dueAt }) => status === "approved" && (dueAt ?? 0) > now - BACKLOG_LAG_MS);
  const underWay = new Set(backlogsAmong(recent).flat());
  return due.filter((refund) => !underWay.has(refund));
}

/** The ledger is the outbox: whatever is overdue gets a new wake-up message, so no lost message can strand a refund. */
export async function sweepRefunds(services: Services): Promise<void> {
  const now = services.now();
  const [due, expired] = await services.ledger.batch([listDueRefunds({ now }), listExpiredRequests({ now })]);
  const watchedOn = [...new Set(due.filter(isPlainWatch).map(({ connectionId }) => connectionId))];
  const connections = watchedOn.length === 0 ? [] : await services.ledger.run(listConnections(watchedOn));
  const wakeUps = withoutBacklogs(due, now).map((refund): RefundWakeUp => {
    const connection = connections.find(({ id }) => id === refund.connectionId);
    return { ...plainWakeUp(refund), providerRead: watchRead(refund, connection, now) };
  });
  const watches = wakeUps.filter(({ providerRead }) => providerRead);
  const others = [...wakeUps.filter(({ providerRead }) => !providerRead), ...expired.map(plainWakeUp)];
  await sendWakeUps(services, [...(await withPaces(services, others)), ...watches], SWEEP_SECONDS);
}
