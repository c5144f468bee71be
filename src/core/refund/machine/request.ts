/** An agent's request: a repeat, a refusal, or a new refund. */

import { smallestStepMinor } from "../../money/money.ts";
import { balanceOf } from "../../payment/balance.ts";
import { isNamedBy } from "../../payment/payment.ts";
import { subscriptionFor } from "../../payment/purchase.ts";
import { PAYMENT_NOT_FOUND } from "../../refusal.ts";
import { HOUR_MS } from "../../time/calendar.ts";
import type { Ruling } from "../causes.ts";
import { judge, refusesRequest } from "../judgement.ts";
import { isUnsent, type Refund, type Submitted, statusAt } from "../refund.ts";
import { blockedAt, refuseCancellation } from "./blockers.ts";
import { refuse, step, unchanged } from "./step.ts";
import type { Decision, DecisionContext, Existing, Guard, RequestCommand } from "./types.ts";

/** Every decision reads all of a payment's requests, so their number is bounded. Withdrawn ones lock nobody else out. */
export const MAX_REQUESTS_PER_PAYMENT = 500;
const MAX_REQUESTS_PER_AGENT_AND_PAYMENT = 50;
/** Four times what refunding an event of 5,000 orders takes. */
const MAX_REQUESTS_PER_AGENT_AND_DAY = 20_000;
/** Small shares of the agent's own bounds, so that one customer cannot use those up. */
const MAX_OPEN_REQUESTS_PER_CUSTOMER = 20;
const MAX_REQUESTS_PER_CUSTOMER_AND_DAY = 100;

export function repeatRequest(context: Existing, command: RequestCommand): Decision {
  const { refund, payment } = context;
  const differs = (field: "amountMinor" | "currency" | "reason" | "note" | "cancelSubscription"): boolean =>
    command.submitted[field] !== refund.submitted[field];
  const isErased = payment.erasedAt !== null;
  const differences = {
    paymentId: !isNamedBy(payment, command.submitted.paymentId),
    amountMinor: differs("amountMinor"),
    currency: differs("currency"),
    reason: differs("reason"),
    cancelSubscription: differs("cancelSubscription"),
    note: !isErased && differs("note"),
    reference: !isErased && command.reference !== refund.reference,
  };
  const fields = Object.entries(differences).flatMap(([field, isDifferent]) => (isDifferent ? field : []));
  if (fields.length === 0) return unchanged(context);
  return refuse({ reason: "key_has_other_terms", refundId: refund.id, fields });
}

export function newRequest(context: DecisionContext, command: RequestCommand, now: number): Decision {
  if (command.madeBy) return openRequest(context, command, now, command.madeBy);
  const { agent } = context.policy;
  if (!agent || agent.disabled) return refuse({ reason: "caller", problem: "agent_disabled" });
  if (!agent.connectionIds.includes(context.payment.connectionId)) return refuse(PAYMENT_NOT_FOUND);
  return openRequest(context, command, now, null);
}

/** A `person`'s request is never approved automatically, and the caps on a looping agent do not apply to it. */
export function openRequest(
  context: DecisionContext,
  command: RequestCommand,
  now: number,
  person: string | null,
): Decision {
  const { payment, siblings, policy } = context;
  const { workspace, connection } = policy;
  const amountMinor = command.submitted.amountMinor ?? Math.max(0, balanceOf(payment, siblings, now).remainingMinor);
  const submitted = withSubscription(context, command);
  const refusal =
    refuseTerms(context, submitted) ??
    refuseCancellation(context, submitted) ??
    refuseRace(context, amountMinor, now) ??
    refuseCrowding(context, now) ??
    (person ? null : refuseLoop(context));
  if (refusal) return refusal;

  const { balance, blocker, ...judged } = judge(context, { amountMinor, submitted, agentId: command.agentId }, now);
  if (blocker && refusesRequest(blocker)) return refuse(blockedAt("request", context, judged.ruling, blocker, now));
  const ruling: Ruling =
    person && judged.ruling.tier === "by_rule" ? { tier: "one_approver", because: "staff" } : judged.ruling;
  const byRule = ruling.tier === "by_rule";
  if (!byRule && !person && policy.openRequests >= workspace.maxOpenRequests) {
    return refuse({ reason: "too_many_open_requests", per: "agent", most: workspace.maxOpenRequests });
  }
  if (!byRule && (policy.customerRequests?.awaitingApproval ?? 0) >= MAX_OPEN_REQUESTS_PER_CUSTOMER) {
    return refuse({ reason: "too_many_open_requests", per: "customer", most: MAX_OPEN_REQUESTS_PER_CUSTOMER });
  }

  const approval = byRule ? { at: now, outsideKeys: balance.outside.map(({ key }) => key) } : null;
  const refund: Refund = {
    ...UNTOUCHED,
    id: command.refundId,
    workspaceId: workspace.id,
    connectionId: connection.id,
    paymentId: payment.id,
    agentId: command.agentId,
    agentEpoch: policy.agent?.epoch ?? 0,
    madeBy: command.madeBy ?? null,
    requestKey: command.requestKey,
    reference: command.reference,
    submitted,
    followUps: submitted.cancelSubscription
      ? [{ type: "cancel_subscription", status: "waiting", tries: 0, dueAt: null }]
      : null,
    amountMinor,
    currency: payment.currency,
    transferTerms: policy.transferTerms,
    createdAt: timeInLine(context, now),
    status: byRule ? "approved" : "awaiting_approval",
    statusSince: now,
    expiresAt: now + workspace.reviewHours * HOUR_MS,
    review: {
      rule: ruling,
      votes: [],
      votedOn: null,
      approval,
      returnedBecause: null,
      ...(!person && { inputs: judged.inputs }),
    },
  };
  const requested = step(
    context,
    refund,
    { type: "requested", actor: person ?? command.agentId, facts: { ruling } },
    now,
  );
  if (person) return requested;
  const guards: Guard[] = [byRule ? "limits_have_room" : "inbox_has_room"];
  // This guard covers the customer's requests on their other payments too, so two that race cannot both pass a cap.
  if (byRule || policy.customerRequests) guards.push("related_unchanged");
  return { ...requested, guards };
}

