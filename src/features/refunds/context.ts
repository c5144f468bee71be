/** Between what the ledger stores and what the machine decides on. */

import type { Member } from "../../core/policy/policy.ts";
import type { DecisionContext, Step } from "../../core/refund/machine/types.ts";
import { isUnsent } from "../../core/refund/refund.ts";
import { historyHashesOf } from "../../core/refund/refund-history.ts";
import { KEY_IN_USE, REFUND_NOT_FOUND, Refused } from "../../core/refusal.ts";
import { readHead } from "../../platform/database/head.ts";
import { policyUnchanged } from "../../platform/database/policy.ts";
import { periodsAt } from "../../platform/database/usage.ts";
import { refuseIfClosed } from "../../platform/journal/commit.ts";
import type { Call } from "../../platform/refund-object.ts";
import type { Services } from "../../platform/services.ts";
import { providerKind } from "../../providers/registry.ts";
import { failsCheck } from "../auth/queries/actors.ts";
import { listErasedRefunds } from "../payments/queries/erased-refunds.ts";
import { parseRelated } from "../payments/queries/related.ts";
import { nextSequence } from "./proposal.ts";
import { type ContextKey, readContext, type StoredContext } from "./queries/context.ts";

export async function loadContext(
  services: Services,
  refundId: string,
  { command, caller }: Call,
): Promise<StoredContext | null> {
  const request = command.type === "request" ? command : null;
  const needsLimits = caller && (request || command.type === "approve" || command.type === "replace");
  const key: ContextKey = {
    refundId,
    paymentId: request?.submitted.paymentId ?? null,
    scope: caller?.scope ?? { workspaceId: "", connectionIds: [], customer: null },
    agentId: request?.agentId ?? null,
    now: services.now(),
    periods: needsLimits ? periodsAt(caller.workspace.timeZone, services.now()) : null,
  };
  const stored = await services.ledger.run(readContext(key));
  if (caller && stored && !stored.isInScope) throw Refused.from(request ? KEY_IN_USE : REFUND_NOT_FOUND);
  const lacksClaim = command.type === "report" && (stored?.refund?.sending.attempt ?? 0) < command.attempt;
  const current = lacksClaim ? await readIfCurrent(services, key) : stored;
  return current && withErasedRefunds(services, current);
}

/**
 * SQL cannot compute the hashes, so this is a second round trip. It is made only where a rule could depend on it,
 * and for every new request, since its history is stored for the preview of rules that do not exist yet.
 */
export async function withErasedRefunds(services: Services, stored: StoredContext): Promise<StoredContext> {
  const { refund, payment, workspace, relatedText } = stored;
  const hasRule = (workspace.rules[payment.currency]?.byRuleUpToMinor ?? null) !== null;
  const isNeeded = !refund || (hasRule && isUnsent(refund.status));
  if (!isNeeded || parseRelated(relatedText).history.erasedAt) return stored;
  const hashes = historyHashesOf(workspace.salt, payment);
  const erased = await services.ledger.run(listErasedRefunds({ workspaceId: workspace.id, hashes }));
  return { ...stored, erasedRefundsAt: erased.map(({ dayEndsAt }) => dayEndsAt) };
}

/** A provider's answer must not be thrown away on the word of a ledger that has just been restored. */
async function readIfCurrent(services: Services, key: ContextKey): Promise<StoredContext | null> {
  const position = await services.journal().position();
  const [head, stored] = await services.ledger.batch([readHead(), readContext(key)]);
  if ((head?.number ?? 0) < position) refuseIfClosed((await services.journal().check()) ?? "replaying");
  return stored;
}

/**
 * Whatever takes access away also moves the policy's version, on which every step is guarded. So a caller who was let
 * in under another version, perhaps on a restored ledger, is checked again. False if that check saw yet another
 * version, since it then says nothing of the one on which the step would be guarded.
 */
export async function checkCallerAgain(services: Services, { caller }: Call, stored: StoredContext): Promise<boolean> {
  const { id, policyVersion } = stored.workspace;
  if (!caller || caller.workspace.policyVersion === policyVersion) return true;
  const [hasPolicyChanged, ...unmet] = await services.ledger.batch([
    policyUnchanged({ id, policyVersion }),
    ...caller.callerChecks.map(failsCheck),
  ]);
  const [name] = caller.callerChecks[unmet.indexOf(true)] ?? [];
  if (name === "credentialIsValid") throw Refused.from({ reason: "caller", problem: "key_just_ended" });
  if (name) throw Refused.from({ reason: "caller", problem: "role_just_changed" });
  return !hasPolicyChanged;
}

/** Owners come from the deployment's settings, and outrank any row of theirs. */
export function withOwners({ settings }: Pick<Services, "settings">, members: readonly Member[]): Member[] {
  const owners = [...new Set(settings.ownerEmails)];
  return [
    ...owners.map((email): Member => ({ email, role: "owner", ceilings: {} })),
    ...members.filter(({ email }) => !owners.includes(email)),
  ];
}

export function relatedOf({
  refund,
  paymentRefunds,
  relatedText,
  erasedRefundsAt,
}: Pick<StoredContext, "refund" | "paymentRefunds" | "relatedText" | "erasedRefundsAt">): Pick<
  DecisionContext,
  "siblings" | "relatedPayments" | "history"
> {
  const { history, ...related } = parseRelated(relatedText);
  return {
    ...related,
    siblings: paymentRefunds.filter(({ id }) => id !== refund?.id),
    history: { ...history, erasedAt: erasedRefundsAt ?? history.erasedAt },
  };
}

export function toDecisionContext(services: Services, stored: StoredContext): DecisionContext {
  const { refund, payment, workspace, connection, agent, limits, hasLimit, channels, openRequests, requestsToday } =
    stored;
  const { limits: providerLimits, marketplace } = providerKind(connection.provider);
  return {
    refund,
    payment,
    ...relatedOf(stored),
    policy: {
      workspace,
      connection,
      agent,
      members: withOwners(services, stored.members),
      limits,
      hasLimit,
      requestsToday,
      customerRequests: stored.customerRequests,
      channels,
      openRequests,
      sendsEmail: services.settings.emailFrom !== null,
      sendsPaused: services.settings.sendsPaused,
      timings: providerLimits.timings,
      transferTerms: connection.transferTerms && (marketplace?.termsFor(payment, connection.transferTerms) ?? null),
    },
  };
}

/** What a read would give after this step, if nobody else wrote. */
export function afterStep(stored: StoredContext, { refund, paymentState }: Step, stepId: string): StoredContext {
  return { ...stored, refund, payment: { ...stored.payment, ...paymentState }, sequence: nextSequence(stored), stepId };
}
