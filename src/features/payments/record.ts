/** Payments enter the ledger only from the provider's own data. */

import { paymentIdFor } from "../../core/ids.ts";
import type { Payment, PaymentSnapshot } from "../../core/payment/payment.ts";
import { signalKeysOf, withFailedRead } from "../../core/payment/signals.ts";
import type { Connection } from "../../core/policy/policy.ts";
import { PAYMENT_NOT_FOUND } from "../../core/refusal.ts";
import type { RefusalReason } from "../../core/refusals/reasons.ts";
import type { Unrecorded } from "../../platform/database/schema.ts";
import type { Services } from "../../platform/services.ts";
import { type Labelled, ProviderProblem, RateLimited } from "../../providers/provider.ts";
import { providerKind } from "../../providers/registry.ts";
import { withProvider } from "./connect.ts";
import { wakeDisputedRefunds } from "./disputed.ts";
import { withLabels, withSnapshot } from "./merge.ts";
import { findPayments, findPaymentsKnownAs, type PaymentRecord } from "./queries/search.ts";
import { type Change, type Saver, type Stored, save } from "./save.ts";

export interface Recorded extends PaymentRecord {
  isNew: boolean;
}

export interface Recording extends Saver {
  /** When the read began. */
  readAt: number;
  /** From the merchant's backend. It outranks the provider's. */
  orderId?: string;
  /** No payment is added. */
  onlyStored?: boolean;
}

export function whyNotRecordable(connection: Connection, snapshot: Unrecorded): RefusalReason | null {
  if (snapshot.capturedMinor === 0) {
    return { reason: "not_refundable", why: snapshot.obstacle ?? "never_paid" };
  }
  if (!connection.currencies.includes(snapshot.currency)) {
    return { reason: "currency_not_recordable", currency: snapshot.currency };
  }
  return null;
}

/** Snapshots that cannot be recorded are left out of the result. */
export async function recordSnapshots(
  services: Services,
  snapshots: readonly PaymentSnapshot[],
  recording: Recording,
): Promise<Recorded[]> {
  if (snapshots.length === 0) return [];
  const idOf = (snapshot: PaymentSnapshot): string => paymentIdFor(recording.connection.id, snapshot.chargeId);
  const plan = (stored: Stored[]): Change[] => {
    const knownById = new Map(stored.map((record) => [record.payment.id, record]));
    return snapshots.flatMap((snapshot) => {
      const known = knownById.get(idOf(snapshot));
      if (!known && (recording.onlyStored || whyNotRecordable(recording.connection, snapshot))) return [];
      return {
        payment: withSnapshot(known, snapshot, recording),
        previous: known?.payment ?? null,
        refunds: known?.refunds ?? [],
        stepId: known?.stepId ?? null,
      };
    });
  };
  const saved = await save(services, recording, findPayments({ ids: snapshots.map(idOf) }), plan);
  await wakeDisputedRefunds(services, saved);
  return saved.map(({ payment, previous, refunds }) => ({ payment, refunds, isNew: previous === null }));
}

/** Adds labels to the payments that are stored, and passes over the rest. */
export async function recordLabels(
  services: Services,
  connection: Connection,
  found: readonly Labelled[],
): Promise<PaymentRecord[]> {
  if (found.length === 0) return [];
  const names = found.map(({ providerPaymentId }) => providerPaymentId);
  return save(services, { connection }, findPaymentsKnownAs({ names, connectionId: connection.id }), (stored) => {
    return stored.flatMap((record) => {
      const previous = record.payment;
      const own = found.filter(({ providerPaymentId }) => providerPaymentId === previous.providerPaymentId);
      const payment = own.map(({ labels }) => labels).reduce<Payment>(withLabels, previous);
      return JSON.stringify(payment) === JSON.stringify(previous) ? [] : { ...record, payment, previous };
    });
  });
}

/** Indexes stored payments afresh, and erases those whose customer was erased without them. Gives how many it saved. */
export async function saveAgain(services: Services, connection: Connection, ids: string[]): Promise<number> {
  const plan = (stored: Stored[]): Change[] =>
    stored.map((record) => ({ ...record, previous: record.payment, mustIndex: true }));
  return (await save(services, { connection }, findPayments({ ids }), plan)).length;
}

/** So that a reviewer does not take the lack of a warning for a clean result. */
async function recordFailedRead(
  services: Services,
  connection: Connection,
  chargeId: string,
  readAt: number,
): Promise<void> {
  await save(services, { connection }, findPayments({ ids: [paymentIdFor(connection.id, chargeId)] }), (stored) =>
    stored.flatMap((record) => {
      const previous = record.payment;
      const payment = { ...previous, signals: withFailedRead(previous.signals, readAt) };
      const isNews = signalKeysOf(payment.signals).join() !== signalKeysOf(previous.signals).join();
      return isNews ? { ...record, payment, previous } : [];
    }),
  );
}

/** Reads one payment from its provider and records it. Throws `ProviderProblem` if the provider gives no answer. */
export async function fetchPayment(
  services: Services,
  providerPaymentId: string,
  recording: Omit<Recording, "readAt"> & { isLabelled?: boolean; wantsSignals?: boolean },
): Promise<Recorded | RefusalReason> {
  const { connection } = recording;
  if (!providerKind(connection.provider).isPaymentId(providerPaymentId)) return PAYMENT_NOT_FOUND;
  const readAt = services.now();
  const wanted = { customer: true, labels: !recording.isLabelled, signals: recording.wantsSignals };
  const snapshot = await withProvider(services, connection, (provider) =>
    provider.readPayment(providerPaymentId, wanted),
  ).catch(async (error: unknown) => {
    // Being asked to slow down is no failure, and the queue soon tries again.
    const hasFailed = error instanceof ProviderProblem && !(error instanceof RateLimited);
    if (wanted.signals && hasFailed) await recordFailedRead(services, connection, providerPaymentId, readAt);
    throw error;
  });
  if (!snapshot) return PAYMENT_NOT_FOUND;
  const [recorded] = await recordSnapshots(services, [snapshot], { ...recording, readAt });
  return recorded ?? whyNotRecordable(connection, snapshot) ?? PAYMENT_NOT_FOUND;
}