/** A time later than every request that this one was judged against, even if their objects' clocks differ. */
function timeInLine({ siblings, relatedPayments, history }: DecisionContext, now: number): number {
  const others = [...siblings, ...relatedPayments.flatMap(({ refunds }) => refunds), ...history.ours];
  return others.reduce((time, other) => Math.max(time, other.createdAt + 1), now);
}

const UNTOUCHED = {
  version: 0,
  dueAt: null,
  waitingOn: null,
  attention: null,
  sending: {
    attempt: 0,
    firstSentAt: null,
    claimedAt: null,
    leaseUntil: null,
    replays: 0,
    replayBarred: false,
    deferredUntil: null,
  },
  providerRefundId: null,
  providerStatus: null,
  atBank: null,
  replacedBy: null,
  settledDay: null,
  resolvedBy: null,
  decisionNote: null,
  failure: null,
  canceledBecause: null,
  followUpDueAt: null,
} satisfies Partial<Refund>;

function refuseTerms({ payment, policy }: DecisionContext, submitted: Submitted): Decision | null {
  if (policy.connection.archivedAt !== null) return refuse({ reason: "connection_archived" });
  if (submitted.currency !== null && submitted.currency !== payment.currency) {
    return refuse({ reason: "currency_mismatch", currency: payment.currency });
  }
  if (!policy.connection.currencies.includes(payment.currency)) {
    return refuse({ reason: "currency_not_allowed", currency: payment.currency });
  }
  const stepMinor = smallestStepMinor(payment.currency);
  if (submitted.amountMinor !== null && submitted.amountMinor % stepMinor !== 0) {
    return refuse({ reason: "amount_not_a_multiple", stepMinor, currency: payment.currency });
  }
  if (submitted.amountMinor === null && payment.releaseUnclear) {
    return refuse({ reason: "remainder_unclear" });
  }
  if (payment.isDestinationCharge && policy.transferTerms === null) {
    return refuse({ reason: "transfer_choice_missing" });
  }
  return null;
}

function withSubscription({ payment }: DecisionContext, { submitted, customerKeys = null }: RequestCommand): Submitted {
  if (!submitted.cancelSubscription || submitted.subscriptionId) return submitted;
  return { ...submitted, subscriptionId: subscriptionFor(payment, customerKeys)?.id };
}

/** A new key is no way round a request that is already under way. */
function refuseRace({ siblings }: DecisionContext, amountMinor: number, now: number): Decision | null {
  const unknown = siblings.find((sibling) => sibling.status === "outcome_unknown");
  if (unknown) {
    return refuse({ reason: "outcome_unknown_on_payment", refundId: unknown.id });
  }
  const nothingIsLeftForFull = amountMinor === 0;
  const repeated = siblings.find((sibling) => {
    const status = statusAt(sibling, now);
    const isUnderWay = isUnsent(status) || status === "submitting";
    return isUnderWay && (sibling.amountMinor === amountMinor || nothingIsLeftForFull);
  });
  if (repeated) {
    return refuse({ reason: "duplicate_in_flight", refundId: repeated.id });
  }
  return null;
}

function refuseCrowding({ siblings }: DecisionContext, now: number): Decision | null {
  const kept = siblings.filter((sibling) => !["canceled", "expired"].includes(statusAt(sibling, now)));
  return kept.length >= MAX_REQUESTS_PER_PAYMENT ? refuse({ reason: "too_many_requests_on_payment" }) : null;
}

function refuseLoop({ siblings, policy }: DecisionContext): Decision | null {
  const own = siblings.filter(({ agentId }) => agentId === policy.agent?.id);
  if (own.length >= MAX_REQUESTS_PER_AGENT_AND_PAYMENT) return refuse({ reason: "too_many_requests_on_payment" });
  if ((policy.customerRequests?.inLast24Hours ?? 0) >= MAX_REQUESTS_PER_CUSTOMER_AND_DAY) {
    return refuse({ reason: "too_many_requests_today", per: "customer", most: MAX_REQUESTS_PER_CUSTOMER_AND_DAY });
  }
  if (policy.requestsToday >= MAX_REQUESTS_PER_AGENT_AND_DAY) {
    return refuse({ reason: "too_many_requests_today", per: "agent", most: MAX_REQUESTS_PER_AGENT_AND_DAY });
  }
  return null;
}
