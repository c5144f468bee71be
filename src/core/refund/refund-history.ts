/** A customer's earlier refunds, which decide whether one more may be approved automatically. */

import { digestOf } from "../ids.ts";
import { customerKeysOf, type Payer } from "../payment/customers.ts";
import { HISTORY_DAYS } from "../policy/policy.ts";
import { DAY_MS } from "../time/calendar.ts";
import type { Sibling } from "./refund.ts";

/** For one e-mail address, customer id or card. Past it, the history counts as not read in full. */
export const MAX_PAYMENTS_PER_KEY = 1000;
/** The latest of each kind. It is well above the most earlier refunds that a rule can allow. */
export const MAX_REFUNDS_READ = 200;

/** The refunds of the same customer's other payments that are open or paid. */
export interface History {
  ours: Sibling[];
  /** When each refund that was made directly at the provider was made. */
  outsideAt: number[];
  /** The end of the day of each refund whose payment was erased. Null until it is read, which takes a query of its own. */
  erasedAt: number[] | null;
  /** Some of the customer's payments may not have been looked at. */
  lacksPayments: boolean;
}

/** Refunds up to this time no longer count. */
export const historyStart = (now: number): number => now - HISTORY_DAYS * DAY_MS;

export function countEarlierRefunds(history: History, counts: (ours: Sibling) => boolean, now: number): number {
  const ours = history.ours.filter(counts).map(({ createdAt }) => createdAt);
  return [...ours, ...history.outsideAt, ...(history.erasedAt ?? [])].filter((at) => at > historyStart(now)).length;
}

/** False if a refund that counts could be missing from it. */
export function isWhole({ ours, erasedAt, lacksPayments }: History, now: number): boolean {
  const mayHaveMore = ours.length >= MAX_REFUNDS_READ && ours.every(({ createdAt }) => createdAt > historyStart(now));
  return !lacksPayments && !mayHaveMore && erasedAt !== null;
}

/** Without the workspace's salt, a guess at the customer behind one cannot be tested. */
export function historyHashesOf(salt: string, payer: Payer): string[] {
  return customerKeysOf(payer).map((key) => digestOf(salt, "refunded", key));
}

export const endOfUtcDay = (at: number): number => (Math.floor(at / DAY_MS) + 1) * DAY_MS;
