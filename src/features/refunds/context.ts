/** Between what the ledger stores and what the machine decides on. */

import type { Member } from "../../core/policy/policy.ts";
import type { Situation, Step } from "../../core/refund/machine/types.ts";
import { isUnsent } from "../../core/refund/refund.ts";
import { historyHashesOf } from "../../core/refund/refund-history.ts";
import { KEY_IN_USE, REFUND_NOT_FOUND, Refused } from "../../core/refusal.ts";
import { readHead } from "../../platform/database/head.ts";
import { periodsAt } from "../../platform/database/usage.ts";
import { refuseIfClosed } from "../../platform/journal/commit.ts";
import type { Call } from "../../platform/refund-object.ts";
import type { Services } from "../../platform/services.ts";
import { PROVIDERS } from "../../providers/registry.ts";
import { failsCheck } from "../auth/queries/actors.ts";
import { listErasedRefunds } from "../payments/queries/erased-refunds.ts";
import { parseRelatives } from "../payments/queries/related.ts";
import { nextSequence } from "./proposal.ts";
import { readSituation, type SituationKey, type StoredSituation } from "./queries/context.ts";

export async function loadSituation(
  services: Services,
  refundId: string,
  { command, caller }: Call,
): Promise<StoredSituation | null> {
  const request = command.type === "request" ? command : null;
  const needsLimits = caller && (request || command.type === "approve" || command.type === "replace");
  const key: SituationKey = {
    refundId,
    paymentId: request?.submitted.paymentId ?? null,
    reach: caller?.reach ?? { workspaceId: "", connectionIds: [], customer: null },
    agentId: request?.agentId ?? null,
    now: services.now(),
    periods: needsLimits ? periodsAt(caller.workspace.timeZone, services.now()) : null,
  };
  const stored = await services.ledger.run(readSituation(key));
  if (caller && stored && !stored.isWithinReach) throw Refused.from(request ? KEY_IN_USE : REFUND_NOT_FOUND);
  const lacksClaim = command.type === "report" && (stored?.refund?.sending.attempt ?? 0) < command.attempt;
  const current = lacksClaim ? await readIfCurrent(services, key) : stored;
  return current && withErasedRefunds(services, current);
}

/** SQL cannot compute the hashes, so this is a second round trip. It is made only where a rule could depend on it. */
export async function withErasedRefunds(services: Services, stored: StoredSituation): Promise<StoredSituation> {
  const { refund, payment, workspace, relativesText } = stored;
  const hasRule = (workspace.rules[payment.currency]?.byRuleUpToMinor ?? null) !== null;
  if (!hasRule || (refund && !isUnsent(refund.status)) || parseRelatives(relativesText).history.erasedAt) return stored;
  const hashes = historyHashesOf(workspace.salt, payment);
  const erased = await services.ledger.run(listErasedRefunds({ workspaceId: workspace.id, hashes }));
  return { ...stored, erasedRefundsAt: erased.map(({ dayEndsAt }) => dayEndsAt) };
}

/** A provider's answer must not be thrown away on the word of a ledger that has just been restored. */
async function readIfCurrent(services: Services, key: SituationKey): Promise<StoredSituation | null> {
  const position = await services.journal().position();
  const [head, stored] = await services.ledger.batch([readHead(), readSituation(key)]);
  if ((head?.number ?? 0) < position) refuseIfClosed((await services.journal().check()) ?? "replaying");
  return stored;
}

/**
 * Whatever takes access away also moves the policy's version, on which every step is guarded. So a caller who was let
 * in under another version, perhaps on a restored ledger, is checked again.
 */
export async function ensureCallerStands(services: Services, { caller }: Call, stored: StoredSituation): Promise<void> {
  if (!caller || caller.workspace.policyVersion === stored.workspace.policyVersion) return;
  const unmet = await services.ledger.batch(caller.standing.map(failsCheck));
  const [name] = caller.standing[unmet.indexOf(true)] ?? [];
  if (name === "credentialStands") throw new Refused("unauthorized", "This key no longer works. Ask an administrator.");
  if (name) throw new Refused("forbidden", "Your role has just been changed. Nothing was done.");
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
  relativesText,
  erasedRefundsAt,
}: Pick<StoredSituation, "refund" | "paymentRefunds" | "relativesText" | "erasedRefundsAt">): Pick<
  Situation,
  "siblings" | "twins" | "history"
> {
  const { history, ...related } = parseRelatives(relativesText);
  return {
    ...related,
    siblings: paymentRefunds.filter(({ id }) => id !== refund?.id),
    history: { ...history, erasedAt: erasedRefundsAt ?? history.erasedAt },
  };
}

export function toSituation(services: Services, stored: StoredSituation): Situation {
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
      customerRequests: stored.customerRequests,
      noticeTargets,
      openRequests,
      sendsPaused: services.settings.sendsPaused,
      keyLifetimeMs: PROVIDERS[connection.provider].keyLifetimeMs,
    },
  };
}

/** What a read would give after this step, if nobody else wrote. */
export function afterStep(stored: StoredSituation, { refund, paymentState }: Step, stepId: string): StoredSituation {
  return { ...stored, refund, payment: { ...stored.payment, ...paymentState }, sequence: nextSequence(stored), stepId };
}
