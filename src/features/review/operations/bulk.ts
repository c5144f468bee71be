/** Bulk approval and bulk rejection: a draft fixes the list, and its confirmation sets it running. */
import * as z from "zod";
import { digestOf } from "../../../core/ids.ts";
import type { LimitUse } from "../../../core/policy/policy.ts";
import {
  DRAFT_LIFETIME_MS,
  MOST_AT_ONCE,
  needsSecondVote,
  overLimits,
  VERBS,
  whyLeftOut,
} from "../../../core/refund/bulk.ts";
import { statusAt } from "../../../core/refund/refund.ts";
import { Refused } from "../../../core/refusal.ts";
import { listMembers } from "../../../platform/database/policy.ts";
import { listLimits } from "../../../platform/database/usage.ts";
import { commit } from "../../../platform/journal/commit.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { invalid, type MemberActor, operation, readOperation } from "../../../platform/operations/operation.ts";
import { logFailure, type Services } from "../../../platform/services.ts";
import { wakeBulks } from "../jobs/bulk.ts";
import { type Bulk, type BulkItem, type BulkRow, findBulk, listBulkRows, listConfirmedBulks } from "../queries/bulk.ts";
import { type InboxFilter, listChosen } from "../queries/inbox.ts";
import { canVote, filterFields, type Judged, judgeAll, judgeAwaiting } from "./inbox.ts";

export interface BulkView {
  bulk: Bulk;
  rows: BulkRow[];
}

export const MOST_LISTED = 100;

const IDS_ERROR = `must name 1 to ${MOST_AT_ONCE} requests.`;
const ids = z.preprocess(
  (value) => [value].flat(),
  z.array(fields.text(100, IDS_ERROR)).min(1, { error: IDS_ERROR }).max(MOST_AT_ONCE, { error: IDS_ERROR }),
);
const bulkId = fields.text(100);

const lostRace = (): Refused => new Refused("busy", "Something changed under this call. Try again.");

async function judgeChosen(services: Services, actor: MemberActor, chosen: string[]): Promise<Judged[]> {
  const { workspace } = actor;
  const now = services.now();
  const read = await services.ledger.batch([
    listChosen(workspace.id, chosen),
    listMembers(workspace.id),
    listLimits(workspace, now),
  ]);
  if (read[0].length < new Set(chosen).size) throw Refused.from({ reason: "refund_not_found" });
  return judgeAll(services, actor, read, now);
}

/** Gives one more than a bulk approval or rejection may hold, if there is one, to show that some were left out. */
async function judgeMatching(
  services: Services,
  actor: MemberActor,
  { mine, ...filter }: InboxFilter & { mine?: boolean },
): Promise<Judged[]> {
  const matching: Judged[] = [];
  for await (const judged of judgeAwaiting(services, actor, filter)) {
    if (!mine || canVote(judged.judgement, actor.email)) matching.push(judged);
    if (matching.length > MOST_AT_ONCE) break;
  }
  return matching;
}

/** What does not fit the limits is left out here, so that a run never approves more than its confirmation showed. */
function itemsOf(
  { id, verb, email }: Pick<Bulk, "id" | "verb" | "email">,
  found: Judged[],
  limits: LimitUse[],
  now: number,
): BulkItem[] {
  const judged = found.map(({ refund, judgement }) => ({
    refund,
    judgement,
    why: whyLeftOut(verb, statusAt(refund, now), judgement, email),
    isFirstOfTwo: verb === "approve" && needsSecondVote(judgement, email),
  }));
  // The first of two approvals holds nothing against a limit.
  const toBeSent = judged.filter(({ why, isFirstOfTwo }) => why === null && !isFirstOfTwo);
  const over = overLimits(
    toBeSent.map(({ refund }) => refund),
    limits,
  );
  return judged.map(({ refund, judgement, why, isFirstOfTwo }, position) => {
    const outcome = over.has(refund) ? "no_room" : why;
    return {
      bulkId: id,
      position,
      refundId: refund.id,
      digest: judgement.digest,
      concerns: [...new Set(judgement.concerns.map(({ code }) => code))],
      needsSecondVote: isFirstOfTwo,
      isLeftOut: outcome !== null,
      outcome,
    };
  });
}

