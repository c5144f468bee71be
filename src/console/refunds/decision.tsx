/** The buttons of a request that waits, and who may press them. */

import type { Child } from "hono/jsx";
import { formatMoney } from "../../core/money/money.ts";
import { refundPath } from "../../core/paths.ts";
import { hasRole } from "../../core/policy/policy.ts";
import { hasVote } from "../../core/refund/judgement.ts";
import type { Review } from "../../features/review/operations/review.ts";
import { PASSKEYS_PATH } from "../auth/signing.tsx";
import { Banner } from "../ui/blocks.tsx";
import { Form, Input, Submit, TextArea } from "../ui/forms.tsx";
import { useRole, useVisit, type Visit } from "../visit.ts";
import { QuestionFields } from "./discussion.tsx";
import { CancelSubscriptionField, canCancel } from "./follow-ups.tsx";
import { pathWith, useInTurn } from "./turn.ts";
import { anyOf } from "./words.ts";

function whyNotApprove(review: Review, { actor, email }: Visit): string | null {
  const { votes, approvers, votesNeeded } = review;
  if (!hasRole(actor.role, "approver")) return "A viewer cannot decide.";
  if (!hasVote(review, actor)) return "You asked for this refund, so you have no vote on it.";
  if (!approvers.includes(email)) return "This payment's refunds are above your ceiling.";
  return votes.includes(email) && votes.length < votesNeeded ? "You have approved. It needs a second person." : null;
}

/** Whether one more approval would be refused. The first of two takes nothing from a limit, so a full one lets it by. */
function isBlocked({ blocker, votes, votesNeeded, refund, policy }: Review): boolean {
  if (refund.submitted.cancelSubscription && !policy.connection.cancelsSubscriptions) return true;
  if (!blocker) return false;
  return blocker.code !== "no_room" || votes.length + 1 >= votesNeeded;
}

/** Empty when the reader's own approval is all that it takes. */
function whoMay({ votes, approvers, votesNeeded }: Review, email: string, mayApprove: boolean): string {
  const [given] = votes;
  const open = approvers.filter((approver) => !votes.includes(approver));
  const names = anyOf(open.map((approver) => (approver === email ? "you" : approver)));
  if (votesNeeded === 1) return mayApprove || !names ? "" : `It can be approved by ${names}.`;
  if (!given) return `It needs two people's approvals.${names && ` Each can come from ${names}.`}`;
  const first = given === email ? "" : `${given} gave the first of two approvals.`;
  return `${first}${names && ` The second can come from ${names}.`}`;
}

function LapsedVotes({ review }: { review: Review }) {
  const { lapsedVotes, approvers } = review;
  if (lapsedVotes.length === 0) return null;
  const sentences = lapsedVotes.map((voter) => {
    const why = approvers.includes(voter) ? "the facts changed after it was given" : "they may no longer approve this";
    return `The approval by ${voter} lapsed, because ${why}.`;
  });
  return <Banner tone="warn">{sentences.join(" ")}</Banner>;
}

const NO_PASSKEY_WORDS = {
  none: ["you have none yet", "Set one up"],
  unconfirmed: ["yours has not been confirmed yet", "See how to confirm it"],
  other_hostname: ["yours was made for another URL", "Set up a new one"],
};

function MissingPasskey({ review: { passkeyStatus, refund } }: { review: Review }) {
  const back = pathWith(refund.id, useInTurn());
  // After a press, the top of the page says it.
  if (passkeyStatus === null || passkeyStatus === "active" || useVisit().rejected?.refusal.needsPasskey) return null;
  const [why, label] = NO_PASSKEY_WORDS[passkeyStatus];
  return (
    <Banner tone="warn">
      <span>
        Approving takes a passkey, and {why}. You can reject without one.{" "}
        <a href={`${PASSKEYS_PATH}?${new URLSearchParams({ back })}`}>{label}</a>
      </span>
    </Banner>
  );
}

