/**
 * Waiting for a refund to change. The Worker polls the ledger itself, since a Durable Object is billed for time spent
 * waiting.
 */

import { isFollowUpUnderWay } from "../../core/refund/follow-ups.ts";
import { isSettled, type Refund, statusAt } from "../../core/refund/refund.ts";
import type { Ledger } from "../../platform/database/ledger.ts";
import type { Services } from "../../platform/services.ts";
import { readVersion } from "./queries/search.ts";

/** A send usually ends within a second, so its first polls come sooner. */
const FIRST_PAUSE_IN_SEND_MS = 250;
const PAUSE_MS = 1500;
/** A slow poll means that D1 is busy, so waiting callers poll less often. */
const PAUSE_PER_LOOK_MS = 5;
/** An invocation may make 1,000 queries, and an MCP batch can hold 100 waits. More than this many slow down together. */
const WAITS_AT_FULL_PACE = 25;

type WaitServices = Pick<Services, "ledger" | "now" | "sleep">;

/** Each invocation has a ledger of its own. */
const waitsUnderWay = new WeakMap<Ledger, Set<symbol>>();

export function isAwaited(refund: Refund, now: number): boolean {
  return !isSettled(statusAt(refund, now)) || isFollowUpUnderWay(refund);
}

function isBeingSent({ status, waitingOn }: Refund): boolean {
  return status === "submitting" || (status === "approved" && waitingOn === null);
}

/** Returns once the refund is past the version given, has expired or is gone, or when the time is up. */
export async function waitForChange(services: WaitServices, refund: Refund, timeoutMs: number): Promise<void> {
  const waits = waitsUnderWay.get(services.ledger) ?? new Set();
  const wait = Symbol();
  waitsUnderWay.set(services.ledger, waits.add(wait));
  await keepLooking(services, refund, timeoutMs, waits).finally(() => waits.delete(wait));
}

async function keepLooking(
  { ledger, now, sleep }: WaitServices,
  refund: Refund,
  timeoutMs: number,
  waits: ReadonlySet<symbol>,
): Promise<void> {
  let leftMs = timeoutMs;
  let paceMs = isBeingSent(refund) ? FIRST_PAUSE_IN_SEND_MS : PAUSE_MS;
  let lookMs = 0;
  while (leftMs > 0) {
    const pauseMs = Math.max(paceMs * Math.ceil(waits.size / WAITS_AT_FULL_PACE), PAUSE_PER_LOOK_MS * lookMs);
    if (pauseMs >= leftMs) return sleep(leftMs);
    await sleep(pauseMs);

    const lookedAt = now();
    if (!isAwaited(refund, lookedAt)) return;
    // A poll that fails, as during a deploy, counts as no change.
    const version = await ledger.run(readVersion(refund.id)).catch(() => refund.version);
    if (version === null || version > refund.version) return;
    lookMs = now() - lookedAt;
    leftMs -= pauseMs + lookMs;
    paceMs = Math.min(2 * paceMs, PAUSE_MS);
  }
}
