/** What crosses the boundary of the journal's Durable Object. */

import type { Closure } from "../database/head.ts";
import type { Pace } from "../queue/messages.ts";
import type { Condition, Entry } from "./entry.ts";

/** A numbered attempt to send a refund. */
export interface Claim {
  refundId: string;
  attempt: number;
}

export interface Proposal extends Entry {
  /**
   * Names the state that this was decided on. Of all proposals with the same value, at most one can pass its guards.
   */
  turn?: string;
  /** Refused if the journal knows of this attempt or a later one, whatever the ledger says. */
  claim?: Claim;
  /** A page of payments, which must not crowd out decisions. */
  isBackground?: boolean;
}

export type Verdict =
  | { outcome: "committed" | "lost_race" }
  | { outcome: "already_sent"; attempt: number }
  | { outcome: "closed"; because: Closure };

export type JournalFault = "replay_stalled" | "commits_failing" | "sweep_overdue";

export interface JournalStatus {
  position: number;
  /** A batch is stored that has been neither committed nor ruled out. */
  hasPending: boolean;
  fault: JournalFault | null;
  /** The size of the journal's storage. */
  bytes: number;
}

export interface JournalObject {
  /** If it throws, the proposal may still be committed. */
  commit(proposal: Proposal): Promise<Verdict>;
  /** For an answer of "no change": whether the guards hold on a ledger that lacks nothing. Nothing is stored. */
  verify(guards: Condition[]): Promise<Verdict>;
  /** Compares the ledger with the journal, and begins a replay if it is behind. Null if all is well. */
  check(): Promise<Closure | null>;
  /** A ledger whose head has reached this number holds all that has been acknowledged. */
  position(): Promise<number>;
  /** Reads only the journal's own storage. */
  status(): Promise<JournalStatus>;
  /** The cron's sweep has run to its end. */
  noteSweep(): Promise<void>;
  /** How many milliseconds a consumer must wait to start a refund. It is asked here because all consumers share this object. */
  reserveStart(pace: Pace): Promise<number>;
  rememberClaims(claims: Claim[]): Promise<void>;
  /** Accepts a ledger whose head is unknown as it stands. False if it is in any other state. */
  reconcile(email: string): Promise<boolean>;
}
