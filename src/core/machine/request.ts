/** An agent's request: a repeat, a refusal, or a new refund. */

import { type Balance, balanceOf } from "../balance.ts";
import { HOUR_MS } from "../calendar.ts";
import { roomRefusal } from "../limits.ts";
import { formatMoney, smallestStepMinor } from "../money.ts";
import { OBSTACLE_WORDS } from "../obstacles.ts";
import { isNamedBy } from "../payment.ts";
import { isUnsent, type Refund, type Review, type Submitted, statusAt } from "../refund.ts";
import { PAYMENT_NOT_FOUND } from "../refusal.ts";
import { flagsFor, judge } from "../rules.ts";
import { refuse, step, unchanged } from "./step.ts";
import type { Decision, Existing, RequestCommand, Situation } from "./types.ts";

/** Every decision reads all of a payment's requests, so their number is bounded. */
export const MAX_REQUESTS_PER_PAYMENT = 500;

export function repeatRequest(situation: Existing, command: RequestCommand): Decision {
  const { refund, payment } = situation;
  if (!command.connectionIds.includes(refund.connectionId)) {
    return refuse("request_key_conflict", "This requestKey is already in use in the workspace. Choose another.", {
      field: "requestKey",
    });
  }
  const changed = (["amountMinor", "currency", "reason", "note"] as const).filter(
    (field) => command.submitted[field] !== refund.submitted[field],
  );
  const fields = isNamedBy(payment, command.submitted.paymentId) ? changed : ["paymentId", ...changed];
  if (fields.length === 0) return unchanged(situation);
  return refuse(
    "request_key_conflict",
    `This requestKey belongs to refund ${refund.id}, which has a different ${fields.join(" and ")}. Nothing new was ` +
      "requested. Check that refund first, and use a new key only if the user wants a second, separate refund.",
    { field: fields[0], refundId: refund.id },
  );
}

export function newRequest(situation: Situation, command: RequestCommand, now: number): Decision {
  const { payment, siblings, policy } = situation;
  const { agent, workspace, connection } = policy;
  if (!agent || agent.disabled) return refuse("unauthorized", "This agent is disabled. Ask an administrator.");
  if (!agent.connectionIds.includes(payment.connectionId)) return { kind: "refused", refusal: PAYMENT_NOT_FOUND };

  const balance = balanceOf(payment, siblings, now);
  const amountMinor = command.submitted.amountMinor ?? Math.max(0, balance.remainingMinor);
  const refusal =
    refuseTerms(situation, command.submitted) ??
    refuseRace(situation, amountMinor, now) ??
    refuseAmount(situation, amountMinor, balance, now);
  if (refusal) return refusal;

  const judgement = judge(workspace, payment.currency, balance.takenMinor + amountMinor);
  if (judgement.tier === "refused") {
    return refuse("refused_by_rule", `${judgement.rule}. Tell the user that the merchant must handle this refund.`);
  }
  const flags = flagsFor(payment, siblings, amountMinor);
  const byRule = judgement.tier === "by_rule" && flags.length === 0 && policy.limits.length > 0;
  if (!byRule && policy.openRequests >= workspace.maxOpenRequests) {
    return refuse(
      "too_many_open_requests",
      `This agent already has ${workspace.maxOpenRequests} requests awaiting approval. Wait for some to be decided.`,
    );
  }

  const ruleNotApplied = flags.length > 0 ? "this request is flagged" : "no limit covers this agent and currency";
  const review: Review = {
    rule: judgement.tier === "by_rule" && !byRule ? `One approver, because ${ruleNotApplied}` : judgement.rule,
    flags,
    votes: [],
    votedOn: null,
    approval: byRule ? { at: now, outsideKeys: balance.outside.map(({ key }) => key) } : null,
    returnedBecause: null,
  };
  const refund: Refund = {
    ...UNTOUCHED,
    id: command.refundId,
    workspaceId: workspace.id,
    connectionId: connection.id,
    paymentId: payment.id,
    agentId: agent.id,
    agentEpoch: agent.epoch,
    requestKey: command.requestKey,
    submitted: command.submitted,
    amountMinor,
    currency: payment.currency,
    transferTerms: transferTermsFor(situation),
    createdAt: now,
    status: byRule ? "approved" : "awaiting_approval",
    statusSince: now,
    expiresAt: now + workspace.reviewHours * HOUR_MS,
    review,
  };
  const happening = { type: "requested", actor: agent.id, detail: review.rule } as const;
  return { ...step(situation, refund, happening, now), needsRoom: byRule };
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
  settledDay: null,
  resolvedBy: null,
  decisionNote: null,
  failureReason: null,
} satisfies Partial<Refund>;

function transferTermsFor({ payment, policy }: Situation): Refund["transferTerms"] {
  const chosen = policy.connection.transferTerms;
  if (!payment.isDestinationCharge || chosen === null) return null;
  return { ...chosen, refundApplicationFee: chosen.refundApplicationFee && payment.hasApplicationFee };
}

function refuseTerms({ payment, policy }: Situation, submitted: Submitted): Decision | null {
  const code = payment.currency.toUpperCase();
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
  if (payment.obstacle !== null)
    return refuse("payment_not_refundable", `${OBSTACLE_WORDS[payment.obstacle]} Tell the user.`);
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
function refuseRace({ siblings }: Situation, amountMinor: number, now: number): Decision | null {
  const unknown = siblings.find((sibling) => sibling.status === "outcome_unknown");
  if (unknown) {
    return refuse(
      "outcome_unknown_on_payment",
      `Refund ${unknown.id} of this payment may already have been paid. Request nothing more until it is settled.`,
      { refundId: unknown.id },
    );
  }
  const nothingIsLeftForFull = amountMinor === 0;
  const twin = siblings.find((sibling) => {
    const status = statusAt(sibling, now);
    const isUnderWay = isUnsent(status) || status === "submitting";
    return isUnderWay && (sibling.amountMinor === amountMinor || nothingIsLeftForFull);
  });
  if (twin) {
    return refuse(
      "duplicate_in_flight",
      `Refund ${twin.id} already asks for this amount of this payment. Check its status instead of asking again.`,
      { refundId: twin.id },
    );
  }
  if (siblings.length >= MAX_REQUESTS_PER_PAYMENT) {
    return refuse(
      "too_many_requests_on_payment",
      `This payment has had ${MAX_REQUESTS_PER_PAYMENT} requests and takes no more. The merchant must handle it.`,
    );
  }
  return null;
}

function refuseAmount(
  { payment, policy }: Situation,
  amountMinor: number,
  balance: Balance,
  now: number,
): Decision | null {
  if (balance.remainingMinor <= 0) {
    return refuse("amount_exceeds_refundable", "Nothing is left to refund on this payment. Tell the user.", {
      field: "amountMinor",
    });
  }
  if (amountMinor > balance.remainingMinor) {
    const remaining = formatMoney(balance.remainingMinor, payment.currency);
    return refuse(
      "amount_exceeds_refundable",
      `Only ${remaining} (amountMinor ${balance.remainingMinor}) is left to refund on this payment. Ask the user how to go on.`,
      { field: "amountMinor" },
    );
  }
  const refusal = roomRefusal(policy, amountMinor, now);
  return refusal && { kind: "refused", refusal };
}
