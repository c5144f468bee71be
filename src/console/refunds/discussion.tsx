/** A refund's questions, notes and comments, and the forms that add them. */
import { refundPath } from "../../core/paths.ts";
import { MAX_MESSAGE_LENGTH, openQuestion } from "../../core/refund/discussion.ts";
import type { RefundEvent } from "../../core/refund/refund.ts";
import type { Review } from "../../features/review/operations/review.ts";
import { Badge, Card } from "../ui/blocks.tsx";
import { Form, Submit, TextArea } from "../ui/forms.tsx";
import { Time, Untrusted } from "../ui/text.tsx";
import { useRole, useVisit } from "../visit.ts";
import { eventSentence } from "./timeline.tsx";
import { useInTurn } from "./turn.ts";

const LENGTH_HINT = `Up to ${MAX_MESSAGE_LENGTH} characters.`;

function Message({ review, event }: { review: Review; event: RefundEvent }) {
  const text = event.facts?.message ?? event.staffNote;
  return (
    <li>
      <strong>
        {eventSentence(review, event)} {event.type === "note_added" && <Badge tone="plain">Unverified</Badge>}
      </strong>
      {text ? <Untrusted text={text} /> : <small>Its text was erased.</small>}
      <Time at={event.at} />
    </li>
  );
}

/** It stands above the buttons, so that nobody decides without passing it. */
export function Messages({ review }: { review: Review }) {
  const { refund, status, messages } = review;
  if (messages.length === 0) return null;
  return (
    <section class="discussion" aria-label="Questions, notes and comments">
      <ol class="timeline">
        {messages.map((event) => (
          <Message review={review} event={event} />
        ))}
      </ol>
      {openQuestion(refund, status) && (
        <p class="hint">The question is waiting for an answer. The request can still be decided without one.</p>
      )}
    </section>
  );
}

export function QuestionFields({ review: { refund } }: { review: Review }) {
  const replaces = openQuestion(refund) ? " It takes the place of the open question." : "";
  return (
    <>
      <TextArea
        name="question"
        label="Question for the agent"
        hint={`The customer may read it. The request stays open, and expires as before.${replaces} ${LENGTH_HINT}`}
        required
      />
      <Submit>Send the question</Submit>
    </>
  );
}

export function CommentForm({ review }: { review: Review }) {
  const action = `${refundPath(review.refund.id)}/comment`;
  const hidden = useInTurn();
  const wasRefused = useVisit().rejected?.action === action;
  if (!useRole("approver")) return null;
  return (
    <Card>
      <details open={wasRefused}>
        <summary>Add a comment</summary>
        <Form action={action} hidden={hidden}>
          <TextArea
            name="comment"
            label="Comment for staff"
            hint={`No agent or customer sees it. ${LENGTH_HINT}`}
            required
          />
          <Submit>Save the comment</Submit>
        </Form>
      </details>
    </Card>
  );
}
