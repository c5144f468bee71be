/** What a provider may be asked to do after a refund: cancel a subscription, or issue a credit note. */

export interface ProviderSubscription {
  id: string;
  /** The provider's id of the customer who is billed. */
  customerId: string;
  status: "incomplete" | "trialing" | "active" | "past_due" | "unpaid" | "paused" | "canceled";
  /** When it next bills. Null if it is paused, has ended, or ends before it would bill again. */
  renewsAt: number | null;
  /** When it ended or is set to end. */
  endsAt: number | null;
  /** A schedule decides its future, so only a person should cancel it. */
  isManagedBySchedule: boolean;
}

export interface CreditNote {
  id: string;
  /** As the customer sees it. */
  number: string;
}

export interface NewCreditNote {
  invoiceId: string;
  providerRefundId: string;
  amountMinor: number;
  /** Our refund's id, from which the idempotency key is made. */
  refundId: string;
  emailsCustomer: boolean;
}

export type WriteRefusal = "not_permitted" | "not_found" | "not_accepted";

/**
 * `notRun` may be tried again. After `unknown`, only a read can tell whether it took effect. `refused` speaks of this
 * attempt alone: an earlier one, or a person, may have done the same thing, which a read shows.
 */
export type WriteResult<Made = unknown> =
  | ({ outcome: "done" } & Made)
  | { outcome: "refused"; code: WriteRefusal }
  | { outcome: "notRun" }
  | { outcome: "unknown" };

/** Reads throw `ProviderProblem`, also for a missing permission. Each write is one HTTP attempt, and never throws. */
export interface FollowUpCalls {
  /** Null if the provider knows no such subscription. */
  readSubscription(id: string): Promise<ProviderSubscription | null>;
  /**
   * Makes no proration and no final invoice. Read first: `at_period_end` would postpone an earlier end, and `now` may
   * end a subscription that a schedule manages.
   */
  cancelSubscription(id: string, when: "now" | "at_period_end", idempotencyKey: string): Promise<WriteResult>;
  /** The credit note, whoever issued it, that is linked to this refund and is not void. */
  findCreditNote(invoiceId: string, providerRefundId: string): Promise<CreditNote | null>;
  /** Links a refund that has succeeded. It makes no new refund and no credit, and cannot be undone. */
  issueCreditNote(note: NewCreditNote): Promise<WriteResult<{ creditNote: CreditNote }>>;
}
