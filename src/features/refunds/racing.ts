/**
 * Turns away an agent's surplus requests on one payment before each costs a Durable Object. The count is this
 * isolate's alone and only sheds load: the ledger's commit is what keeps the money right.
 */

import type { RequestCommand } from "../../core/refund/machine/types.ts";
import { Refused } from "../../core/refusal.ts";
import { SECOND_MS } from "../../core/time/calendar.ts";

const MAX_RACING_KEYS = 25;
/** A call whose client hung up may be stopped without running its `finally`. */
const PLACE_LIFETIME_MS = 10 * SECOND_MS;

interface Place {
  race: string;
  refundId: string;
  until: number;
}

const places = new Set<Place>();

export async function unlessCrowded<Result>(
  { agentId, submitted, refundId }: Pick<RequestCommand, "agentId" | "submitted" | "refundId">,
  now: number,
  work: () => Promise<Result>,
): Promise<Result> {
  const place = { race: `${agentId} ${submitted.paymentId}`, refundId, until: now + PLACE_LIFETIME_MS };
  const racing = new Set<string>();
  for (const other of places) {
    if (other.until <= now) places.delete(other);
    else if (other.race === place.race) racing.add(other.refundId);
  }
  if (racing.size >= MAX_RACING_KEYS && !racing.has(refundId)) {
    throw Refused.from({ reason: "payment_contended" });
  }
  places.add(place);
  try {
    return await work();
  } finally {
    places.delete(place);
  }
}
