/** Everything that needs a person, other than a decision. */

import { hasRole } from "../../../core/policy/policy.ts";
import type { Shortage } from "../../../core/storage.ts";
import type { Query } from "../../../platform/database/ledger.ts";
import { pageCountsOf, rowsBefore, rowsToCount } from "../../../platform/database/page-queries.ts";
import { listsOf, mergePages } from "../../../platform/database/paging.ts";
import { databaseBytes } from "../../../platform/database/size.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { type MemberActor, readOperation, scopeOf } from "../../../platform/operations/operation.ts";
import { NO_PAGES, type Paging, pagingOf } from "../../../platform/operations/paging.ts";
import type { Services } from "../../../platform/services.ts";
import { type FailingChannel, listFailingChannels } from "../../notifications/queries/recipients.ts";
import { findShortage } from "../../payments/storage.ts";
import type { RefundRecord } from "../../refunds/queries/search.ts";
import { listTroubled, TROUBLES, type Trouble, type Troubled, troubledRange } from "../queries/attention.ts";
import { countSetAside } from "../queries/set-aside.ts";

const PAGE_SIZE = 25;
export const FIRST_FEW = 3;

/** The troubles that some refund has, most urgent first, each with its first few. */
export type Attention = Troubled[];

/** The inbox runs these in its own batch. */
export function attentionQueries(actor: MemberActor): Query<Troubled>[] {
  return TROUBLES.map((trouble) => listTroubled(scopeOf(actor), trouble, { limit: FIRST_FEW }));
}

export function attentionOf(results: Troubled[]): Attention {
  return results.filter(({ count }) => count > 0);
}

/** Once a pause is over, the refunds that it held are on their way and need nobody. */
export function stillTroubled(attention: Attention, { settings }: Services, { workspace }: MemberActor): Attention {
  const isPaused = settings.sendsPaused || workspace.pausedBy !== null;
  return attention.filter(({ trouble }) => isPaused || trouble !== "paused");
}

export interface WorkspaceTroubles {
  shortage: Shortage | null;
  setAsideCount: number;
  failingChannels: FailingChannel[];
}

/** The inbox runs these in its own batch too, and `troublesShownTo` takes their results. */
export function workspaceTroubleQueries({ settings }: Services, { workspace }: MemberActor) {
  return [databaseBytes(), countSetAside(workspace.id), listFailingChannels(workspace.id, settings)] as const;
}

export async function troublesShownTo(
  services: Services,
  actor: MemberActor,
  [size, setAsideCount, failingChannels]: [number, number, FailingChannel[]],
): Promise<WorkspaceTroubles> {
  // Storage is shared by all workspaces. The inbox must open even while the journal cannot be reached.
  const shortage = hasRole(actor.role, "owner")
    ? await findShortage(services, "history", size).catch(() => null)
    : null;
  return { shortage, setAsideCount, failingChannels };
}

export interface AttentionList extends WorkspaceTroubles {
  attention: Attention;
  /** The one asked for, or else the most urgent. */
  trouble: Trouble | undefined;
  records: RefundRecord[];
  paging: Paging;
}

export const listAttention = readOperation({
  allow: ["viewer"],
  input: { trouble: fields.choice(TROUBLES).optional(), cursor: fields.windowFields.cursor },
  async run(services, actor, input): Promise<AttentionList> {
    const [size, setAside, failing, ...found] = await services.ledger.batch([
      ...workspaceTroubleQueries(services, actor),
      ...attentionQueries(actor),
    ]);
    const troubles = await troublesShownTo(services, actor, [size, setAside, failing]);
    const attention = stillTroubled(attentionOf(found), services, actor);
    const trouble = input.trouble ?? attention[0]?.trouble;
    if (!trouble || !attention.some((each) => each.trouble === trouble)) {
      return { ...troubles, attention, trouble, records: [], paging: NO_PAGES };
    }
    const window = { after: fields.positionOf(input.cursor), limit: PAGE_SIZE };
    const range = troubledRange(scopeOf(actor), trouble);
    const [troubled, counted, before] = await services.ledger.groups([
      [listTroubled(scopeOf(actor), trouble, { ...window, limit: PAGE_SIZE + 1 })],
      [rowsToCount(range, window)],
      rowsBefore(range, window),
    ]);
    const lists = troubled.map(({ records }) => records);
    const page = mergePages(lists, PAGE_SIZE, ({ refund }) => ({ at: refund.createdAt, id: refund.id }));
    return {
      ...troubles,
      attention,
      trouble,
      records: page.rows,
      paging: pagingOf(pageCountsOf(listsOf(counted), listsOf(before), PAGE_SIZE), page.next),
    };
  },
});
