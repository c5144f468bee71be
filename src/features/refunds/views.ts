/** Stored refunds as callers see them. */

import { isPerson } from "../../core/actors.ts";
import { personIdFor } from "../../core/ids.ts";
import { formatMoney } from "../../core/money/money.ts";
import { refundPath } from "../../core/paths.ts";
import { refundWarningOf } from "../../core/payment/method-terms.ts";
import type { AtBank } from "../../core/payment/payment.ts";
import {
  isUnsent,
  type ProviderAnswer,
  type Refund,
  type RefundEvent,
  type Status,
  statusAt,
} from "../../core/refund/refund.ts";
import {
  type Audience,
  causeWords,
  endingWords,
  eventWords,
  isAboutTheCard,
  rulingWords,
} from "../../core/refund/words.ts";
import { isoTime } from "../../core/time/calendar.ts";
import { type Actor, isForCustomer } from "../../platform/operations/operation.ts";
import type * as Wire from "../../platform/operations/wire.ts";
import type { Services } from "../../platform/services.ts";
import { customerOf } from "../payments/views.ts";
import { adviceAfterDirectRefund } from "./direct-refund-advice.ts";
import type { RefundRecord } from "./queries/search.ts";

const NEXT_STEPS: Record<Status, string> = {
  awaiting_approval:
    "No money has moved. A person must approve it: tell the user, and pass approvalUrl to an approver. Do not request it again.",
  approved: "Approved, but not sent yet. Check the status again shortly. Do not request it again.",
  submitting: "Being sent to the provider. Check the status again in a few seconds.",
  pending:
    "The provider has it but has not completed it, which can take days. Tell the user it is pending. Do not request it again.",
  outcome_unknown:
    "The provider's answer was lost, so the money may have moved. Do not request it again, and do not say that it succeeded or failed. Check later.",
  succeeded: "The provider made the refund. Tell the user that it can take 5 to 10 business days to show.",
  failed:
    "The customer was not refunded. Tell the user the failureReason. Ask again, under a new requestKey, only if they want to.",
  rejected:
    "A reviewer rejected it, and no money moved. Tell the user, with any decisionNote. Do not request it again.",
  expired:
    "Nobody approved it in time, and no money moved. Ask the user whether to request it again under a new requestKey.",
  canceled: "It was canceled, and no money moved. If the user still wants it, request it again under a new requestKey.",
};

export function audienceOf(actor: Actor): Audience {
  if (actor.kind === "member") return "staff";
  return isForCustomer(actor) ? "customer" : "agent";
}

/** An event's actor or a voter: an agent's id, or a member's e-mail address. */
export function nameFor(actor: Actor, who: string): string {
  return audienceOf(actor) !== "staff" && isPerson(who) ? personIdFor(actor.workspace.salt, who) : who;
}

function whereTheMoneyIs({ reference, isReversal }: AtBank): string {
  if (isReversal)
    return "The provider reversed the charge. Tell the user that it will drop off their statement, and no credit will appear.";
  return reference ? `${NEXT_STEPS.succeeded} Their bank can trace it by the bankReference.` : NEXT_STEPS.succeeded;
}

function whatTheCustomerMustDo(until: number | undefined): string {
  const deadline = until === undefined ? "soon" : `by ${isoTime(until)}`;
  return `The provider has e-mailed the customer for their bank details. Tell the user to answer that e-mail ${deadline}, or the refund fails. Do not request it again.`;
}

function nextStep(record: RefundRecord, status: Status, audience: Audience): string {
  const { waitingOn, currency, atBank, replacedBy } = record.refund;
  if (replacedBy) {
    return `A reviewer made a smaller refund in its place, ${replacedBy}. Check that one's status and tell the user, with any decisionNote. Do not request it again.`;
  }
  if (status === "pending" && atBank?.awaitsCustomer) return whatTheCustomerMustDo(atBank.awaitsCustomer.until);
  if (status === "failed") return adviceAfterDirectRefund(record) ?? NEXT_STEPS.failed;
  if (status === "succeeded") return whereTheMoneyIs(atBank ?? {});
  if (status === "awaiting_approval" && audience === "customer") {
    return "No money has moved. Tell the customer that the merchant's staff will review it. Do not request it again.";
  }
  const isHeldUp = waitingOn !== null && (status === "approved" || status === "outcome_unknown");
  return isHeldUp ? `${NEXT_STEPS[status]} Held up: ${causeWords(waitingOn, currency, audience)}` : NEXT_STEPS[status];
}

export function refundView(services: Services, actor: Actor, { refund, payment }: RefundRecord): Wire.Refund {
  const audience = audienceOf(actor);
  const status = statusAt(refund, services.now());
  const refundWarning = isUnsent(status) ? refundWarningOf(payment, refund.amountMinor, services.now()) : undefined;
  return {
    id: refund.id,
    requestKey: refund.requestKey,
    reference: refund.reference ?? undefined,
    byStaff: refund.madeBy === null ? undefined : true,
    paymentId: payment.id,
    orderId: payment.orderId ?? undefined,
    customer: customerOf(payment),
    status,
    amountMinor: refund.amountMinor,
    amountDisplay: formatMoney(refund.amountMinor, refund.currency),
    currency: refund.currency,
    mode: actor.workspace.mode,
    rule: rulingWords(refund.review.rule, refund.currency, audience),
    createdAt: isoTime(refund.createdAt),
    expiresAt: isoTime(refund.expiresAt),
    approvalUrl: audience === "customer" ? undefined : services.settings.publicUrl + refundPath(refund.id),
    ...endingWords(refund, audience),
    providerRefundId: refund.providerRefundId ?? undefined,
    replacedBy: refund.replacedBy ?? undefined,
    settledAt: status === "succeeded" ? isoTime(refund.statusSince) : undefined,
    bankReference: refund.atBank?.reference,
    reversal: refund.atBank?.isReversal || undefined,
    refundWarning,
    nextStep:
      nextStep({ refund, payment }, status, audience) + (refundWarning ? " Tell the user the refundWarning." : ""),
  };
}

/** A provider's own words, and most of its codes, can name the merchant's account or balance. */
function answerForAgent({ code, message: _message, ...rest }: ProviderAnswer): ProviderAnswer {
  return code && isAboutTheCard(code) ? { ...rest, code } : rest;
}

export function eventView(actor: Actor, { currency }: Refund, event: RefundEvent): Wire.RefundEvent {
  const audience = audienceOf(actor);
  const { answer, staffNote } = event;
  const detail = [eventWords(event, currency, audience), audience === "staff" && staffNote].filter(Boolean).join(" ");
  return {
    type: event.type,
    at: isoTime(event.at),
    status: event.status,
    actor: event.actor === null ? undefined : nameFor(actor, event.actor),
    detail: detail || undefined,
    providerAnswer: answer && audience !== "staff" ? answerForAgent(answer) : (answer ?? undefined),
  };
}
