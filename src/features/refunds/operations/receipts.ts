/** Signed receipts. */

import { RECEIPT_MEANING } from "../../../core/refund/receipt.ts";
import { isByRule, isSignedByPerson, type RefundEvent } from "../../../core/refund/refund.ts";
import { isoTime } from "../../../core/time/calendar.ts";
import { connectionInScope, readOperation } from "../../../platform/operations/operation.ts";
import type * as Wire from "../../../platform/operations/wire.ts";
import { signReceipt } from "../receipts.ts";
import { audienceOf, eventView, nameFor, refundView } from "../views.ts";
import { readRefund, refundId } from "./refunds.ts";

/** Only a person's latest vote counts: an earlier one may have lapsed. */
function signedTheirVote(events: RefundEvent[], email: string): boolean {
  const vote = events.findLast(({ type, actor }) => actor === email && (type === "voted" || type === "approved"));
  return vote !== undefined && isSignedByPerson(vote);
}

export const getReceipt = readOperation({
  allow: ["agent", "viewer"],
  input: { id: refundId },
  async run(services, actor, { id }): Promise<Wire.Receipt> {
    const record = await readRefund(services, actor, id);
    const { refund, payment, events } = record;
    const { provider, accountId } = connectionInScope(actor, refund.connectionId);
    const { nextStep: _advice, approvalUrl: _link, ...terms } = refundView(services, actor, record);
    const { approval, votes } = refund.review;
    const signers = approval ? votes.filter((email) => signedTheirVote(events, email)) : [];
    const showsCancellation = terms.followUps?.some(({ type }) => type === "cancel_subscription");
    const claims = {
      meaning: RECEIPT_MEANING,
      refund: {
        ...terms,
        reason: refund.submitted.reason ?? undefined,
        cancelSubscription: showsCancellation ? refund.submitted.cancelSubscription : undefined,
        transferTerms: refund.transferTerms ?? undefined,
      },
      payment: {
        provider,
        accountId: audienceOf(actor) === "staff" ? accountId : undefined,
        providerPaymentId: payment.providerPaymentId,
        amountMinor: payment.amountMinor,
      },
      workspaceId: refund.workspaceId,
      agentId: refund.agentId,
      requestedBy: refund.madeBy === null ? undefined : nameFor(actor, refund.madeBy),
      approvedBy: approval ? votes.map((email) => nameFor(actor, email)) : [],
      signedWithPasskeyBy: signers.length > 0 ? signers.map((email) => nameFor(actor, email)) : undefined,
      approvedByRule: isByRule(refund),
      approvedAt: approval ? isoTime(approval.at) : undefined,
      events: events.map((event) => ({
        ...eventView(actor, refund, event),
        signedWithPasskey: isSignedByPerson(event) || undefined,
      })),
    };
    return { receipt: await signReceipt(services, id, claims) };
  },
});
