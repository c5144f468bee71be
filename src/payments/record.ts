/** Payments enter the ledger only from the provider's own data. */

import { paymentIdFor } from "../core/ids.ts";
import { currencyProblem } from "../core/money.ts";
import { OBSTACLE_WORDS } from "../core/obstacles.ts";
import type { Payment, PaymentReading } from "../core/payment.ts";
import { type Connection, importsWholeAccount } from "../core/policy.ts";
import { PAYMENT_NOT_FOUND, type Refusal, Refused } from "../core/refusal.ts";
import { signalKeysOf, withFailedRead } from "../core/signals.ts";
import { commit } from "../journal/commit.ts";
import { findConnection } from "../ledger/connections.ts";
import type { Condition, Write } from "../ledger/entries.ts";
import { readMarking } from "../ledger/erasable.ts";
import type { Query } from "../ledger/ledger.ts";
import { findPayments, findPaymentsKnownAs, type PaymentRecord } from "../ledger/payment-search.ts";
import { type PaymentBasis, savingOf } from "../ledger/payments.ts";
import type { Unrecorded } from "../ledger/schema.ts";
import { type Labelled, ProviderProblem, RateLimited } from "../providers/provider.ts";
import { PROVIDERS } from "../providers/registry.ts";
import type { Services } from "../services.ts";
import { withProvider } from "./connect.ts";
import { wakeDisputedRefunds } from "./disputed.ts";
import { eraserFor } from "./erase.ts";
import { keepRefundsOfSaved } from "./erased-refunds.ts";
import { withLabels, withReading } from "./merge.ts";

const MAX_TRIES = 10;

export interface Recorded extends PaymentRecord {
  isNew: boolean;
}

export interface Recording {
  connection: Connection;
  /** When the read began. */
  readAt: number;
  /** From the merchant's backend. It outranks the provider's. */
  orderId?: string;
  /** What must still be true of whoever gave that. */
  guards?: Condition[];
  /** The merchant's backend named it, so it is added whatever the scope. */
  isFromBackend?: boolean;
  /** No payment is added. */
  onlyStored?: boolean;
}

export function whyNotRecordable(connection: Connection, reading: Unrecorded): Refusal | null {
  if (reading.capturedMinor === 0) {
    return { code: "payment_not_refundable", detail: OBSTACLE_WORDS[reading.obstacle ?? "never_paid"] };
  }
  if (!connection.currencies.includes(reading.currency)) {
    const detail =
      currencyProblem(reading.currency) ??
      `The payment is in ${reading.currency.toUpperCase()}, which this connection does not allow. Ask its owner.`;
    return { code: "currency_not_allowed", detail };
  }
  return null;
}

interface Change extends PaymentRecord {
  previous: Stored["payment"] | null;
  stepId: string | null;
  /** Its search terms and customer keys are written even if they look unchanged. */
  mustIndex?: boolean;
}

interface Stored extends PaymentRecord, Pick<Change, "stepId"> {
  payment: Payment & Pick<PaymentBasis, "revision">;
}

/** An erasure of its customer has caught up with a stored payment, whose refunds and journal entries must follow. */
const isNewlyErased = ({ payment, previous }: Change): boolean =>
  previous?.erasedAt === null && payment.erasedAt !== null;

