import { isMessage } from "../../core/refund/discussion.ts";
import { isSignedByPerson, type ProviderAnswer, type RefundEvent } from "../../core/refund/refund.ts";
import { eventWords, failureWords } from "../../core/refund/words.ts";
import type { Review } from "../../features/review/operations/review.ts";
import { providerKind } from "../../providers/registry.ts";
import { Card } from "../ui/blocks.tsx";
import { Time, Untrusted } from "../ui/text.tsx";
import { describeEvent } from "./words.ts";

function answerLine({ httpStatus, code, message, refundId, requestId }: ProviderAnswer): string {
  return [httpStatus && `HTTP ${httpStatus}`, code, message, refundId, requestId].filter(Boolean).join(" · ");
}

/** In a report of the refund's status, the code is the reason why it failed or waits. */
function Answer({ type, answer }: { type: RefundEvent["type"]; answer: ProviderAnswer }) {
  const reason = type === "provider_status" && answer.code;
  return (
    <>
      {reason && <Untrusted text={failureWords(reason)} />}
      <code>{answerLine(reason ? { ...answer, code: undefined } : answer)}</code>
    </>
  );
}

export function eventSentence({ refund, policy, agentNames }: Review, event: RefundEvent): string {
  const other = agentNames.find(({ id }) => id === event.actor)?.name ?? event.actor;
  const who = event.actor === refund.agentId ? (policy.agent?.name ?? "An agent") : (other ?? "Refundgate");
  if (event.type === "rejected" && refund.replacedBy) return `${who} rejected it in favor of a smaller refund`;
  return describeEvent(event, who, providerKind(policy.connection.provider).label);
}

function Details({ event, currency }: { event: RefundEvent; currency: string }) {
  const { facts, staffNote, type } = event;
  const words = eventWords(event, currency, "staff");
  // In the first release this text was not always a note, and that of a rejection went to the agent.
  const isPrivate = type === "resolved" || facts !== null;
  return (
    <>
      {words && <Untrusted text={facts?.message ? `Message for the customer: ${words}` : words} />}
      {staffNote && <Untrusted text={isPrivate ? `Staff note: ${staffNote}` : staffNote} />}
    </>
  );
}

export function Timeline({ review }: { review: Review }) {
  return (
    <Card title="Timeline">
      <ol class="timeline">
        {review.events.map((event) => (
          <li>
            <strong>{eventSentence(review, event)}</strong>
            {!isMessage(event) && <Details event={event} currency={review.refund.currency} />}
            {isSignedByPerson(event) && <small>Signed with a passkey.</small>}
            {event.type === "voted" && review.lapsedVotes.includes(event.actor ?? "") && <small>It has lapsed.</small>}
            {event.answer && <Answer type={event.type} answer={event.answer} />}
            <Time at={event.at} />
          </li>
        ))}
      </ol>
    </Card>
  );
}
