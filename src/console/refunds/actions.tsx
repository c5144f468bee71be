/** What a member can do here besides deciding. There is never a "send again". */

import { formatMoney, sumMinor } from "../../core/money/money.ts";
import { refundPath } from "../../core/paths.ts";
import { lastReadAt } from "../../core/payment/payment.ts";
import { resolvableAt } from "../../core/refund/machine/people.ts";
import { isUnsent, mayBePaid } from "../../core/refund/refund.ts";
import type { Review } from "../../features/review/operations/review.ts";
import { providerKind } from "../../providers/registry.ts";
import { Banner, Card, Facts } from "../ui/blocks.tsx";
import { Button, Choices, Confirm, Form, Select, Submit, TextArea } from "../ui/forms.tsx";
import { receiptNumberOf, Time, Untrusted } from "../ui/text.tsx";
import { useRole, useVisit } from "../visit.ts";
import { useInTurn } from "./turn.ts";
import { anyOf, membersWith } from "./words.ts";

/** Where refunds cannot be listed, a rise in the total is the best evidence there is. */
function ProviderTotal({ review, label }: { review: Review; label: string }) {
  const { refund, payment, siblings } = review;
  if (payment.refundedMinor === null) return null;
  const money = (amountMinor: number): string => formatMoney(amountMinor, refund.currency);
  const knownMinor = sumMinor(siblings.filter(({ status }) => mayBePaid(status))) + sumMinor(review.balance.outside);
  const showsIt = payment.refundedMinor - knownMinor >= refund.amountMinor;
  return (
    <Banner tone={showsIt ? "warn" : "info"}>
      {label} showed {money(payment.refundedMinor)} of this payment as refunded on <Time at={lastReadAt(payment)} />.
      {knownMinor > 0 && ` Other refunds account for ${money(knownMinor)}.`}
      {showsIt
        ? " So this refund was probably made."
        : " This refund was not in that total, but it may still have been made."}
    </Banner>
  );
}

export function Resolution({ review }: { review: Review }) {
  const { refund, payment, policy, balance, now } = review;
  const receiptNumber = receiptNumberOf(payment, policy.connection);
  const { label, checkSteps } = providerKind(policy.connection.provider);
  const candidates = balance.outside.filter(
    ({ key, amountMinor }) => amountMinor === refund.amountMinor && payment.listedRefunds.some(({ id }) => id === key),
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
      <Facts
        rows={[
          ["Receipt number", receiptNumber && <Untrusted text={receiptNumber} />],
          ["Payment", payment.providerPaymentId !== receiptNumber && <code>{payment.providerPaymentId}</code>],
          ["Refund id", <code>{refund.id}</code>],
          ["Sent", refund.sending.firstSentAt ? <Time at={refund.sending.firstSentAt} /> : null],
        ]}
      />
      {!(isAdmin && isTime) && (
        <p class="hint">
          {isAdmin ? "You" : anyOf(membersWith(review, "admin"))} can record the finding from{" "}
          <Time at={resolvableAt(refund)} />, an hour after the last send.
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
  const hidden = useInTurn();
  const isMaker = useVisit().email === refund.madeBy;
  return (
    <div class="tools">
      {(isUnsent(status) || refund.sending.attempt > 0) && (
        <Button action={`${path}/check`} hidden={hidden} least="approver">
          Check now
        </Button>
      )}
      {refund.attention && (
        <Button action={`${path}/acknowledge`} hidden={hidden} least="admin">
          Mark as seen
        </Button>
      )}
      {isUnsent(status) && (
        <Confirm
          action={`${path}/cancel`}
          hidden={hidden}
          least={isMaker ? "approver" : "admin"}
          question={`Cancel this refund of ${formatMoney(refund.amountMinor, refund.currency)}? It cannot be reopened.`}
          yes="Yes, cancel it"
        >
          Cancel request
        </Confirm>
      )}
    </div>
  );
}