/** Saves what `plan` makes of the stored payments, and plans again if one of them changed meanwhile. */
async function save(
  services: Services,
  { connection, guards = [], isFromBackend }: Pick<Recording, "connection" | "guards" | "isFromBackend">,
  find: Query<Stored[]>,
  plan: (stored: Stored[]) => Change[],
): Promise<Change[]> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const [stored, marking, current] = await services.ledger.batch([
      find,
      readMarking(connection),
      findConnection(connection.id),
    ]);
    // Only a restored ledger lacks a connection's workspace.
    if (!marking) break;
    // While the provider was being read, the connection may have been narrowed, archived, or deleted and made again.
    if (current?.workspaceId !== connection.workspaceId || current.deletedAt !== null) return [];
    const mayAdd = isFromBackend ? current.archivedAt === null : importsWholeAccount(current);
    const planned = plan(stored).filter(({ previous }) => mayAdd || previous !== null);
    if (planned.length === 0) return [];
    const eraseIfMarked = await eraserFor(
      services,
      connection.id,
      marking,
      planned.map(({ payment }) => payment),
    );
    const changes = planned.map((change) => ({ ...change, payment: eraseIfMarked(change.payment) }));
    const beingErased = planned.filter(({ payment }, index) => payment.erasedAt !== changes[index]?.payment.erasedAt);
    // Every erasure moves the policy's version, and so does every change to the connection.
    const noChangeSince: Condition = [
      "policyUnchanged",
      { id: connection.workspaceId, policyVersion: marking.policyVersion },
    ];
    const bases = changes.map(({ payment: { id }, previous, stepId }) => ({
      id,
      stepId,
      readAt: previous?.readAt ?? null,
      revision: previous?.revision ?? null,
    }));
    const { outcome } = await commit(services, {
      guards: [["paymentsUnchanged", { bases }], noChangeSince, ...guards],
      writes: [
        ["savePayments", changes.map(({ payment, previous, mustIndex }) => savingOf(payment, previous, mustIndex))],
        ...keepRefundsOfSaved(marking.salt, beingErased, services.now()),
        ...changes
          .filter(isNewlyErased)
          .map(({ payment }): Write => ["eraseLater", { paymentId: payment.id, dueAt: services.now() }]),
      ],
      isImport: changes.length > 1,
    });
    if (outcome === "committed") return changes;
  }
  throw new Refused("busy", "This payment kept changing while it was being recorded. Try again.");
}

/** Two round trips for a page of readings, or three after an erasure. Those that cannot be recorded are left out of the result. */
export async function recordReadings(
  services: Services,
  readings: readonly PaymentReading[],
  recording: Recording,
): Promise<Recorded[]> {
  if (readings.length === 0) return [];
  const idOf = (reading: PaymentReading): string => paymentIdFor(recording.connection.id, reading.chargeId);
  const plan = (stored: Stored[]): Change[] => {
    const knownById = new Map(stored.map((record) => [record.payment.id, record]));
    return readings.flatMap((reading) => {
      const known = knownById.get(idOf(reading));
      if (!known && (recording.onlyStored || whyNotRecordable(recording.connection, reading))) return [];
      return {
        payment: withReading(known, reading, recording),
        previous: known?.payment ?? null,
        refunds: known?.refunds ?? [],
        stepId: known?.stepId ?? null,
      };
    });
  };
  const saved = await save(services, recording, findPayments({ ids: readings.map(idOf) }), plan);
  await wakeDisputedRefunds(services, saved);
  return saved.map(({ payment, previous, refunds }) => ({ payment, refunds, isNew: previous === null }));
}

/** Adds labels to the payments that are stored, and passes over the rest. */
export async function recordLabels(
  services: Services,
  connection: Connection,
  found: readonly Labelled[],
): Promise<void> {
  if (found.length === 0) return;
  const names = found.map(({ providerPaymentId }) => providerPaymentId);
  await save(services, { connection }, findPaymentsKnownAs({ names, connectionId: connection.id }), (stored) => {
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
): Promise<Recorded | Refusal> {
  const { connection } = recording;
  if (!PROVIDERS[connection.provider].isPaymentId(providerPaymentId)) return PAYMENT_NOT_FOUND;
  const readAt = services.now();
  const wanted = { customer: true, labels: !recording.isLabelled, signals: recording.wantsSignals };
  const reading = await withProvider(services, connection, (provider) =>
    provider.readPayment(providerPaymentId, wanted),
  ).catch(async (error: unknown) => {
    // Being asked to slow down is no failure, and the queue soon tries again.
    const hasFailed = error instanceof ProviderProblem && !(error instanceof RateLimited);
    if (wanted.signals && hasFailed) await recordFailedRead(services, connection, providerPaymentId, readAt);
    throw error;
  });
  if (!reading) return PAYMENT_NOT_FOUND;
  const [recorded] = await recordReadings(services, [reading], { ...recording, readAt });
  return recorded ?? whyNotRecordable(connection, reading) ?? PAYMENT_NOT_FOUND;
}
