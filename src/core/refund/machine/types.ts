import type { ReviewTopic } from "../../alerts.ts";
import type { ConnectionProblem } from "../../connection-problem.ts";
import type { NewNotification } from "../../notifications.ts";
import type { PaymentSnapshot, PaymentState, ProviderRefund } from "../../payment/payment.ts";
import type { UsageChange } from "../../policy/limits.ts";
import type { Connection, Policy } from "../../policy/policy.ts";
import type { RefusalReason } from "../../refusals/reasons.ts";
import type { MessageType } from "../discussion.ts";
import type { CancelTime, FollowUp, FollowUpReason, FollowUpType } from "../follow-ups.ts";
import type { Case } from "../judgement.ts";
import type { ProviderAnswer, Refund, RefundEvent, Submitted } from "../refund.ts";

/** All that a decision may depend on. */
export interface DecisionContext extends Case {
  policy: Policy;
}

export type Existing = DecisionContext & { refund: Refund };

/** What one send proves, about that attempt alone. */
export type SendResult =
  | { outcome: "created"; refund: ProviderRefund; answer: ProviderAnswer }
  /**
   * `replayed`: the provider marked this as the saved result of the key's only execution.
   * `needsLookup`: it is no refusal that we know, so it stands only once a lookup has found no refund.
   */
  | { outcome: "refused"; replayed: boolean; needsLookup?: boolean; answer: ProviderAnswer }
  | { outcome: "notRun" | "deferred" | "unknown"; answer: ProviderAnswer };

export type Observation =
  /** `relatedIds` are the provider's ids of the related payments that were read and stored just before. */
  | { kind: "payment"; snapshot: PaymentSnapshot; relatedIds?: string[] }
  /** Null if the provider does not show the refund, which proves nothing. */
  | { kind: "refund"; refund: ProviderRefund | null }
  | { kind: "problem"; problem: ConnectionProblem };

export interface RequestCommand {
  type: "request";
  refundId: string;
  requestKey: string;
  reference: string | null;
  submitted: Submitted;
  agentId: string;
  /** The member who asks, if no agent does. */
  madeBy?: string;
  /** The keys of the one customer that the call is made for, whose own a subscription must be. */
  customerKeys?: string[] | null;
}

export interface ApproveCommand {
  type: "approve";
  email: string;
  digest: string;
  /** The bulk approval that it is part of. Nobody has read this one's page, so it must have no concern. */
  bulkId?: string;
}

export interface ReplaceCommand extends Omit<RejectCommand, "type"> {
  type: "replace";
  digest: string;
  amountMinor: number;
  /** If absent, the smaller refund cancels as the larger one would have. */
  cancelSubscription?: CancelTime | "no";
}

export interface RejectCommand {
  type: "reject";
  email: string;
  /** For the customer. */
  note: string | null;
  staffNote?: string;
  /** The bulk rejection that it is part of. */
  bulkId?: string;
  /** Of the page or bulk draft. A rejection is stale only if a message has come since. */
  digest?: string;
}

export interface ResolveCommand {
  type: "resolve";
  email: string;
  refunded: boolean;
  note: string;
  /** A refund at the provider that the person identified as this one. */
  providerRefundId: string | null;
}

export interface MessageCommand {
  type: "add_message";
  messageType: MessageType;
  /** A member's e-mail address or an agent's id. */
  author: string;
  text: string;
}

export interface WakeCommand {
  type: "wake";
  /** Someone has reason to think that the provider has news, so read even if nothing is due. */
  mayHaveNews: boolean;
  /** The reader cannot send. */
  onlyLooks?: boolean;
}

export interface ObserveCommand extends Pick<WakeCommand, "onlyLooks"> {
  type: "observe";
  /** The refund's version, and the time, when the read began. */
  version: number;
  readAt: number;
  observation: Observation;
}

/** What a try of a follow-up proved. */
export type FollowUpResult =
  | { outcome: "done"; creditNote?: FollowUp["creditNote"] }
  | { outcome: "not_done"; reason: FollowUpReason }
  | { outcome: "no_invoice" };

export interface FollowUpReport {
  type: "report_follow_up";
  followUpType: FollowUpType;
  /** Numbers the try. */
  tries: number;
  result: FollowUpResult;
  invoiceId?: string;
}

/** A try that the consumer has claimed. */
export interface FollowUpTry {
  followUp: FollowUp;
  connection: Connection;
  leaseUntil: number;
  /** If set, the provider may only be read, and this is why the follow-up ends if it is found undone. */
  whyNotWrite: FollowUpReason | null;
}

export type Command =
  | RequestCommand
  | ApproveCommand
  | ReplaceCommand
  | RejectCommand
  | { type: "cancel"; actor: string }
  | ResolveCommand
  | MessageCommand
  | { type: "acknowledge"; email: string }
  /** The provider lists another refund under this one's id. */
  | { type: "second_refund"; providerRefundId: string }
  | WakeCommand
  | ObserveCommand
  | { type: "claim_follow_up" }
  | FollowUpReport
  | { type: "report"; attempt: number; result: SendResult };

/** A read of the provider that a refund needs. It rides the queue, so it holds nothing about the customer. */
export type ProviderRead = { version: number; connection: Connection } & (
  | {
      kind: "read_payment";
      providerPaymentId: string;
      chargeId: string;
      currency: string;
      /** The provider's ids of other payments to read first. */
      relatedPayments: string[];
      /** Signals bear only on a refund that is still to be sent. */
      skipsSignals?: boolean;
    }
  | {
      kind: "look_up";
      amountMinor: number;
      providerRefundId: string;
      /** If the provider still says this, only the time of the next watch changes. */
      watch?: { fingerprint: string; nextDueAt: number | null };
    }
);

/** What a decision may bring besides its refund. */
interface Effects {
  /** What the consumer should do next. */
  task?: "send" | "wake_again";
  providerRead?: ProviderRead;
  followUpTry?: FollowUpTry;
  paymentState?: PaymentState;
}

/** What must still be true at the commit, besides the payment's history and the policy. */
export type Guard = "limits_have_room" | "inbox_has_room" | "related_unchanged";

/** A change with its event and effects, to be committed as one, under the policy version that it was decided on. */
export interface Step extends Effects {
  kind: "step";
  refund: Refund;
  event: RefundEvent;
  usage: UsageChange;
  /** Another refund of the payment that was waiting for this one. */
  unblocks: string | null;
  notifications: NewNotification[];
  /** What reviewers are to be told. Null too if nobody would hear. */
  forReviewers: ReviewTopic | null;
  guards: Guard[];
  /** Steps of another refund of the payment, to be committed with this one. */
  followedBy?: Step[];
}

/** "rescheduled": only `dueAt` and `waitingOn` moved, which is no event. */
export type Accepted = Step | ({ kind: "unchanged" | "rescheduled"; refund: Refund } & Effects);

export type Decision = Accepted | { kind: "refused"; refusal: RefusalReason };
