import type { Case } from "../judgement.ts";
import type { UsageChange } from "../limits.ts";
import type { NewNotice } from "../notices.ts";
import type { PaymentReading, PaymentState, ProviderRefund } from "../payment.ts";
import type { Policy } from "../policy.ts";
import type { ProviderAnswer, Refund, RefundEvent, SendNote, Submitted } from "../refund.ts";
import type { Refusal } from "../refusal.ts";

/** All that a decision may depend on. */
export interface Situation extends Case {
  policy: Policy;
  note: SendNote | null;
}

export type Existing = Situation & { refund: Refund };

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
  | { kind: "payment"; reading: PaymentReading }
  /** Null if the provider does not show the refund, which proves nothing. */
  | { kind: "refund"; refund: ProviderRefund | null }
  | { kind: "problem"; cause: string };

export interface RequestCommand {
  type: "request";
  refundId: string;
  requestKey: string;
  submitted: Submitted;
  agentId: string;
  connectionIds: string[];
}

export interface RejectCommand {
  type: "reject";
  email: string;
  /** For the customer. */
  note: string | null;
  staffNote?: string;
}

export interface ResolveCommand {
  type: "resolve";
  email: string;
  refunded: boolean;
  note: string;
  /** A refund at the provider that the person identified as this one. */
  providerRefundId: string | null;
}

export interface ObserveCommand {
  type: "observe";
  /** The refund's version, and the time, when the read began. */
  version: number;
  readAt: number;
  observation: Observation;
}

export type Command =
  | RequestCommand
  | { type: "approve"; email: string; digest: string }
  | RejectCommand
  | { type: "cancel"; actor: string }
  | ResolveCommand
  | { type: "acknowledge"; email: string }
  | { type: "reconcile" }
  /** The provider lists another refund under this one's id. */
  | { type: "second_refund"; providerRefundId: string }
  /** `cued`: someone has reason to think that the provider has news, so read even if nothing is due. */
  | { type: "wake"; cued: boolean }
  | ObserveCommand
  | { type: "report"; attempt: number; result: SendResult };

/** What the consumer should do next. */
export type Task = "read_payment" | "look_up" | "send" | "wake_again";

/** What must still be true at the commit, besides the payment's history and the policy. */
export type Guard = "limits_have_room" | "inbox_has_room" | "twins_unchanged";

/** A change with its event and effects, to be committed as one, under the policy version that it was decided on. */
export interface Step {
  kind: "step";
  refund: Refund;
  event: RefundEvent;
  usage: UsageChange;
  /** Another refund of the payment that was waiting for this one. */
  unblocks: string | null;
  notices: NewNotice[];
  guards: Guard[];
  /** This was overdue work. The command itself is still to be decided. */
  precedesCommand?: boolean;
}

export type Decision =
  | { kind: "refused"; refusal: Refusal }
  | ((
      | Step
      | { kind: "unchanged"; refund: Refund }
      /** Only `dueAt` and `waitingOn` moved, which is no event. */
      | { kind: "rescheduled"; refund: Refund }
    ) & {
      task?: Task;
      paymentState?: PaymentState /** Their provider's ids, to be read along with the payment. */;
      twinsToRead?: string[];
    });

export type Accepted = Exclude<Decision, { kind: "refused" }>;