/** Takes `ids`, or `all` with the inbox's filters. It decides nothing. */
export const draftBulk = operation({
  allow: ["approver"],
  exemption: () => "draft_bulk",
  input: { verb: fields.choice(VERBS), ids: ids.optional(), all: fields.truth.optional(), ...filterFields },
  async run(services, actor, { verb, ids: chosen, all, ...filter }): Promise<{ id: string }> {
    if (chosen && all) throw invalid("all", "cannot be given with ids.");
    if (!chosen && !all) throw new Refused("invalid_request", "Select at least one request first.");
    const found = await (chosen ? judgeChosen(services, actor, chosen) : judgeMatching(services, actor, filter));
    if (found.length === 0) throw new Refused("invalid_request", "No request that matches is waiting any more.");

    const { email, workspace, callerChecks } = actor;
    const now = services.now();
    const id = `blk_${digestOf(crypto.randomUUID())}`;
    const limits = verb === "approve" ? await services.ledger.run(listLimits(workspace, now)) : [];
    const items = itemsOf({ id, verb, email }, found.slice(0, MOST_AT_ONCE), limits, now);
    const times = { createdAt: now, discardAt: now + DRAFT_LIFETIME_MS };
    const draft = { id, workspaceId: workspace.id, email, verb, hasMore: found.length > MOST_AT_ONCE, ...times };
    // A draft is as large as a page of payments, so it is committed as background work.
    const verdict = await commit(services, {
      guards: callerChecks,
      writes: [["insertBulk", draft, items]],
      isBackground: true,
    });
    if (verdict.outcome !== "committed") throw lostRace();
    return { id };
  },
});

/** A draft is its maker's alone. Once it is confirmed, any member may read it. */
async function readBulk(services: Services, actor: MemberActor, id: string): Promise<BulkView> {
  const [bulk, rows] = await services.ledger.batch([findBulk(actor.workspace.id, id), listBulkRows(id)]);
  const isOver = (bulk?.discardAt ?? Number.POSITIVE_INFINITY) <= services.now();
  if (!bulk || isOver || (bulk.confirmedAt === null && bulk.email !== actor.email)) {
    throw new Refused(
      "not_found",
      "There is no such bulk approval or rejection. One that is not confirmed within an hour lapses and decides nothing. A report is kept for 30 days.",
    );
  }
  return { bulk, rows };
}

export const getBulk = readOperation({
  allow: ["viewer"],
  input: { id: bulkId },
  run: (services, actor, { id }) => readBulk(services, actor, id),
});

export const listBulks = readOperation({
  allow: ["viewer"],
  input: {},
  run: (services, actor) => services.ledger.run(listConfirmedBulks(actor.workspace.id, MOST_LISTED)),
});

/** To confirm again changes nothing. */
export const confirmBulk = operation({
  allow: ["approver"],
  exemption: ({ verb }) => (verb === "reject" ? "reject" : null),
  input: {
    id: bulkId,
    verb: fields.choice(VERBS).optional(),
    message: fields.text(500).optional(),
    note: fields.text(500).optional(),
  },
  async run(services, actor, { id, verb, message = null, note = null }): Promise<void> {
    const { bulk, rows } = await readBulk(services, actor, id);
    if (bulk.email !== actor.email) throw new Refused("forbidden", `Only ${bulk.email} could confirm it.`);
    if (verb && verb !== bulk.verb) throw invalid("verb", "is not what this list was made for.");
    if (bulk.confirmedAt !== null) return;
    const included = rows.filter(({ item }) => !item.isLeftOut);
    if (included.length === 0) throw new Refused("invalid_request", "Every request on this list is left out.");
    const hasWords = message !== null || note !== null;
    if (hasWords && bulk.verb === "approve") throw invalid(message ? "message" : "note", "is only for a rejection.");

    const paymentIds = hasWords ? [...new Set(included.map(({ payment }) => payment.id))] : [];
    const { outcome } = await commit(services, {
      guards: [...actor.callerChecks, ["bulkIsDraft", { id }]],
      writes: [
        [
          "startBulk",
          { id, at: services.now(), message, staffNote: note, paymentIds, isSigned: Boolean(actor.passkey) },
        ],
      ],
    });
    if (outcome === "committed") {
      services.defer(wakeBulks(services, [id]).catch((error: unknown) => logFailure(services, "hint.lost", error)));
    } else if (!(await services.ledger.run(findBulk(bulk.workspaceId, id)))?.confirmedAt) throw lostRace();
  },
});
