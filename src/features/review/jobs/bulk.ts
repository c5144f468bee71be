/** Carries out a confirmed bulk approval or rejection, a page for each message. Each command is safe to repeat. */

import pMap from "p-map";
import { type BulkOutcome, type Deed, isDeed, type WhyNot } from "../../../core/refund/bulk.ts";
import type { Command } from "../../../core/refund/machine/types.ts";
import type { RefundEvent } from "../../../core/refund/refund.ts";
import type { RefusalCode } from "../../../core/refusal.ts";
import { forStaff } from "../../../core/refusals/for-staff.ts";
import { HOUR_MS, SECOND_MS } from "../../../core/time/calendar.ts";
import { pick } from "../../../platform/database/fragments.ts";
import { commitWrites } from "../../../platform/journal/commit.ts";
import type { Caller } from "../../../platform/refund-object.ts";
import { enqueue, logFailure, OPEN_CONNECTIONS, type Services } from "../../../platform/services.ts";
import { findMembership } from "../../auth/queries/actors.ts";
import { listEvents } from "../../refunds/queries/search.ts";
import {
  type Bulk,
  type BulkItem,
  claimBulk,
  listBulksToDiscard,
  listDueBulks,
  listOpenItems,
} from "../queries/bulk.ts";

const PAGE_SIZE = 50;
const RETRY_SECONDS = 5;
/** After this long, a request that still gets no answer is reported as not done. */
const PATIENCE_MS = HOUR_MS;

/** Any other refusal, such as "busy", is worth another try. */
const WHY_REFUSED: Partial<Record<RefusalCode, WhyNot>> = {
  forbidden: "not_allowed",
  stale_review: "facts_changed",
  wrong_status: "no_longer_waiting",
  limit_exceeded: "no_room",
  payment_not_refundable: "not_refundable",
  amount_exceeds_refundable: "too_little_left",
  refused_by_rule: "refused_by_rule",
};

export function wakeBulks(services: Services, ids: readonly string[], delaySeconds = 0): Promise<void> {
  const wakeUps = ids.map((id) => ({ type: "bulk" as const, id }));
  return enqueue(services.backgroundQueue, wakeUps, () => delaySeconds);
}

function commandFor({ id: bulkId, verb, email, message, staffNote }: Bulk, { digest }: BulkItem): Command {
  return verb === "approve"
    ? { type: "approve", email, digest, bulkId }
    : { type: "reject", email, note: message, staffNote: staffNote ?? undefined, bulkId, digest };
}

/** Null if there was no certain answer. */
async function decideOne(services: Services, bulk: Bulk, item: BulkItem, caller: Caller): Promise<BulkOutcome | null> {
  const { refundId } = item;
  try {
    const reply = await services.refundObject(refundId).execute({ command: commandFor(bulk, item), caller });
    if (reply.refusal) return WHY_REFUSED[forStaff(reply.refusal).code] ?? null;
    if (!reply.changed) return reply.refund.status === "awaiting_approval" ? "already_voted" : "no_longer_waiting";
    if (bulk.verb === "reject") return "rejected";
    return reply.refund.review.approval ? "approved" : "voted";
  } catch (error) {
    logFailure(services, "bulk.failed", error, { refundId });
    return null;
  }
}

/** A try that crashed may have done what a later one is refused, and only the refund's history knows. */
function earlierDeed({ id }: Bulk, events: readonly RefundEvent[]): Deed | undefined {
  return events.flatMap(({ type, facts }) => (isDeed(type) && facts?.bulkId === id ? type : [])).at(-1);
}

export async function runBulk(services: Services, id: string): Promise<void> {
  const { ledger, now } = services;
  const [bulk, open] = await ledger.batch([claimBulk({ id }, now()), listOpenItems(id, PAGE_SIZE + 1)]);
  const place = bulk && (await ledger.run(findMembership(bulk.email, { workspaceId: bulk.workspaceId })));
  if (!bulk || !place) return;
  const caller: Caller = {
    scope: { workspaceId: bulk.workspaceId, connectionIds: place.connections.map((each) => each.id), customer: null },
    workspace: pick(place.workspace, ["timeZone", "policyVersion"]),
    // The machine checks the member's role and ceiling at each request, under the policy's version.
    callerChecks: [],
    isSigned: bulk.isSigned,
  };
  const tried = await pMap(
    open.slice(0, PAGE_SIZE),
    async (item) => ({ item, answer: await decideOne(services, bulk, item, caller) }),
    { concurrency: OPEN_CONNECTIONS },
  );

  const undone = tried.filter(({ answer }) => !isDeed(answer));
  const histories = await ledger.batch(undone.map(({ item }) => listEvents(item.refundId)));
  const deeds = new Map(undone.map(({ item }, index) => [item, earlierDeed(bulk, histories[index] ?? [])]));
  const unanswered: WhyNot | null = now() - (bulk.confirmedAt ?? 0) > PATIENCE_MS ? "kept_failing" : null;
  const outcomes = tried.flatMap(({ item, answer }) => {
    const outcome = deeds.get(item) ?? answer ?? unanswered;
    return outcome ? { position: item.position, outcome } : [];
  });

  const delaySeconds = outcomes.length === 0 ? RETRY_SECONDS : 0;
  await commitWrites(services, [["advanceBulk", { id, outcomes, at: now(), dueAt: now() + delaySeconds * SECOND_MS }]]);
  if (outcomes.length < open.length) await wakeBulks(services, [id], delaySeconds);
}

export async function sweepBulks(services: Services): Promise<void> {
  const now = services.now();
  const [due, over] = await services.ledger.batch([listDueBulks({ now }), listBulksToDiscard({ now })]);
  const idsOf = (rows: { id: string }[]): string[] => rows.map(({ id }) => id);
  await wakeBulks(services, idsOf(due));
  if (over.length > 0) await commitWrites(services, [["discardBulks", idsOf(over), now]]);
}
