/** The only code that sends a refund to a provider. It does what the refund's object tells it, and reports back. */
import type { Command, Observation, SendResult } from "../core/machine/types.ts";
import { PROVIDER_TIMEOUT_MS } from "../core/schedule.ts";
import { withProvider } from "../providers/connect.ts";
import { type Provider, ProviderProblem } from "../providers/provider.ts";
import { enqueue, type Services } from "../services.ts";
import type { Outcome, RefundHint } from "./protocol.ts";

const MAX_READS_PER_HINT = 4;
const MAX_REPORT_TRIES = 3;

/** Null if there is no such refund. */
export async function tell(services: Services, refundId: string, command: Command): Promise<Outcome | null> {
  const reply = await services.refundObject(refundId).execute({ command });
  if (reply.refusal?.code === "refund_not_found") return null;
  if (reply.refusal) throw new Error(`The refund's object refused ${command.type}: ${reply.refusal.code}`);
  return reply;
}

export async function workOnRefund(services: Services, { refundId, cued = false }: RefundHint): Promise<void> {
  for (let reads = 0; reads < MAX_READS_PER_HINT; reads++) {
    const woken = await tell(services, refundId, { type: "wake", cued });
    if (!woken?.task) return;

    const readAt = services.now();
    const { provider, observation } = await readProvider(services, woken);
    const observed = await tell(services, refundId, {
      type: "observe",
      version: woken.refund.version,
      readAt,
      observation,
    });
    if (observed?.task === "send" && provider) return send(services, provider, observed);
    if (observed?.task !== "wake_again") return;
  }
  // It changed during every read, so it goes to the back of the queue.
  await enqueue(services.refundQueue, [{ refundId, cued }]);
}

async function readProvider(
  services: Services,
  outcome: Outcome,
): Promise<{ provider?: Provider; observation: Observation }> {
  try {
    return await withProvider(services, outcome.connection, async (provider) => ({
      provider,
      observation: await observe(provider, outcome),
    }));
  } catch (error) {
    if (error instanceof ProviderProblem) return { observation: { kind: "problem", cause: error.message } };
    throw error;
  }
}

async function observe(provider: Provider, { refund, payment, task }: Outcome): Promise<Observation> {
  if (task === "look_up" && refund.providerRefundId !== null) {
    return { kind: "refund", refund: await provider.lookUp(refund, refund.providerRefundId) };
  }
  const reading = await provider.readPayment(payment.providerPaymentId);
  if (reading?.chargeId === payment.chargeId && reading.currency === payment.currency)
    return { kind: "payment", reading };
  return { kind: "problem", cause: "The provider cannot find this payment." };
}

async function send(services: Services, provider: Provider, { refund, payment }: Outcome): Promise<void> {
  const { attempt, leaseUntil } = refund.sending;
  const endsWithinLease = services.now() + PROVIDER_TIMEOUT_MS <= (leaseUntil ?? 0);
  const result: SendResult = endsWithinLease
    ? await provider.send(refund, payment)
    : { outcome: "notRun", answer: { message: "The claim ran out before the send could start." } };

  // The answer exists only here, and a report can safely be repeated.
  for (let tries = 1; ; tries++) {
    try {
      await tell(services, refund.id, { type: "report", attempt, result });
      return;
    } catch (error) {
      if (tries === MAX_REPORT_TRIES) throw error;
      await services.sleep(200 * tries);
    }
  }
}
