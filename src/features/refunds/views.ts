/** Stored refunds as callers see them. */

import { isPerson } from "../../core/actors.ts";
import { personIdFor } from "../../core/ids.ts";
import { formatMoney } from "../../core/money/money.ts";
import { refundPath } from "../../core/paths.ts";
import { refundWarningOf } from "../../core/payment/method-terms.ts";
import { openQuestion } from "../../core/refund/discussion.ts";
import { cancellationForAgent } from "../../core/refund/follow-up-words.ts";
import { type FollowUp, followUpsShownTo } from "../../core/refund/follow-ups.ts";
import { nextStep, refundedDirectly } from "../../core/refund/next-step.ts";
import {
  isUnsent,
  type ProviderAnswer,
  type Refund,
  type RefundEvent,
  type Status,
  statusAt,
} from "../../core/refund/refund.ts";
import { subscriptionAfter } from "../../core/refund/subscription-words.ts";
import { type Audience, endingWords, eventWords, isAboutTheCard, rulingWords } from "../../core/refund/words.ts";
import { isoTime } from "../../core/time/calendar.ts";
import { type Actor, isForCustomer, scopeOf } from "../../platform/operations/operation.ts";
import type * as Wire from "../../platform/operations/wire.ts";
import type { Services } from "../../platform/services.ts";
import { customerOf } from "../payments/views.ts";
import type { RefundRecord } from "./queries/search.ts";

export function audienceOf(actor: Actor): Audience {
  if (actor.kind === "member") return "staff";
  return isForCustomer(actor) ? "customer" : "agent";
}

/** An event's actor or a voter: an agent's id, or a member's e-mail address. */
export function nameFor(actor: Actor, who: string): string {
  return audienceOf(actor) !== "staff" && isPerson(who) ? personIdFor(actor.workspace.salt, who) : who;
}

/** An expiry shows before any step has recorded it. */
function followUpView({ type, status }: FollowUp, refundStatus: Status): Pick<FollowUp, "type" | "status"> {
  return { type, status: refundStatus === "expired" ? "skipped" : status };
}

export function refundView(services: Services, actor: Actor, { refund, payment }: RefundRecord): Wire.Refund {
  const audience = audienceOf(actor);
  const status = statusAt(refund, services.now());
  const question = openQuestion(refund, status);
  const refundWarning = isUnsent(status) ? refundWarningOf(payment, refund.amountMinor, services.now()) : undefined;
  const followUps = followUpsShownTo(scopeOf(actor).customer, refund, payment);
  const aboutSubscription =
    cancellationForAgent({ ...refund, status, followUps }) ??
    subscriptionAfter(refund, payment, scopeOf(actor).customer, actor.workspace.timeZone);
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
    question,
    settledAt: status === "succeeded" ? isoTime(refund.statusSince) : undefined,
    bankReference: refund.atBank?.reference,
    reversal: refund.atBank?.isReversal || undefined,
    refundWarning,
    followUps: followUps.length > 0 ? followUps.map((followUp) => followUpView(followUp, status)) : undefined,
    nextStep:
      nextStep({ ...refund, status, question, refundedDirectly: refundedDirectly(refund, payment) }, audience) +
      (refundWarning ? " Tell the user the refundWarning." : "") +
      (aboutSubscription ? ` ${aboutSubscription}` : ""),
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
