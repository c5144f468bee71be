/** Payments enter the ledger only from the provider's own data. */
import { stateFrom } from "../core/balance.ts";
import { paymentIdFor } from "../core/ids.ts";
import { OBSTACLE_WORDS } from "../core/obstacles.ts";
import type { Payment, PaymentReading } from "../core/payment.ts";
import type { Connection } from "../core/policy.ts";
import { PAYMENT_NOT_FOUND, type Refusal, Refused } from "../core/refusal.ts";
import { commit } from "../journal/commit.ts";
import type { Condition } from "../ledger/entries.ts";
import { findPayments, type PaymentRecord } from "../ledger/payment-search.ts";
import type { Unrecorded } from "../ledger/schema.ts";
import { PROVIDERS } from "../providers/registry.ts";
import type { Services } from "../services.ts";
import { withProvider } from "./connect.ts";

/** Bounds the row and its search terms, whatever a customer typed at checkout. */
const MAX_TEXT_LENGTH = 300;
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
}

export function whyNotRecordable(connection: Connection, reading: Unrecorded): Refusal | null {
  if (reading.capturedMinor === 0) {
    return { code: "payment_not_refundable", detail: OBSTACLE_WORDS[reading.obstacle ?? "never_paid"] };
  }
  if (!connection.currencies.includes(reading.currency)) {
    const detail = `The payment is in ${reading.currency.toUpperCase()}, which this connection does not allow. Ask its owner.`;
    return { code: "currency_not_allowed", detail };
  }
  return null;
}

function toPayment(
  reading: PaymentReading,
  known: PaymentRecord | undefined,
  { connection, readAt, orderId }: Recording,
): Payment {
  const text = (value: string | null): string | null => value?.trim().slice(0, MAX_TEXT_LENGTH) || null;
  const previous = known?.payment ?? null;
  const recordedOrderId = orderId ?? (previous?.orderIdIsRecorded ? previous.orderId : null);
  // Read under its lesser name, a payment may come without facts that are already known, so those stay.
  if (previous && reading.providerPaymentId === reading.chargeId && previous.providerPaymentId !== previous.chargeId) {
    return { ...previous, orderId: recordedOrderId ?? previous.orderId, orderIdIsRecorded: recordedOrderId !== null };
  }
  return {
    id: paymentIdFor(connection.id, reading.chargeId),
    workspaceId: connection.workspaceId,
    connectionId: connection.id,
    chargeId: reading.chargeId,
    providerPaymentId: reading.providerPaymentId,
    orderId: recordedOrderId ?? text(reading.orderId),
    orderIdIsRecorded: recordedOrderId !== null,
    customerName: text(reading.customerName),
    customerEmail: text(reading.customerEmail),
    details: reading.details ?? previous?.details ?? null,
    labels: reading.labels ?? previous?.labels ?? null,
    currency: reading.currency,
    paidAt: previous?.paidAt ?? reading.paidAt,
    isDestinationCharge: reading.isDestinationCharge,
    hasApplicationFee: reading.hasApplicationFee,
    ...stateFrom(reading, readAt, previous, known?.refunds ?? []),
  };
}

/** Null if one of the payments changed meanwhile. */
async function tryToRecord(
  services: Services,
  readings: readonly PaymentReading[],
  recording: Recording,
): Promise<Recorded[] | null> {
  const idOf = (reading: PaymentReading): string => paymentIdFor(recording.connection.id, reading.chargeId);
  const stored = await services.ledger.run(findPayments({ ids: readings.map(idOf) }));
  const knownById = new Map(stored.map((record) => [record.payment.id, record]));

  const changes = readings.flatMap((reading) => {
    const known = knownById.get(idOf(reading));
    if (!known && whyNotRecordable(recording.connection, reading)) return [];
    return [
      {
        payment: toPayment(reading, known, recording),
        previous: known?.payment ?? null,
        refunds: known?.refunds ?? [],
      },
    ];
  });
  if (changes.length === 0) return [];
  const bases = changes.map(({ payment: { id }, previous }) => ({
    id,
    stepId: knownById.get(id)?.stepId ?? null,
    readAt: previous?.readAt ?? null,
  }));
  const { outcome } = await commit(services, {
    guards: [["paymentsUnchanged", { bases }], ...(recording.guards ?? [])],
    writes: [["savePayments", changes.map(({ payment, previous }) => ({ payment, previous }))]],
    isImport: changes.length > 1,
  });
  if (outcome !== "committed") return null;
  return changes.map(({ payment, previous, refunds }) => ({ payment, refunds, isNew: previous === null }));
}

/** Two round trips for a whole page of readings. Those that cannot be recorded are left out of the result. */
export async function recordReadings(
  services: Services,
  readings: readonly PaymentReading[],
  recording: Recording,
): Promise<Recorded[]> {
  if (readings.length === 0) return [];
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const recorded = await tryToRecord(services, readings, recording);
    if (recorded) return recorded;
  }
  throw new Refused("busy", "This payment kept changing while it was being recorded. Try again.");
}

/** Reads one payment from its provider and records it. Throws `ProviderProblem` if the provider gives no answer. */
export async function fetchPayment(
  services: Services,
  providerPaymentId: string,
  recording: Omit<Recording, "readAt">,
): Promise<Recorded | Refusal> {
  const { connection } = recording;
  if (!PROVIDERS[connection.provider].isPaymentId(providerPaymentId)) return PAYMENT_NOT_FOUND;
  const readAt = services.now();
  const reading = await withProvider(services, connection, (provider) => provider.readPayment(providerPaymentId));
  if (!reading) return PAYMENT_NOT_FOUND;
  const [recorded] = await recordReadings(services, [reading], { ...recording, readAt });
  return recorded ?? whyNotRecordable(connection, reading) ?? PAYMENT_NOT_FOUND;
}
