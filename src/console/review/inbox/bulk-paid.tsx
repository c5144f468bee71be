/** An approval is not a payment, so the report of a bulk approval opens with what is paid and what went wrong. */

import { counted, figure } from "../../../core/english.ts";
import type { Status } from "../../../core/refund/refund.ts";
import type { BulkRow } from "../../../features/review/queries/bulk.ts";
import { Banner } from "../../ui/blocks.tsx";
import { sumOf } from "./bulk-rows.tsx";

/** What became of an approved refund that is not paid. The worst come first. */
const UNPAID: Record<Exclude<Status, "succeeded">, string> = {
  failed: "Failed",
  outcome_unknown: "Not confirmed by the provider, and perhaps paid",
  approved: "Waiting to be sent",
  submitting: "Being sent",
  pending: "Sent, and pending at the provider",
  awaiting_approval: "Sent back for review",
  rejected: "Rejected afterwards",
  canceled: "Canceled afterwards",
  expired: "Expired afterwards",
};

export const hasGoneWrong = ({ refund }: BulkRow): boolean =>
  refund.status === "failed" || refund.status === "outcome_unknown";

export function Paid({ approved, isPaused }: { approved: BulkRow[]; isPaused: boolean }) {
  const having = (status: string): BulkRow[] => approved.filter(({ refund }) => refund.status === status);
  const paid = having("succeeded");
  return (
    <>
      <p class="figure">
        {paid.length > 0 ? `${sumOf(paid)} paid` : "Nothing paid"}
        <small>
          {figure(paid.length)} of {counted(approved.length, "approved refund")}
        </small>
      </p>
      {Object.entries(UNPAID).map(([status, words]) => {
        const rows = having(status);
        if (rows.length === 0) return null;
        const state = isPaused && status === "approved" ? "Held by the pause" : words;
        const line = `${state}: ${counted(rows.length, "refund")}, for ${sumOf(rows)}.`;
        return rows.some(hasGoneWrong) ? <Banner tone="bad">{line}</Banner> : <p>{line}</p>;
      })}
    </>
  );
}
