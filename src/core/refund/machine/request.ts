/** An agent's request: a repeat, a refusal, or a new refund. */

import { smallestStepMinor } from "../../money/money.ts";
import { balanceOf } from "../../payment/balance.ts";
import { ARCHIVED_WORDS } from "../../payment/non-refundable.ts";
import { isNamedBy } from "../../payment/payment.ts";
import { PAYMENT_NOT_FOUND } from "../../refusal.ts";
import { HOUR_MS } from "../../time/calendar.ts";
import type { Ruling } from "../causes.ts";
import { judge } from "../judgement.ts";
import { isUnsent, type Refund, type Submitted, statusAt } from "../refund.ts";
import { refusalForStaff, refusalOfRequest } from "./blockers.ts";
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
  const differs = (field: "amountMinor" | "currency" | "reason" | "note"): boolean =>
    command.submitted[field] !== refund.submitted[field];
  const isErased = payment.erasedAt !== null;
  const differences = {
    paymentId: !isNamedBy(payment, command.submitted.paymentId),
    amountMinor: differs("amountMinor"),
    currency: differs("currency"),
    reason: differs("reason"),
    note: !isErased && differs("note"),
    reference: !isErased && command.reference !== refund.reference,
  };
  const fields = Object.entries(differences).flatMap(([field, isDifferent]) => (isDifferent ? field : []));
  if (fields.length === 0) return unchanged(context);
  return refuse(
    "request_key_conflict",
    `This requestKey belongs to refund ${refund.id}, which has a different ${fields.join(" and ")}. Nothing new was ` +
      "requested. Check that refund first, and use a new key only if the user wants a second, separate refund.",
    { field: fields[0], refundId: refund.id },
  );
}

export function newRequest(context: DecisionContext, command: RequestCommand, now: number): Decision {
  if (command.madeBy) return openRequest(context, command, now, command.madeBy);
  const { agent } = context.policy;
  if (!agent || agent.disabled) return refuse("unauthorized", "This agent is disabled. Ask an administrator.");
  if (!agent.connectionIds.includes(context.payment.connectionId))
    return { kind: "refused", refusal: PAYMENT_NOT_FOUND };
  return openRequest(context, command, now, null);
}

/** No rule approves what a `person` asks for, and the bounds on a looping agent are not theirs. */
export function openRequest(
  context: DecisionContext,
  command: RequestCommand,
  now: number,
  person: string | null,
): Decision {
  const { payment, siblings, policy } = context;
  const { workspace, connection } = policy;
  const amountMinor = command.submitted.amountMinor ?? Math.max(0, balanceOf(payment, siblings, now).remainingMinor);
  const refusal =
    refuseTerms(context, command.submitted) ??
    refuseRace(context, amountMinor, now) ??
    refuseCrowding(context, now) ??
    (person ? null : refuseLoop(context));
  if (refusal) return refusal;

  const { balance, blocker, ...judged } = judge(context, { amountMinor, submitted: command.submitted }, now);
  if (blocker) {
    const refusalOf = person ? refusalForStaff : refusalOfRequest;
    return { kind: "refused", refusal: refusalOf(context, judged.ruling, blocker, now) };
  }
  const ruling: Ruling = person && judged.ruling.tier === "by_rule" ? { tier: "one_approver" } : judged.ruling;
  const byRule = ruling.tier === "by_rule";
  if (!byRule && !person && policy.openRequests >= workspace.maxOpenRequests) {
    return refuse(
      "too_many_open_requests",
      `This agent already has ${workspace.maxOpenRequests} requests awaiting approval. Wait for some to be decided.`,
    );
  }
  if (!byRule && (policy.customerRequests?.awaitingApproval ?? 0) >= MAX_OPEN_REQUESTS_PER_CUSTOMER) {
    return refuse(
      "too_many_open_requests",
      `This customer already has ${MAX_OPEN_REQUESTS_PER_CUSTOMER} requests awaiting approval.`,
    );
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
    submitted: command.submitted,
    amountMinor,
    currency: payment.currency,
    transferTerms: transferTermsFor(context),
    createdAt: timeInLine(context, now),
    status: byRule ? "approved" : "awaiting_approval",
    statusSince: now,
    expiresAt: now + workspace.reviewHours * HOUR_MS,
    review: { rule: ruling, votes: [], votedOn: null, approval, returnedBecause: null },
  };
  const requested = step(
    context,
    refund,
    { type: "requested", actor: person ?? command.agentId, facts: { ruling } },
    now,
  );
  if (person) return requested;
  const guards: Guard[] = [byRule ? "limits_have_room" : "inbox_has_room"];
  // A customer's requests on their other payments are among the relatives, so racing ones are counted in turn.
  if (byRule || policy.customerRequests) guards.push("related_unchanged");
  return { ...requested, guards };
}

