/** A dispute that follows a refund can take the money a second time, unless someone answers it with proof. */
import type { PaymentState } from "../../payment/payment.ts";
import type { DisputeStage, Refund } from "../refund.ts";

type Disputed = Pick<PaymentState, "disputed" | "obstacle">;

export function disputeStageOf({ disputed, obstacle }: Disputed): DisputeStage | undefined {
  if (!disputed) return undefined;
  return obstacle === "disputed" ? "chargeback" : "inquiry";
}

/** The provider has made it, and has not said that it failed. */
export function isMade({ status }: Pick<Refund, "status">): boolean {
  return status === "pending" || status === "succeeded";
}

/** Each stage is flagged once. Another warning is not overwritten: this one follows when that is marked as seen. */
export function hasUnflaggedDispute(refund: Refund, payment: Disputed): boolean {
  const stage = disputeStageOf(payment);
  const known = refund.sending.knownDispute;
  return (
    isMade(refund) && refund.attention === null && stage !== undefined && stage !== known && known !== "chargeback"
  );
}

export function withDisputeFlag(refund: Refund, payment: Disputed): Refund {
  // A refund that failed cannot be paid twice, so its failure is the news.
  if (refund.attention === "disputed" && refund.status === "failed") return { ...refund, attention: "failed" };
  if (!hasUnflaggedDispute(refund, payment)) return refund;
  return { ...refund, attention: "disputed", sending: { ...refund.sending, knownDispute: disputeStageOf(payment) } };
}
