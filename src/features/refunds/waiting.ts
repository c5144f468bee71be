/**
 * Waiting for a refund to change. The Worker polls the ledger itself, since a Durable Object is billed for time spent
 * waiting.
 */

import { isFollowUpUnderWay } from "../../core/refund/follow-ups.ts";
import { isSettled, type Refund, statusAt } from "../../core/refund/refund.ts";
import type { Ledger } from "../../platform/database/ledger.ts";
import type { Scope } from "../../platform/database/scope.ts";
import type { Services } from "../../platform/services.ts";
import { findRefundWithin, type RefundRecord, readVersion } from "./queries/search.ts";

/** The pause between polls doubles from the first to the longest. */
interface PollIntervals {
  firstMs: number;
  longestMs: number;
}

const FOR_A_PERSON: PollIntervals = { firstMs: 1500, longestMs: 1500 };
/** A send usually ends within two seconds, so its first polls come sooner. */
const FOR_A_SEND: PollIntervals = { firstMs: 250, longestMs: 1500 };
/** With the trips to D1 on either side of it, this pause stays within a quarter of a second. */
const FOR_A_CHAT_TURN: PollIntervals = { firstMs: 175, longestMs: 175 };

/** A slow poll means that D1 is busy, so waiting callers then pause for several times its length. */
const SLOW_POLL_MS = 100;
const PAUSE_PER_SLOW_POLL = 5;
/** An MCP batch can hold 100 waits. More than this many slow down together. */
const WAITS_AT_FULL_PACE = 25;
/** An invocation may make 1,000 queries, and the calls of a batch need the rest. Past this, its waits end early. */
const MAX_POLLS = 550;

type WaitServices = Pick<Services, "ledger" | "now" | "sleep">;

/** Each invocation has a ledger of its own. */
const invocations = new WeakMap<Ledger, { waits: number; polls: number }>();

export function isAwaited(refund: Refund, now: number): boolean {
  return !isSettled(statusAt(refund, now)) || isFollowUpUnderWay(refund);
}

function isBeingSent({ status, waitingOn }: Refund): boolean {
  return (status === "approved" || status === "submitting") && waitingOn === null;
}

/** Returns once the refund is past the version given, has expired or is gone, or when the time is up. */
export async function waitForChange(services: WaitServices, refund: Refund, timeoutMs: number): Promise<void> {
  const leftMs = await poll(services, isBeingSent(refund) ? FOR_A_SEND : FOR_A_PERSON, timeoutMs, async () => {
    if (!isAwaited(refund, services.now())) return true;
    const version = await services.ledger.run(readVersion(refund.id));
    return version === null || version > refund.version;
  });
  if (leftMs > 0) await services.sleep(leftMs);
}

/**
 * Returns once the refund is no longer being sent, or the time is up. Each poll reads the whole record for `onRead`,
 * because being held up changes no version, and so that the answer needs no further trip.
 */
export async function waitForSend(
  services: WaitServices,
  scope: Scope,
  refund: Refund,
  timeoutMs: number,
  onRead: (record: RefundRecord) => void,
): Promise<void> {
  if (!isBeingSent(refund)) return;
  await poll(services, FOR_A_CHAT_TURN, timeoutMs, async () => {
    const found = await services.ledger.run(findRefundWithin(scope, refund.id));
    // A restore can take the ledger back for a moment.
    if (!found || found.refund.version < refund.version) return true;
    onRead(found);
    return !isBeingSent(found.refund);
  });
}

/** Polls until `isOver`. If it is time that runs out, this gives what is left of it, which is less than one pause. */
async function poll(
  { ledger, now, sleep }: WaitServices,
  pace: PollIntervals,
  timeoutMs: number,
  isOver: () => Promise<boolean>,
): Promise<number> {
  const invocation = invocations.get(ledger) ?? { waits: 0, polls: 0 };
  invocations.set(ledger, invocation);
  invocation.waits++;
  try {
    let leftMs = timeoutMs;
    let paceMs = pace.firstMs;
    let pollMs = 0;
    while (true) {
      const backOffMs = pollMs > SLOW_POLL_MS ? PAUSE_PER_SLOW_POLL * pollMs : 0;
      const pauseMs = Math.max(paceMs * Math.ceil(invocation.waits / WAITS_AT_FULL_PACE), backOffMs);
      if (pauseMs >= leftMs) return leftMs;
      if (++invocation.polls > MAX_POLLS) return 0;
      await sleep(pauseMs);

      const polledAt = now();
      // A poll that fails, as during a deploy, counts as no change.
      if (await isOver().catch(() => false)) return 0;
      pollMs = now() - polledAt;
      leftMs -= pauseMs + pollMs;
      paceMs = Math.min(2 * paceMs, pace.longestMs);
    }
  } finally {
    invocation.waits--;
  }
}
