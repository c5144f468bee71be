import { listAwaiting, listNeedingAttention } from "../ledger/inbox.ts";
import type { RefundRecord } from "../ledger/refund-search.ts";
import * as fields from "./fields.ts";
import { operation, reachOf } from "./operation.ts";

const PAGE_SIZE = 25;

export interface Inbox {
  needingAttention: RefundRecord[];
  awaiting: RefundRecord[];
  nextCursor: string | undefined;
}

export const getInbox = operation({
  allow: ["viewer"],
  input: { cursor: fields.windowFields.cursor },
  async run(services, actor, { cursor }): Promise<Inbox> {
    const [waiting, ...troubled] = await services.ledger.batch([
      listAwaiting(actor.workspace.id, fields.positionOf(cursor), PAGE_SIZE + 1, services.now()),
      ...listNeedingAttention(reachOf(actor), PAGE_SIZE),
    ]);
    const awaiting = waiting.slice(0, PAGE_SIZE);
    const last = waiting.length > PAGE_SIZE ? awaiting.at(-1)?.refund : undefined;
    const nextCursor = fields.cursorOf({ next: last ? { at: last.expiresAt, id: last.id } : null });
    return { needingAttention: troubled.flat(), awaiting, nextCursor };
  },
});
