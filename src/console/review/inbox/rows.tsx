/** A waiting request, with enough to tell whether it needs a closer look. */

import { counted } from "../../../core/english.ts";
import { formatMoney } from "../../../core/money/money.ts";
import { refundPath } from "../../../core/paths.ts";
import type { Concern } from "../../../core/refund/concerns.ts";
import { countMessages } from "../../../core/refund/discussion.ts";
import { DAY_MS } from "../../../core/time/calendar.ts";
import type { Judged } from "../../../features/review/operations/inbox.ts";
import { Badge } from "../../ui/blocks.tsx";
import { asWords, Customer, Untrusted } from "../../ui/text.tsx";
import { useRole, useVisit } from "../../visit.ts";
import { CONCERN_LABELS, spanWords } from "./words.ts";

const NOTE_LENGTH = 100;

function startOf(note: string): string {
  const letters = [...note.replace(/\s+/g, " ")];
  return letters.slice(0, NOTE_LENGTH).join("") + (letters.length > NOTE_LENGTH ? "…" : "");
}

export function ConcernBadges({ codes }: { codes: Concern["code"][] }) {
  return <>{[...new Set(codes)].map((code) => [<Badge tone="warn">{CONCERN_LABELS[code]}</Badge>, " "])}</>;
}

function DiscussionBadges({ refund }: Pick<Judged, "refund">) {
  const question = refund.review.discussion?.question;
  const notes = countMessages(refund, "note_added");
  const comments = countMessages(refund, "commented");
  return (
    <>
      {question?.isAnswered === false && <Badge tone="info">Waiting for an answer</Badge>}
      {question?.isAnswered && <Badge tone="good">Answered</Badge>}
      {notes > 0 && <Badge tone="plain">{counted(notes, "note")}</Badge>}
      {comments > 0 && <Badge tone="plain">{counted(comments, "comment")}</Badge>}
    </>
  );
}

function Flags({ refund, judgement: { concerns, votes, blocker } }: Judged) {
  const { email, services } = useVisit();
  const leftMs = refund.expiresAt - services.now();
  return (
    <div class="flags">
      <ConcernBadges codes={concerns.map(({ code }) => code)} />
      {blocker && <Badge tone="bad">{blocker.code === "no_room" ? "Over a limit" : "Cannot be approved"}</Badge>}
      <DiscussionBadges refund={refund} />
      {refund.review.returnedBecause && <Badge tone="info">Came back</Badge>}
      {votes.length > 0 && <Badge tone="info">{votes.includes(email) ? "Has your vote" : "One approval given"}</Badge>}
      {leftMs < DAY_MS && <Badge tone="plain">Expires in {spanWords(leftMs)}</Badge>}
    </div>
  );
}

export function WaitingRow({ judged, askedBy }: { judged: Judged; askedBy: string }) {
  const { refund, payment } = judged;
  const { reason, note } = refund.submitted;
  const { rejected, services } = useVisit();
  const amount = formatMoney(refund.amountMinor, refund.currency);
  const isChecked = [rejected?.typed.ids].flat().includes(refund.id);
  const facts = [payment.orderId && `Order ${payment.orderId}`, refund.reference, askedBy];
  return (
    <li class="waiting">
      {useRole("approver") && (
        <label class="choice">
          <input type="checkbox" name="ids" value={refund.id} checked={isChecked} />
          <span class="spoken">
            Select {amount} for <Customer payment={payment} />
          </span>
        </label>
      )}
      <a class="row" href={`${refundPath(refund.id)}?next=1`}>
        <div>
          <div class="row-title">
            <Customer payment={payment} />
          </div>
          <div class="row-aside">
            {amount} <span class="row-detail">of {formatMoney(payment.amountMinor, payment.currency)}</span>
          </div>
        </div>
        <p>
          {reason ? asWords(reason) : "No reason given"}
          {note && [
            " · ",
            <q>
              <Untrusted text={startOf(note)} />
            </q>,
          ]}
        </p>
        <p class="row-detail">
          {facts.map((text) => text && [<Untrusted text={text} />, " · "])}
          {spanWords(services.now() - refund.createdAt)} ago
        </p>
        <Flags {...judged} />
      </a>
    </li>
  );
}
