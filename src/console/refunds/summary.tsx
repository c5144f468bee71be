/** What a decision rests on, short enough for a phone's first screen. */

import { formatMoney } from "../../core/money/money.ts";
import { descriptionOf } from "../../core/payment/purchase-words.ts";
import type { Review } from "../../features/review/operations/review.ts";
import { Card, Facts } from "../ui/blocks.tsx";
import { asWords, Time, Untrusted } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";

const NOTE_START_LENGTH = 76;

/** Undefined if the whole note fits. */
function startOf(note: string | null): string | undefined {
  const characters = [...(note ?? "").replace(/\s+/g, " ")];
  return characters.length > NOTE_START_LENGTH ? `${characters.slice(0, NOTE_START_LENGTH - 6).join("")}…` : undefined;
}

function noteTitle({ refund }: Review): string {
  return refund.madeBy ? `Note from ${refund.madeBy}` : "The agent's note (unverified)";
}

export function Summary({ review }: { review: Review }) {
  const { refund, payment, policy } = review;
  const { reason, note } = refund.submitted;
  const bought = [
    descriptionOf(payment, policy.workspace.timeZone),
    payment.orderId && `Order ${payment.orderId}`,
  ].filter(Boolean);
  const start = startOf(note);
  return (
    <div class="summary">
      <Facts
        rows={[
          [
            "Bought",
            <span class="clamped">
              {bought.length > 0 ? <Untrusted text={bought.join(" · ")} /> : "Not on record"}
            </span>,
          ],
          [
            "Paid",
            <>
              <a href={`${useVisit().base}/payments/${payment.id}`}>
                {formatMoney(payment.amountMinor, payment.currency)}
              </a>{" "}
              on <Time at={payment.paidAt} />
              {refund.amountMinor === payment.amountMinor && <small>This refund is for all of it.</small>}
            </>,
          ],
          ["Reason", reason ? asWords(reason) : "None given"],
          ["From", refund.madeBy ? `${refund.madeBy} (staff)` : <span class="clamped">{policy.agent?.name}</span>],
        ]}
      />
      {note && (
        <>
          <small class="note-label">
            {noteTitle(review)}
            {start && <a href="#note">Read all</a>}
          </small>
          <blockquote class="agent-note">
            <Untrusted text={start ?? note} />
          </blockquote>
        </>
      )}
    </div>
  );
}

export function WholeNote({ review }: { review: Review }) {
  const { note } = review.refund.submitted;
  if (!note || !startOf(note)) return null;
  return (
    <Card title={noteTitle(review)}>
      <blockquote class="agent-note" id="note">
        <Untrusted text={note} />
      </blockquote>
    </Card>
  );
}
