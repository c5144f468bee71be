/** Webhooks. A signed one makes us read the provider; nothing in it is believed. */

import { isRefundId, paymentIdFor } from "../../core/ids.ts";
import { fingerprintOf } from "../../core/payment/payment.ts";
import { type Connection, importsWholeAccount } from "../../core/policy/policy.ts";
import { statusAt } from "../../core/refund/refund.ts";
import { Refused } from "../../core/refusal.ts";
import { SECOND_MS } from "../../core/time/calendar.ts";
import { databaseBytes } from "../../platform/database/size.ts";
import { enqueue, type Services } from "../../platform/services.ts";
import type { ProviderEvent } from "../../providers/provider.ts";
import { providerKind } from "../../providers/registry.ts";
import { providerSecret } from "../payments/connect.ts";
import { webhookState } from "../payments/health.ts";
import {
  findConnection,
  LAST_WEBHOOK_PRECISION_MS,
  recordHealth,
  recordWebhookRefusal,
  WEBHOOK_REFUSAL_PRECISION_MS,
} from "../payments/queries/connections.ts";
import { findPayments } from "../payments/queries/search.ts";
import { fetchPayment } from "../payments/record.ts";
import { findShortage } from "../payments/storage.ts";
import { wakeRefunds } from "./jobs/sweeper.ts";
import { tell } from "./provider-reads.ts";
import { listProviderFacts, type ProviderFacts } from "./queries/due.ts";

const ANSWER_WAIT_MS = SECOND_MS;

export interface PaymentWakeUp {
  connectionId: string;
  chargeId: string;
  providerRefundId: string | null;
  isForReview?: boolean;
}

export async function receiveWebhook(
  services: Services,
  connectionId: string,
  request: { body: string; headers: Headers },
): Promise<void> {
  const connection = await services.ledger.run(findConnection(connectionId));
  const webhooks = connection && providerKind(connection.provider).webhooks;
  if (!webhooks) throw new Refused("not_found", "No connection takes webhooks at this address.");
  const now = services.now();
  const refuse = async (refusal: Refused): Promise<never> => {
    const isNews = now - (connection.webhookRefusedAt ?? 0) > WEBHOOK_REFUSAL_PRECISION_MS;
    if (isNews && webhooks.looksSigned(request.headers))
      await services.ledger.run(recordWebhookRefusal(connection.id, now));
    throw refusal;
  };
  const secret = providerSecret(services, connection.webhookSecretName);
  if (secret === null)
    return refuse(
      new Refused("not_configured", "This connection's webhook secret is not set. Its page says what to set."),
    );

  const providerEvent = await webhooks
    .read(request, secret, connection, now)
    .catch(() =>
      refuse(
        new Refused("invalid_request", "The signature does not match this connection's webhook secret, or is too old."),
      ),
    );
  if (webhookState(connection) !== "working" || now - (connection.lastWebhookAt ?? 0) > LAST_WEBHOOK_PRECISION_MS) {
    await services.ledger.run(recordHealth(connection, { lastWebhookAt: now }));
  }
  if (providerEvent) await followProviderEvents(services, connection, [providerEvent]);
}

/** A webhook can overtake the answer to the send that caused it. Waiting for that answer saves a read at the provider. */
async function factsAfterSends(services: Services, refundIds: string[]): Promise<Map<string, ProviderFacts>> {
  const facts = await services.ledger.run(listProviderFacts(refundIds));
  if (![...facts.values()].some(({ status }) => status === "submitting")) return facts;
  await services.sleep(ANSWER_WAIT_MS);
  return services.ledger.run(listProviderFacts(refundIds));
}

/** Queues a read for each event, except those that only repeat what the ledger already says of one of our refunds. */
export async function followProviderEvents(
  services: Services,
  connection: Connection,
  providerEvents: readonly ProviderEvent[],
): Promise<void> {
  const refundIds = providerEvents.flatMap(({ refund }) => refund?.refundId ?? []).filter(isRefundId);
  const known = refundIds.length === 0 ? null : await factsAfterSends(services, refundIds);
  const withNews = new Set<string>();
  const others: ProviderEvent[] = [];
  for (const providerEvent of providerEvents) {
    const refundId = providerEvent.refund?.refundId ?? "";
    const ours = known?.get(refundId);
    const isThatRefund = ours && (ours.providerRefundId ?? providerEvent.refund?.id) === providerEvent.refund?.id;
    if (
      ours &&
      fingerprintOf(ours.providerStatus, ours.atBank) !==
        fingerprintOf(providerEvent.refund?.status ?? null, providerEvent.refund?.atBank)
    )
      withNews.add(refundId);
    if (!isThatRefund) others.push(providerEvent);
  }
  await wakeRefunds(
    services,
    [...withNews].map((id) => ({ id, connectionId: connection.id })),
    true,
  );
  await enqueue(
    services.backgroundQueue,
    others.map(({ chargeId, refund }) => ({
      type: "payment" as const,
      connectionId: connection.id,
      chargeId,
      providerRefundId: refund?.id ?? null,
    })),
  );
}

export async function refreshPayment(
  services: Services,
  { connectionId, chargeId, providerRefundId, isForReview }: PaymentWakeUp,
): Promise<void> {
  const ids = [paymentIdFor(connectionId, chargeId)];
  const [connection, [known], size] = await services.ledger.batch([
    findConnection(connectionId),
    findPayments({ ids }),
    databaseBytes(),
  ]);
  if (!connection || (!known && !importsWholeAccount(connection))) return;
  // Storage is short. The sync resumes where it stopped, and imports this payment once there is space.
  if (!known && (await findShortage(services, "new_payments", size))) return;
  const wantsSignals = known?.refunds.some((refund) => statusAt(refund, services.now()) === "awaiting_approval");
  if (isForReview && !wantsSignals) return;
  const isLabelled = isForReview || Boolean(known?.payment.labels);
  const recorded = await fetchPayment(services, chargeId, { connection, isLabelled, wantsSignals });
  if ("reason" in recorded || providerRefundId === null) return;
  // One of ours after all, whose metadata someone removed.
  const ours = recorded.refunds.filter((refund) => refund.providerRefundId === providerRefundId);
  await wakeRefunds(
    services,
    ours.map(({ id }) => ({ id, connectionId })),
    true,
  );

  const listed = recorded.payment.listedRefunds.find(({ id, state }) => id === providerRefundId && state !== "failed");
  const related = recorded.refunds.find(({ id }) => id === listed?.refundId);
  if (related && ours.length === 0) await tell(services, related.id, { type: "second_refund", providerRefundId });
}
