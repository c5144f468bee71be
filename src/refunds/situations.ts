/** Between what the ledger stores and what the machine decides on. */
import type { Situation } from "../core/machine/types.ts";
import type { PaymentState } from "../core/payment.ts";
import type { Member } from "../core/policy.ts";
import type { Refund, SendNote } from "../core/refund.ts";
import { savePayments } from "../ledger/payments.ts";
import { parseTwins } from "../ledger/relatives.ts";
import { readSituation, type SituationKey, type StoredSituation } from "../ledger/situation.ts";
import { nextSequence } from "../ledger/steps.ts";
import { periodsAt } from "../ledger/usage.ts";
import type { Call } from "../protocol/refund-object.ts";
import { PROVIDERS } from "../providers/registry.ts";
import type { Services } from "../services.ts";

export async function loadSituation(
  { ledger, now }: Services,
  refundId: string,
  { command, workspace }: Call,
  note: SendNote | null,
): Promise<StoredSituation | null> {
  const request = command.type === "request" ? command : null;
  const key: SituationKey = {
    refundId,
    paymentId: note?.payment.id ?? request?.submitted.paymentId ?? null,
    connectionIds: note ? [note.payment.connectionId] : (request?.connectionIds ?? []),
    agentId: note?.refund.agentId ?? request?.agentId ?? null,
    periods: workspace && (request || command.type === "approve") ? periodsAt(workspace.timeZone, now()) : null,
  };
  let stored = await ledger.run(readSituation(key));
  if (!stored && note) {
    // A restore took the payment too.
    await ledger.batch(savePayments([{ payment: note.payment, previous: null }]));
    stored = await ledger.run(readSituation(key));
  }
  return workspace && stored?.workspace.id !== workspace.id ? null : stored;
}

/** Owners come from the deployment's settings, and outrank any row of theirs. */
export function withOwners({ settings }: Pick<Services, "settings">, members: readonly Member[]): Member[] {
  const owners = [...new Set(settings.ownerEmails)];
  return [
    ...owners.map((email): Member => ({ email, role: "owner", ceilings: {} })),
    ...members.filter(({ email }) => !owners.includes(email)),
  ];
}

export function relativesOf({
  refund,
  paymentRefunds,
  twinsText,
}: Pick<StoredSituation, "refund" | "paymentRefunds" | "twinsText">): Pick<Situation, "siblings" | "twins"> {
  return { siblings: paymentRefunds.filter(({ id }) => id !== refund?.id), twins: parseTwins(twinsText) };
}

export function toSituation(services: Services, stored: StoredSituation, note: SendNote | null): Situation {
  const {
    refund,
    payment,
    workspace,
    connection,
    agent,
    limits,
    hasLimit,
    noticeTargets,
    openRequests,
    requestsToday,
  } = stored;
  return {
    refund,
    payment,
    ...relativesOf(stored),
    policy: {
      workspace,
      connection,
      agent,
      members: withOwners(services, stored.members),
      limits,
      hasLimit,
      requestsToday,
      noticeTargets,
      openRequests,
      sendsPaused: services.settings.sendsPaused,
      keyLifetimeMs: PROVIDERS[connection.provider].keyLifetimeMs,
    },
    note,
  };
}

/** What a read would give after this step, if nobody else wrote. */
export function afterStep(
  stored: StoredSituation,
  refund: Refund,
  state: PaymentState | undefined,
  stepId: string,
): StoredSituation {
  return { ...stored, refund, payment: { ...stored.payment, ...state }, sequence: nextSequence(stored), stepId };
}
