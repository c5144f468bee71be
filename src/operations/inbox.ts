import { type Judgement, judge } from "../core/judgement.ts";
import { covers } from "../core/limits.ts";
import { listAwaiting } from "../ledger/inbox.ts";
import { listMembers } from "../ledger/policy.ts";
import type { RefundRecord } from "../ledger/refund-search.ts";
import { listLimits } from "../ledger/usage.ts";
import { relativesOf, withOwners } from "../refunds/situations.ts";
import { type Attention, attentionOf, attentionQueries } from "./attention.ts";
import * as fields from "./fields.ts";
import { operation } from "./operation.ts";

const PAGE_SIZE = 25;

export interface Judged extends RefundRecord {
  judgement: Judgement;
}

export interface Inbox {
  attention: Attention;
  awaiting: Judged[];
  nextCursor: string | undefined;
}

export const getInbox = operation({
  allow: ["viewer"],
  input: { cursor: fields.windowFields.cursor },
  async run(services, actor, { cursor }): Promise<Inbox> {
    const { workspace } = actor;
    const now = services.now();
    const [waiting, storedMembers, allLimits, ...troubled] = await services.ledger.batch([
      listAwaiting(workspace.id, fields.positionOf(cursor), PAGE_SIZE + 1, now),
      listMembers(workspace.id),
      listLimits(workspace, now),
      ...attentionQueries(actor, now),
    ]);
    const members = withOwners(services, storedMembers);
    const awaiting = waiting.slice(0, PAGE_SIZE).map((row): Judged => {
      const { refund, payment } = row;
      const limits = allLimits.filter((limit) => covers(limit, refund));
      const policy = { workspace, members, limits, hasLimit: limits.length > 0 };
      return {
        refund,
        payment,
        judgement: judge({ refund, payment, ...relativesOf(row), policy }, refund.amountMinor, now),
      };
    });
    const last = waiting.length > PAGE_SIZE ? awaiting.at(-1)?.refund : undefined;
    const nextCursor = fields.cursorOf({ next: last ? { at: last.expiresAt, id: last.id } : null });
    return { attention: attentionOf(troubled), awaiting, nextCursor };
  },
});