/** A button that unfolds its form. It stays open if the form was refused. */
function Choice(props: { label: string; action: string; hidden: Record<string, string>; children: Child }) {
  return (
    <details name="decision" open={useVisit().rejected?.action === props.action}>
      <summary class="button">{props.label}</summary>
      <Form action={props.action} hidden={props.hidden}>
        {props.children}
      </Form>
    </details>
  );
}

function Notes({ review }: { review: Review }) {
  const reader = review.refund.madeBy ? "It is kept with the refund." : "The agent passes it on.";
  return (
    <>
      <TextArea name="message" label="Message for the customer (optional)" hint={`${reader} Up to 500 characters.`} />
      <TextArea name="note" label="Staff note (optional)" hint="No agent or customer sees it. Up to 500 characters." />
    </>
  );
}

function OnwardLink({ review, children }: { review: Review; children: Child }) {
  return (
    <a class="button" href={`${refundPath(review.refund.id)}/next`}>
      {children}
    </a>
  );
}

export function NextRequest({ review }: { review: Review }) {
  return useInTurn().next && useRole("approver") ? <OnwardLink review={review}>Next request</OnwardLink> : null;
}

export function Decision({ review }: { review: Review }) {
  const visit = useVisit();
  const { refund, digest } = review;
  const path = refundPath(refund.id);
  const hidden = useInTurn();
  const andNext = hidden.next ? " and next" : "";
  const amount = formatMoney(refund.amountMinor, refund.currency);
  const { cancelSubscription } = refund.submitted;
  const andCancel = cancelSubscription ? " and cancel the subscription" : "";
  const approveLabel = `Approve ${amount}${andCancel}${andCancel && andNext ? ", then next" : andNext}`;
  const whyNot = whyNotApprove(review, visit);
  const offersCancellation =
    Boolean(cancelSubscription) || canCancel(review.policy.connection, review.payment.purchase);
  const standing = [whyNot, whoMay(review, visit.email, !whyNot)].filter(Boolean).join(" ");
  return (
    <>
      <LapsedVotes review={review} />
      {!whyNot && <MissingPasskey review={review} />}
      <div class="decision">
        {standing && <p class="hint">{standing}</p>}
        {!whyNot && (
          <Form action={`${path}/approve`} hidden={{ ...hidden, digest }}>
            {isBlocked(review) ? (
              <button type="submit" disabled>
                {approveLabel}
              </button>
            ) : (
              <Submit kind="primary">{approveLabel}</Submit>
            )}
          </Form>
        )}
        {useRole("approver") && (
          <div class="other-choices">
            <Choice label="Reject…" action={`${path}/reject`} hidden={{ ...hidden, digest }}>
              <Notes review={review} />
              <Submit kind="danger">{`Reject${andNext}`}</Submit>
            </Choice>
            {hasVote(review, visit.actor) && (
              <Choice label="Refund less…" action={`${path}/less`} hidden={{ ...hidden, digest }}>
                <Input
                  name="amount"
                  label={`Smaller amount in ${refund.currency.toUpperCase()}`}
                  hint={`Less than ${amount}. This request is rejected, and a smaller one with your approval takes its place.`}
                  required
                />
                {offersCancellation && <CancelSubscriptionField value={cancelSubscription} />}
                <Notes review={review} />
                <Submit kind="primary">{`Approve the smaller refund${offersCancellation ? " and this choice for the subscription" : ""}`}</Submit>
              </Choice>
            )}
            {refund.madeBy === null && (
              <Choice label="Ask…" action={`${path}/ask`} hidden={hidden}>
                <QuestionFields review={review} />
              </Choice>
            )}
            <OnwardLink review={review}>Skip</OnwardLink>
          </div>
        )}
        {!whyNot && <small>A refund goes to the original payment method, and cannot be undone.</small>}
      </div>
    </>
  );
}
