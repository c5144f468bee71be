/** What a member can do here. There is never a "send again". */

import { resolvableAt } from "../../core/machine/people.ts";
import { formatMoney, sumMinor } from "../../core/money.ts";
import { refundPath } from "../../core/paths.ts";
import { isUnsent, mayBePaid } from "../../core/refund.ts";
import type { Review } from "../../operations/review.ts";
import { PROVIDERS } from "../../providers/registry.ts";
import { Banner, Card } from "../ui/blocks.tsx";
import { Button, Choices, Form, Select, Submit, TextArea } from "../ui/forms.tsx";
import { Time } from "../ui/text.tsx";
import { useRole, useVisit } from "../visit.ts";

function whyNotApprove({ votes, approvers, votesNeeded }: Review, email: string): string | null {
  if (!approvers.includes(email))
    return "This payment's refunds are above your ceiling, so another approver must approve.";
  return votes.includes(email) && votes.length < votesNeeded ? "You have approved. It needs a second person." : null;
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
          <TextArea
            name="message"
            label="Message for the customer, if you reject (optional)"
            hint="The agent passes it on."
          />
          <TextArea name="note" label="Staff note (optional)" hint="No agent or customer sees it." />
          <Submit kind="danger">{`Reject${andNext}`}</Submit>
        </Form>
      </div>
    </Card>
  );
}

/** Where refunds cannot be listed, a rise in the total is the best evidence there is. */
function ProviderTotal({ review, label }: { review: Review; label: string }) {
  const { refund, payment, siblings } = review;
  if (payment.refundedMinor === null) return null;
  const money = (amountMinor: number): string => formatMoney(amountMinor, refund.currency);
  const knownMinor = sumMinor(siblings.filter(({ status }) => mayBePaid(status))) + sumMinor(review.balance.outside);
  const showsIt = payment.refundedMinor - knownMinor >= refund.amountMinor;
  return (
    <Banner tone={showsIt ? "warn" : "info"}>
      {label} showed {money(payment.refundedMinor)} of this payment as refunded on <Time at={payment.readAt} />. Other
      refunds account for {money(knownMinor)}, so{" "}
      {showsIt ? "this refund was probably made." : "this refund is not in that total, which proves nothing."}
    </Banner>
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
      <ProviderTotal review={review} label={label} />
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
          <TextArea name="note" label="What you checked" hint="A staff note. No agent or customer sees it." required />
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
