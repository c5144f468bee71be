/** "Refund less": a rejection, a smaller request and the reviewer's vote on it, which commit together or not at all. */
import { digestOf, refundIdFor } from "../../ids.ts";
import { formatMoney } from "../../money/money.ts";
import { judge } from "../judgement.ts";
import { isByRule, type Refund, type Sibling, type Submitted } from "../refund.ts";
import { approve, reject, wrongStatus } from "./people.ts";
import { openRequest } from "./request.ts";
import { refuse, unchanged } from "./step.ts";
import type { Decision, Existing, ReplaceCommand, RequestCommand } from "./types.ts";

const LONGEST_KEY_STEM = 180;

function smallerTerms({ submitted }: Refund, { amountMinor, cancelSubscription: chosen }: ReplaceCommand): Submitted {
  const { cancelSubscription, subscriptionId, ...rest } = submitted;
  const when = chosen ?? cancelSubscription ?? "no";
  return when === "no" ? { ...rest, amountMinor } : { ...rest, amountMinor, cancelSubscription: when, subscriptionId };
}

function smallerRequest({ refund, policy }: Existing, command: ReplaceCommand): RequestCommand {
  // Salted, so that no agent can take the key first.
  const suffix = digestOf(policy.workspace.salt, refund.id).slice(0, 12);
  const requestKey = `${refund.requestKey.slice(0, LONGEST_KEY_STEM).toWellFormed()}:less-${suffix}`;
  return {
    type: "request",
    refundId: refundIdFor(refund.workspaceId, requestKey),
    requestKey,
    reference: refund.reference,
    submitted: smallerTerms(refund, command),
    agentId: refund.agentId,
    madeBy: refund.madeBy ?? undefined,
  };
}

function asTurnedDown(refund: Refund): Sibling {
  return { ...refund, isByRule: isByRule(refund), wasTurnedDown: true };
}

export function replace(context: Existing, command: ReplaceCommand, now: number): Decision {
  const { refund, siblings, policy } = context;
  const { email, amountMinor } = command;
  const request = smallerRequest(context, command);
  const made = siblings.find(({ id }) => id === refund.replacedBy);
  if (made?.amountMinor === amountMinor) return unchanged(context);
  if (refund.status === "canceled" || refund.status === "expired") return wrongStatus(refund, "replaced");
  if (refund.status !== "awaiting_approval") {
    return refuse({ reason: "review", problem: "already_decided" });
  }
  if (amountMinor <= 0 || amountMinor >= refund.amountMinor) {
    const asked = formatMoney(refund.amountMinor, refund.currency);
    return refuse({ reason: "invalid_field", field: "amount", problem: `must be above zero, and less than ${asked}.` });
  }
  if (command.digest !== judge(context, refund, now).digest)
    return refuse({ reason: "review", problem: "facts_changed" });

  const rejected = reject(
    { ...context, refund: { ...refund, replacedBy: request.refundId } },
    { ...command, type: "reject" },
    now,
  );
  if (rejected.kind !== "step") return rejected;
  const without = {
    ...context,
    refund: null,
    siblings: [...siblings, asTurnedDown(rejected.refund)],
    // The reviewer votes on the transfer terms that the page showed, whatever the connection has been set to since.
    policy: { ...policy, transferTerms: refund.transferTerms },
  };
  const requested = openRequest(without, request, now, email);
  if (requested.kind !== "step") return requested;
  const smaller = { ...without, refund: requested.refund };
  const voted = approve(smaller, { type: "approve", email, digest: judge(smaller, smaller.refund, now).digest }, now);
  if (voted.kind !== "step") return voted;
  // Reviewers are called only if it needs another vote.
  const notifications = requested.notifications.filter(
    ({ topic }) => topic === "status" || voted.refund.status !== "approved",
  );
  return { ...rejected, followedBy: [{ ...requested, notifications }, voted] };
}
