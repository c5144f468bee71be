import { listNeedingAttention } from "../ledger/attention.ts";
import type { Query } from "../ledger/ledger.ts";
import type { RefundRecord } from "../ledger/refund-search.ts";
import { type MemberActor, reachOf } from "./operation.ts";

const PAGE_SIZE = 25;

export interface Attention {
  refunds: RefundRecord[];
}

/** The inbox runs these in its own batch. */
export function attentionQueries(actor: MemberActor, _now: number): Query<RefundRecord[]>[] {
  return listNeedingAttention(reachOf(actor), PAGE_SIZE);
}

export function attentionOf(results: RefundRecord[][]): Attention {
  return { refunds: results.flat() };
}
