/** One request and its whole life. */

import { isPerson } from "../actors.ts";
import type { AtBank } from "../payment/payment.ts";
import type { TransferTerms } from "../policy/policy.ts";
import type { Cause, Ruling, Sentence } from "./causes.ts";
import type { Discussion } from "./discussion.ts";
import type { CancelTime, FollowUp, FollowUpType } from "./follow-ups.ts";

export const STATUSES = [
  "awaiting_approval",
  "approved",
  "submitting",
  "pending",
  "outcome_unknown",
  "succeeded",
  "failed",
  "rejected",
  "expired",
  "canceled",
] as const;
export type Status = (typeof STATUSES)[number];

/** Stands for the agent of a refund that a member asked for. */
export const STAFF = "staff";

export const REASONS = [
  "requested_by_customer",
  "duplicate",
  "damaged",
  "wrong_item",
  "not_received",
  "order_canceled",
  "returned",
] as const;

/** The parameters exactly as the agent gave them, to compare a repeat with. A null amount means `full`. */
export interface Submitted {
  paymentId: string;
  amountMinor: number | null;
  currency: string | null;
  reason: (typeof REASONS)[number] | null;
  note: string | null;
  /** The merchant's code named the customer. A repeat is not compared in this. */
  isVouchedFor?: boolean;
  cancelSubscription?: CancelTime;
  /** The one to cancel. Refundgate fixes it at the request, so a repeat is not compared in this either. */
  subscriptionId?: string;
}

/** What a rule needs to know about a request's payment and customer. None of it says who the customer is. */
export interface RuleInputs {
  /** What will have been refunded in all, if this refund and the other open ones are paid. */
  paymentMinor: number;
  orderMinor: number;
  hasConcern: boolean;
  /** The payment's age, rounded up. */
  ageDays: number;
  earlierRefunds: number;
  isHistoryWhole: boolean;
}

export interface Review {
  /** As they stood when an agent made the request, for previewing rules. Earlier releases stored none. */
  inputs?: RuleInputs;
  /** What applied when the request was last judged. */
  rule: Ruling | Sentence;
  /** Members who approved. Empty when a rule did. */
  votes: string[];
  /** The digest of the facts that they saw. */
  votedOn: string | null;
  /** The approval, with the outside refunds and the signals that were known when it was given. */
  approval: { at: number; outsideKeys: string[]; signalKeys?: string[] } | null;
  /** Why an earlier approval went stale. */
  returnedBecause: Cause | null;
  /** Absent until someone asks, adds a note or comments. */
  discussion?: Discussion;
}

/** A payment can still be refunded during an inquiry. A chargeback takes the money. */
export type DisputeStage = "inquiry" | "chargeback";

export interface Sending {
  /** Numbers every claim, replays too. Zero means never claimed. */
  attempt: number;
  /** The first send that may have run. The provider's memory of the key is counted from here. */
  firstSentAt: number | null;
  claimedAt: number | null;
  leaseUntil: number | null;
  /** Sends made while an earlier one was in doubt. */
  replays: number;
  /** Set when the refund must not be sent again, whatever its key's lifetime. */
  replayBarred: boolean;
  /** The provider may still run the refund by itself until then. */
  deferredUntil: number | null;
  /** Fixed before the first send, so that a replay has the same parameters. */
  instructionsEmail?: string;
  /** An answer that ends the refund only once a lookup has found nothing. */
  doubtfulRefusal?: ProviderAnswer;
  /** The provider's total has overturned a person's finding. Their next one stands. */
  wasReopened?: boolean;
  /** The provider's ids of further refunds under this request, each of which has raised its warning. */
  secondRefundIds?: string[];
  /** How far the payment's dispute had gone at the first send, or when it was last flagged. */
  knownDispute?: DisputeStage;
  /** Left by a replay, until the refund's next step. */
  setAside?: SetAsideSteps;
}

/** Where a refund stood after steps that could not be written back into a restored database. */
export interface SetAsideSteps extends Pick<Refund, "paymentId" | "status" | "version" | "providerRefundId"> {
  attempt: number;
  /** The provider refused the send. */
  wasRefused: boolean;
}

/** Something happened that a person should see. */
export type Attention =
  "failed" | "late_failure" | "contradicted" | "second_refund" | "disputed" | "follow_up_failed" | "credit_note_stands";

export interface Refund {
  id: string;
  workspaceId: string;
  connectionId: string;
  paymentId: string;
  agentId: string;
  agentEpoch: number;
  /** The member who asked for it, if no agent did. */
  madeBy: string | null;
  requestKey: string;
  /** A ticket's id or URL. */
  reference: string | null;
  submitted: Submitted;
  amountMinor: number;
  currency: string;
  transferTerms: TransferTerms | null;
  createdAt: number;

