/** What an agent is told of a failed request, where the merchant has refunded the payment directly in Stripe or Clip. */
import { formatMoney, sumMinor } from "../../core/money/money.ts";
import type { RefundRecord } from "./queries/search.ts";

/** Undefined if no such refund stands. "The customer was not refunded" is true only then. */
export function adviceAfterDirectRefund({ refund, payment }: RefundRecord): string | undefined {
  // Each refund that was made through Refundgate carries our id.
  const listed = payment.listedRefunds.filter(
    ({ id, refundId, state }) => refundId === null && id !== refund.providerRefundId && state !== "failed",
  );
  const directMinor = sumMinor(listed) + payment.unlistedMinor;
  if (directMinor === 0) return undefined;

  const amount = formatMoney(directMinor, payment.currency);
  const pending = listed.some(({ state }) => state === "pending") ? ", which is still pending" : "";
  const facts = `This request paid nothing, but the merchant refunded ${amount} of the payment directly${pending}.`;
  const isNothingLeft =
    directMinor >= payment.amountMinor ||
    (refund.failure?.code === "too_little_left" && refund.failure.remainingMinor === 0);
  return isNothingLeft
    ? `${facts} Tell the user. Nothing is left, so do not request it again.`
    : `${facts} Tell the user, with the failureReason. Ask again, under a new requestKey, only if they want more.`;
}
