/** What crosses the boundary of a refund's Durable Object. */

import type { PasskeyUse } from "../core/passkeys.ts";
import type { Payment } from "../core/payment/payment.ts";
import type { Workspace } from "../core/policy/policy.ts";
import type { Accepted, Command, Step } from "../core/refund/machine/types.ts";
import type { Refund } from "../core/refund/refund.ts";
import type { RefusalReason } from "../core/refusals/reasons.ts";
import type { Scope } from "./database/scope.ts";
import type { CallerCheck } from "./journal/entry.ts";

export interface Call {
  command: Command;
  /** Absent for Refundgate's own work. */
  caller?: Caller;
}

export interface Caller {
  scope: Scope;
  /** As it was when they were let in. */
  workspace: Pick<Workspace, "timeZone" | "policyVersion">;
  /** What must be true for them to be let in again. */
  callerChecks: CallerCheck[];
  /** A passkey signed this command, or the bulk approval that it is part of. */
  isSigned?: boolean;
  /** Spent in the same commit as the step. */
  passkey?: PasskeyUse;
}

export interface Outcome extends Pick<Accepted, "task" | "providerRead" | "followUpTry"> {
  refusal?: undefined;
  refund: Refund;
  payment: Payment;
  /** Whether the command itself changed the refund. */
  changed: boolean;
}

/** Refusals are values, because an exception loses its class on the way. */
export type Reply = Outcome | { refusal: RefusalReason };

/** Refunding less, as the larger request's object decided it. */
export interface Replacement<Basis = unknown> {
  /** Followed by the smaller request and the vote on it. */
  rejection: Step;
  /** The read that it was decided on. Only the objects know its shape. */
  basis: Basis;
  passkey?: PasskeyUse;
}

/** Not committed if the read no longer holds. */
export type ReplacementReply = { refusal?: undefined; isCommitted: boolean } | { refusal: RefusalReason };

export interface RefundObject {
  execute(call: Call): Promise<Reply>;
  /** Called on the smaller request's object, by the larger one's. It calls no other refund's object. */
  commitReplacement(replacement: Replacement): Promise<ReplacementReply>;
  /** Gives the journal what an object of format 1 knew of its sends, and then forgets it. */
  handOver(): Promise<void>;
}
