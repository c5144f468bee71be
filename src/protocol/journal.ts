/** What crosses the boundary of the journal's Durable Object. */
import type { Entry } from "../ledger/entries.ts";
import type { Closure } from "../ledger/head.ts";

/** A numbered attempt to send a refund. */
export interface Claim {
  refundId: string;
  attempt: number;
}

export interface Proposal extends Entry {
  /** Of all proposals with the same turn, at most one can pass its guards. */
  turn?: string;
  /** Refused if the journal knows of this attempt or a later one, whatever the ledger says. */
  claim?: Claim;
  /** A page of payments, which must not crowd out decisions. */
  isImport?: boolean;
}

export type Verdict =
  | { outcome: "committed" | "lost_race" }
  | { outcome: "already_sent"; attempt: number }
  | { outcome: "closed"; because: Closure };

export interface JournalObject {
  /** If it throws, the proposal may still be committed. */
  commit(proposal: Proposal): Promise<Verdict>;
  /** Compares the ledger with the journal, and begins a replay if it is behind. Null if all is well. */
  check(): Promise<Closure | null>;
  /** A ledger whose head has reached this number holds all that has been acknowledged. */
  position(): Promise<number>;
  rememberClaims(claims: Claim[]): Promise<void>;
  /** Accepts a ledger whose head is unknown as it stands. False if it is in any other state. */
  reconcile(email: string): Promise<boolean>;
}
