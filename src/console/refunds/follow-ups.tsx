/** What became of the subscription and the invoice. */
import { hasEnded, type Purchase } from "../../core/payment/purchase.ts";
import type { Connection } from "../../core/policy/policy.ts";
import { followUpForStaff } from "../../core/refund/follow-up-words.ts";
import { type CancelTime, type FollowUp, followUpOf, needsPerson } from "../../core/refund/follow-ups.ts";
import { pauseCause } from "../../core/refund/machine/sending.ts";
import { causeWords } from "../../core/refund/words.ts";
import type { Review } from "../../features/review/operations/review.ts";
import { Banner } from "../ui/blocks.tsx";
import { Select } from "../ui/forms.tsx";

function FollowUpBanner({ review: { refund, policy, status }, followUp }: { review: Review; followUp: FollowUp }) {
  // An expiry shows before any step has recorded it.
  const shown: FollowUp = status === "expired" ? { ...followUp, status: "skipped", reason: "not_refunded" } : followUp;
  const pause = followUp.dueAt === null ? null : pauseCause(policy);
  return (
    <Banner tone={needsPerson(refund, followUp) ? "bad" : "info"}>
      {followUpForStaff(refund, shown)}
      {pause && ` ${causeWords(pause, refund.currency, "staff")}`}
    </Banner>
  );
}

export function FollowUps({ review }: { review: Review }) {
  const { refund, payment, status, policy } = review;
  // The decision's own card says what an approval covers.
  if (status === "awaiting_approval") return null;
  const lacksCreditNote = status === "succeeded" && payment.purchase?.invoice && !followUpOf(refund, "credit_note");
  return (
    <>
      {refund.followUps?.map((followUp) => (
        <FollowUpBanner review={review} followUp={followUp} />
      ))}
      {lacksCreditNote && (
        <Banner tone="info">
          Refundgate issued no credit note, so this refund has not corrected the invoice.{" "}
          {policy.connection.creditNotes
            ? "Credit notes were turned on after it."
            : "An owner can turn credit notes on for the connection."}
        </Banner>
      )}
    </>
  );
}

export function canCancel(connection: Connection, purchase: Purchase | null): boolean {
  return Boolean(connection.cancelsSubscriptions && purchase?.subscription && !hasEnded(purchase.subscription));
}

export function CancelSubscriptionField({ value }: { value?: CancelTime }) {
  return (
    <Select
      name="cancelSubscription"
      label="Subscription"
      options={[
        ["no", "Leave it as it is"],
        ["at_period_end", "Cancel it at the end of its period"],
        ["now", "Cancel it now"],
      ]}
      value={value ?? "no"}
    />
  );
}
