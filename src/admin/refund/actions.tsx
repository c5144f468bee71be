/** What a member can do here. There is never a "send again". */

import { resolvableAt } from "../../core/machine/people.ts";
import { formatMoney } from "../../core/money.ts";
import { refundPath } from "../../core/paths.ts";
import { isUnsent } from "../../core/refund.ts";
import { votesNeeded } from "../../core/rules.ts";
import type { Review } from "../../operations/review.ts";
import { PROVIDERS } from "../../providers/registry.ts";
import { Card } from "../ui/blocks.tsx";
import { Button, Choices, Form, Select, Submit, TextArea } from "../ui/forms.tsx";
import { Time } from "../ui/text.tsx";
import { useRole, useVisit } from "../visit.ts";

function whyNotApprove({ votes, ableApprovers, judgement }: Review, email: string): string | null {
  if (!ableApprovers.includes(email))
    return "This payment's refunds are above your ceiling, so another approver must approve.";
  return votes.includes(email) && votes.length < votesNeeded(judgement)
    ? "You have approved. It needs a second person."
    : null;
}

export function Decision({ review }: { review: Review }) {
  const { email, query, rejected } = useVisit();
  const { refund, digest } = review;
  if (!useRole("approver")) return null;
  const path = refundPath(refund.id);
  const goesOn = Boolean(query.next ?? rejected?.typed.next);
  const hidden: Record<string, string> = goesOn ? { next: "1" } : {};
  const andNext = goesOn ? " and next" : "";
  const obstacle = whyNotApprove(review, email);
  return (
    <Card title="Your decision">
      <div class="decision">
        {obstacle ? (
          <p class="hint">{obstacle}</p>
        ) : (
          <Form action={`${path}/approve`} hidden={{ ...hidden, digest }}>
            <p class="hint">
              The money goes back to the customer's original payment method. A refund cannot be undone.
            </p>
            <Submit kind="primary">{`Approve ${formatMoney(refund.amountMinor, refund.currency)}${andNext}`}</Submit>
          </Form>
        )}
        <Form action={`${path}/reject`} hidden={hidden}>
          <TextArea name="note" label="Note for the agent, if you reject (optional)" />
          <Submit kind="danger">{`Reject${andNext}`}</Submit>
        </Form>
      </div>
    </Card>
  );
}

export function Resolution({ review }: { review: Review }) {
  const { refund, policy, balance, now } = review;
  const { label, checkSteps } = PROVIDERS[policy.connection.provider];
  const candidates = balance.outside.filter(
    ({ key, amountMinor }) =>
      amountMinor === refund.amountMinor && review.payment.listedRefunds.some(({ id }) => id === key),
  );
  const isAdmin = useRole("admin");
  const isTime = now >= resolvableAt(refund);
  return (
    <Card title={`Find out from ${label}`}>
      <ol class="steps">
        {checkSteps.map((step) => (
          <li>{step}</li>
        ))}
      </ol>
      {!(isAdmin && isTime) && (
        <p class="hint">
          An administrator can record the finding from <Time at={resolvableAt(refund)} />, an hour after the last send.
        </p>
      )}
      {isAdmin && isTime && (
        <Form action={`${refundPath(refund.id)}/resolve`}>
          <Choices
            name="outcome"
            label={`What does ${label} show?`}
            type="radio"
            options={[
              ["refunded", "The customer was refunded"],
              ["not_refunded", "No refund was made"],
            ]}
          />
          {candidates.length > 0 && (
            <Select
              name="providerRefundId"
              label="If refunded, by which refund?"
              options={[["", "None of these"], ...candidates.map(({ key }) => [key, key] as const)]}
            />
          )}
          <TextArea name="note" label="What you checked" required />
          <Submit kind="primary">Resolve</Submit>
        </Form>
      )}
    </Card>
  );
}

export function Tools({ review }: { review: Review }) {
  const { refund, status } = review;
  const path = refundPath(refund.id);
  return (
    <div class="tools">
      {(isUnsent(status) || refund.sending.attempt > 0) && (
        <Button action={`${path}/check`} least="approver">
          Check now
        </Button>
      )}
      {isUnsent(status) && (
        <Button action={`${path}/cancel`} least="admin">
          Cancel request
        </Button>
      )}
      {status !== "awaiting_approval" && (
        <a class="button" href={`${path}/receipt`}>
          Download receipt
        </a>
      )}
      {refund.attention && (
        <Button action={`${path}/acknowledge`} least="admin">
          Mark as seen
        </Button>
      )}
    </div>
  );
}
