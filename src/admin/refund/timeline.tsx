import type { ProviderAnswer, RefundEvent } from "../../core/refund.ts";
import type { Review } from "../../operations/review.ts";
import { PROVIDERS } from "../../providers/registry.ts";
import { Card } from "../ui/blocks.tsx";
import { Time, Untrusted } from "../ui/text.tsx";
import { describeEvent } from "./words.ts";

function answerLine({ httpStatus, code, message, refundId, requestId }: ProviderAnswer): string {
  return [httpStatus && `HTTP ${httpStatus}`, code, message, refundId, requestId].filter(Boolean).join(" · ");
}

export function eventSentence({ refund, policy }: Review, event: RefundEvent): string {
  const who = event.actor === refund.agentId ? (policy.agent?.name ?? "An agent") : (event.actor ?? "Refundgate");
  return describeEvent(event, who, PROVIDERS[policy.connection.provider].label);
}

export function Timeline({ review }: { review: Review }) {
  return (
    <Card title="Timeline">
      <ol class="timeline">
        {review.events.map((event) => (
          <li>
            <strong>{eventSentence(review, event)}</strong>
            {event.detail && <Untrusted text={event.detail} />}
            {event.answer && <code>{answerLine(event.answer)}</code>}
            <Time at={event.at} />
          </li>
        ))}
      </ol>
    </Card>
  );
}
