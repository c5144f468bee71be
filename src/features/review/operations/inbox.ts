import { countOf, type Total, totalsOf } from "../../../core/money/totals.ts";
import { covers } from "../../../core/policy/limits.ts";
import { hasRole, type LimitUse, type Member } from "../../../core/policy/policy.ts";
import { type Judgement, judge } from "../../../core/refund/judgement.ts";
import { REASONS } from "../../../core/refund/refund.ts";
import type { Position } from "../../../platform/database/paging.ts";
import { listAgentNames, listMembers } from "../../../platform/database/policy.ts";
import { listLimits } from "../../../platform/database/usage.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { type MemberActor, readOperation, scopeOf } from "../../../platform/operations/operation.ts";
import { type Paging, pagingOf } from "../../../platform/operations/paging.ts";
import type { Services } from "../../../platform/services.ts";
import { relatedOf, withOwners } from "../../refunds/context.ts";
import { findRefundWithin, type RefundRecord } from "../../refunds/queries/search.ts";
import { type Bulk, listConfirmedBulks } from "../queries/bulk.ts";
import { findPreviousPlace, type InboxFilter, listAwaiting, totalAwaiting, type Waiting } from "../queries/inbox.ts";
import {
  type Attention,
  attentionOf,
  attentionQueries,
  troublesShownTo,
  type WorkspaceTroubles,
  workspaceTroubleQueries,
} from "./attention.ts";

const PAGE_SIZE = 25;
const RECENT_BULKS = 3;
/** Only the judgement knows who can decide a request, so a search by it reads this many at most. */
export const MOST_JUDGED = 2000;
const LARGEST_READ = 500;

export interface Judged extends RefundRecord {
  judgement: Judgement;
}

export interface Inbox extends WorkspaceTroubles {
  attention: Attention;
  awaiting: Judged[];
  /** Of all that match, on any page. */
  totals: Total[];
  /** More requests wait than the "I can decide" filter reads. */
  isCutShort: boolean;
  agents: { id: string; name: string }[];
  /** The latest bulk approvals and rejections. */
  bulks: Bulk[];
  paging: Paging;
}

export const filterFields = {
  agentId: fields.text(100).optional(),
  customer: fields.text(200).optional(),
  reference: fields.text(200).optional(),
  reason: fields.choice(REASONS).optional(),
  /** Only what this member can decide. */
  mine: fields.truth.optional(),
};

export function judgeAll(
  services: Services,
  { workspace }: Pick<MemberActor, "workspace">,
  [rows, storedMembers, allLimits]: [Waiting[], Member[], LimitUse[]],
  now: number,
): Judged[] {
  const members = withOwners(services, storedMembers);
  return rows.map((row) => {
    const { refund, payment } = row;
    const limits = allLimits.filter((limit) => covers(limit, refund));
    const policy = { workspace, members, limits, hasLimit: limits.length > 0 };
    const judgement = judge({ refund, payment, ...relatedOf(row), policy }, refund, now);
    return { refund, payment, judgement };
  });
}

/** A first vote can be given again, and then approves, once the rules no longer ask for a second. */
export function canVote({ approvers, votes, votesNeeded }: Judgement, email: string): boolean {
  return approvers.includes(email) && (!votes.includes(email) || votes.length >= votesNeeded);
}

const placeOf = ({ refund }: RefundRecord): Position => ({ at: refund.expiresAt, id: refund.id });

/** In inbox order, and no more than `MOST_JUDGED`. It begins with a small read, in case the first few are enough. */
export async function* judgeAwaiting(
  services: Services,
  actor: MemberActor,
  filter: InboxFilter,
  from?: Position,
): AsyncGenerator<Judged> {
  const { workspace } = actor;
  const now = services.now();
  let after = from;
  for (let seen = 0; seen < MOST_JUDGED; ) {
    const limit = Math.min(seen === 0 ? PAGE_SIZE : LARGEST_READ, MOST_JUDGED - seen);
    const read = await services.ledger.batch([
      listAwaiting(workspace.id, filter, { after, limit }, now),
      listMembers(workspace.id),
      listLimits(workspace, now),
    ]);
    const judged = judgeAll(services, actor, read, now);
    yield* judged;
    const last = judged[limit - 1];
    if (!last) return;
    after = placeOf(last);
    seen += limit;
  }
}