/** After every request that this one was judged against, though the clocks of their objects may differ. */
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
} satisfies Partial<Refund>;

function transferTermsFor({ payment, policy }: DecisionContext): Refund["transferTerms"] {
  const chosen = policy.connection.transferTerms;
  if (!payment.isDestinationCharge || chosen === null) return null;
  return { ...chosen, refundApplicationFee: chosen.refundApplicationFee && payment.hasApplicationFee };
}

function refuseTerms({ payment, policy }: DecisionContext, submitted: Submitted): Decision | null {
  const code = payment.currency.toUpperCase();
  if (policy.connection.archivedAt !== null) return refuse("payment_not_refundable", ARCHIVED_WORDS);
  if (submitted.currency !== null && submitted.currency !== payment.currency) {
    return refuse(
      "currency_mismatch",
      `The payment is in ${code}, so currency must be "${payment.currency}". Confirm the amount with the user; do not convert it.`,
      { field: "currency" },
    );
  }
  if (!policy.connection.currencies.includes(payment.currency)) {
    return refuse("currency_not_allowed", `Refunds in ${code} are not allowed on this connection. Ask its owner.`);
  }
  const stepMinor = smallestStepMinor(payment.currency);
  if (submitted.amountMinor !== null && submitted.amountMinor % stepMinor !== 0) {
    return refuse(
      "invalid_request",
      `amountMinor must be a multiple of ${stepMinor} in ${code}. Ask the user for such an amount; do not round.`,
      { field: "amountMinor" },
    );
  }
  if (submitted.amountMinor === null && payment.releaseUnclear) {
    return refuse(
      "invalid_request",
      "full cannot be used: the provider's records do not show how much of this payment is left. Ask the user for the " +
        "amount and give amountMinor. A person will decide.",
      { field: "full" },
    );
  }
  if (payment.isDestinationCharge && policy.connection.transferTerms === null) {
    return refuse(
      "transfer_choice_missing",
      "This is a destination charge, and the owner has not chosen whether refunds reverse its transfer and fee. " +
        "Ask them to choose on the connection's page.",
    );
  }
  return null;
}

/** A new key is no way round a request that is already under way. */
function refuseRace({ siblings }: DecisionContext, amountMinor: number, now: number): Decision | null {
  const unknown = siblings.find((sibling) => sibling.status === "outcome_unknown");
  if (unknown) {
    return refuse(
      "outcome_unknown_on_payment",
      `Refund ${unknown.id} of this payment may already have been paid. Request nothing more until it is settled.`,
      { refundId: unknown.id },
    );
  }
  const nothingIsLeftForFull = amountMinor === 0;
  const repeated = siblings.find((sibling) => {
    const status = statusAt(sibling, now);
    const isUnderWay = isUnsent(status) || status === "submitting";
    return isUnderWay && (sibling.amountMinor === amountMinor || nothingIsLeftForFull);
  });
  if (repeated) {
    return refuse(
      "duplicate_in_flight",
      `Refund ${repeated.id} already asks for this amount of this payment. Check its status instead of asking again.`,
      { refundId: repeated.id },
    );
  }
  return null;
}

const TOO_MANY_ON_PAYMENT = "This payment has had too many requests. The merchant must handle it.";

function refuseCrowding({ siblings }: DecisionContext, now: number): Decision | null {
  const kept = siblings.filter((sibling) => !["canceled", "expired"].includes(statusAt(sibling, now)));
  return kept.length >= MAX_REQUESTS_PER_PAYMENT ? refuse("too_many_requests_on_payment", TOO_MANY_ON_PAYMENT) : null;
}

function refuseLoop({ siblings, policy }: DecisionContext): Decision | null {
  const own = siblings.filter(({ agentId }) => agentId === policy.agent?.id);
  if (own.length >= MAX_REQUESTS_PER_AGENT_AND_PAYMENT)
    return refuse("too_many_requests_on_payment", TOO_MANY_ON_PAYMENT);
  if ((policy.customerRequests?.inLast24Hours ?? 0) >= MAX_REQUESTS_PER_CUSTOMER_AND_DAY) {
    return refuse(
      "too_many_requests_today",
      `This customer has made ${MAX_REQUESTS_PER_CUSTOMER_AND_DAY} requests in 24 hours.`,
    );
  }
  if (policy.requestsToday >= MAX_REQUESTS_PER_AGENT_AND_DAY) {
    return refuse(
      "too_many_requests_today",
      `This agent has made ${MAX_REQUESTS_PER_AGENT_AND_DAY} requests today, and can make no more until tomorrow.`,
    );
  }
  return null;
}