  status: Status;
  statusSince: number;
  /** Counts this refund's events. */
  version: number;
  expiresAt: number;
  /** When to look at it next. Null when no work is left. */
  dueAt: number | null;
  /** What holds it up. */
  waitingOn: Cause | null;
  attention: Attention | null;
  review: Review;
  sending: Sending;
  providerRefundId: string | null;
  providerStatus: string | null;
  atBank: AtBank | null;
  /** The local day whose limits it was credited to, while it stands as succeeded. */
  settledDay: string | null;
  /** The member who settled an unknown outcome by hand. */
  resolvedBy: string | null;
  /** A reviewer's message to the customer. Notes between staff are kept only in the events. */
  decisionNote: string | null;
  /** The smaller refund that a reviewer made in its place. */
  replacedBy: string | null;
  failure: Cause | null;
  /** Null if whoever asked for it canceled it. */
  canceledBecause: Cause | null;
  /** Null if it has none. */
  followUps: FollowUp[] | null;
  /** The earliest `dueAt` among them. */
  followUpDueAt: number | null;
}

/** What a payment's balance needs to know about a refund. */
export type Share = Pick<Refund, "id" | "status" | "amountMinor" | "expiresAt" | "providerRefundId">;

/** What the judgement of one refund needs to know about another. */
export interface Sibling extends Share, Pick<Refund, "agentId" | "createdAt"> {
  isByRule: boolean;
  /** A person rejected, canceled or resolved it. */
  wasTurnedDown: boolean;
}

/** What a provider said, as far as it is kept. */
export interface ProviderAnswer {
  httpStatus?: number;
  code?: string;
  message?: string;
  requestId?: string;
  refundId?: string;
  status?: string;
  balanceTransaction?: string;
}

export const EVENT_TYPES = [
  "requested",
  "voted",
  "approved",
  "rejected",
  "canceled",
  "expired",
  "returned",
  "not_refundable",
  "sent",
  "replayed",
  "not_run",
  "refused",
  "deferred",
  "unanswered",
  "provider_status",
  "second_refund",
  "disputed",
  "resolved",
  "restored",
  "acknowledged",
  "question_asked",
  "note_added",
  "commented",
  "follow_up_tried",
  "follow_up_done",
  "follow_up_failed",
  "follow_up_skipped",
] as const;

export interface EventFacts {
  cause?: Cause;
  ruling?: Ruling;
  attempt?: number;
  followUp?: FollowUpType;
  /** For the customer. */
  message?: string;
  /** The bulk approval or rejection that gave this decision. */
  bulkId?: string;
  /** The person signed it with a passkey. */
  isSigned?: boolean;
}

/** A step that only followed from a signed one carries the mark too, but nobody signed it. */
export function isSignedByPerson({ actor, facts }: Pick<RefundEvent, "actor" | "facts">): boolean {
  return facts?.isSigned === true && actor !== null && isPerson(actor);
}

/** What one step adds to the history. */
export interface Happening {
  type: (typeof EVENT_TYPES)[number];
  /** A member's e-mail address or an agent's id. Absent when Refundgate or the provider acted. */
  actor?: string;
  facts?: EventFacts;
  staffNote?: string;
  answer?: ProviderAnswer;
}

export interface RefundEvent {
  type: Happening["type"];
  refundId: string;
  at: number;
  /** The status after the event. */
  status: Status;
  actor: string | null;
  facts: EventFacts | null;
  staffNote: string | null;
  answer: ProviderAnswer | null;
  /** Money that left (positive) or came back (negative) with this event. */
  movedMinor: number;
}

/** Expiry is right on read, before any step has recorded it. */
export function statusAt(refund: Pick<Refund, "status" | "expiresAt">, now: number): Status {
  return refund.status === "awaiting_approval" && now >= refund.expiresAt ? "expired" : refund.status;
}

export function isByRule({ review }: Pick<Refund, "review">): boolean {
  return review.approval !== null && review.votes.length === 0;
}

export function isUnsent(status: Status): boolean {
  return status === "awaiting_approval" || status === "approved";
}

/** Sent, with no certain answer. Meanwhile no other refund of the payment makes its first send. */
export function isInDoubt(status: Status): boolean {
  return status === "submitting" || status === "outcome_unknown";
}

/** The provider has made this refund, or may have. */
export function mayBePaid(status: Status): boolean {
  return status === "submitting" || status === "pending" || status === "outcome_unknown" || status === "succeeded";
}

/** Counts against its payment, as held or as spent. */
export function takesFromPayment(status: Status): boolean {
  return isUnsent(status) || mayBePaid(status);
}

export function holdsLimits(status: Status): boolean {
  return status === "approved" || (mayBePaid(status) && status !== "succeeded");
}

/** Nobody is waiting for anything, though a bank can still return a succeeded refund. */
export function isSettled(status: Status): boolean {
  return status === "succeeded" || !takesFromPayment(status);
}