/** The next request that this member can vote on, going round from `after`. Each way it reads `MOST_JUDGED` at most. */
export const nextToDecide = readOperation({
  allow: ["viewer"],
  input: { after: fields.text(100).optional() },
  async run(services, actor, { after }): Promise<string | undefined> {
    if (!hasRole(actor.role, "approver")) return undefined;
    const current = after ? await services.ledger.run(findRefundWithin(scopeOf(actor), after)) : null;
    for (const from of current ? [placeOf(current), undefined] : [undefined]) {
      for await (const { refund, judgement } of judgeAwaiting(services, actor, {}, from)) {
        if (refund.id === after) break;
        if (canVote(judgement, actor.email)) return refund.id;
      }
    }
    return undefined;
  },
});

/** For a list's filter. */
export const listAskers = readOperation({
  allow: ["viewer"],
  input: {},
  run: (services, actor) => services.ledger.run(listAgentNames(actor.workspace.id)),
});

type Listing = Pick<Inbox, "awaiting" | "totals" | "isCutShort"> & { previous: Position | null };

async function listMine(
  services: Services,
  actor: MemberActor,
  filter: InboxFilter,
  after: Position | undefined,
  count: number,
): Promise<Listing> {
  const judged: Judged[] = [];
  for await (const each of judgeAwaiting(services, actor, filter)) judged.push(each);
  const mine = judged.filter(({ judgement }) => canVote(judgement, actor.email));
  const isOnward = ({ refund }: Judged): boolean =>
    !after || (refund.expiresAt === after.at ? refund.id > after.id : refund.expiresAt > after.at);
  const totals = totalsOf(mine.map(({ refund }) => refund));
  const previous = mine.filter((each) => !isOnward(each)).at(-PAGE_SIZE - 1);
  return {
    awaiting: mine.filter(isOnward),
    previous: previous ? placeOf(previous) : null,
    totals,
    isCutShort: count > MOST_JUDGED,
  };
}

export const getInbox = readOperation({
  allow: ["viewer"],
  input: { cursor: fields.windowFields.cursor, ...filterFields },
  async run(services, actor, { cursor, mine, ...filter }): Promise<Inbox> {
    const { workspace } = actor;
    const now = services.now();
    const after = fields.positionOf(cursor);
    const [waiting, before, members, limits, totals, agents, bulks, size, setAside, failing, ...troubled] =
      await services.ledger.batch([
        listAwaiting(workspace.id, filter, { after, limit: mine ? 0 : PAGE_SIZE + 1 }, now),
        findPreviousPlace(workspace.id, filter, { after, limit: PAGE_SIZE }, now),
        listMembers(workspace.id),
        listLimits(workspace, now),
        totalAwaiting(workspace.id, filter, now),
        listAgentNames(workspace.id),
        listConfirmedBulks(workspace.id, RECENT_BULKS),
        ...workspaceTroubleQueries(services, actor),
        ...attentionQueries(actor),
      ]);
    const { previous, ...listing }: Listing = mine
      ? await listMine(services, actor, filter, after, countOf(totals))
      : {
          awaiting: judgeAll(services, actor, [waiting, members, limits], now),
          previous: before,
          totals,
          isCutShort: false,
        };
    const awaiting = listing.awaiting.slice(0, PAGE_SIZE);
    const last = listing.awaiting.length > PAGE_SIZE ? awaiting.at(-1) : undefined;
    const paging = pagingOf({ count: countOf(listing.totals), previous }, last ? placeOf(last) : null);
    const troubles = await troublesShownTo(services, actor, [size, setAside, failing]);
    return { ...listing, ...troubles, awaiting, attention: attentionOf(troubled), agents, bulks, paging };
  },
});
