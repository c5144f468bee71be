/** Signed receipts. */

import { RECEIPT_MEANING } from "../../../core/refund/receipt.ts";
import { isByRule } from "../../../core/refund/refund.ts";
import { isoTime } from "../../../core/time/calendar.ts";
import { connectionInScope, readOperation } from "../../../platform/operations/operation.ts";
import type * as Wire from "../../../platform/operations/wire.ts";
import { signReceipt } from "../receipts.ts";
import { audienceOf, eventView, nameFor, refundView } from "../views.ts";
import { readRefund, refundId } from "./refunds.ts";

export const getReceipt = readOperation({
  allow: ["agent", "viewer"],
  input: { id: refundId },
  async run(services, actor, { id }): Promise<Wire.Receipt> {
    const record = await readRefund(services, actor, id);
    const { refund, payment, events } = record;
    const { provider, accountId } = connectionInScope(actor, refund.connectionId);
    const { nextStep: _advice, approvalUrl: _link, ...terms } = refundView(services, actor, record);
    const { approval, votes } = refund.review;
    const claims = {
      meaning: RECEIPT_MEANING,
      refund: {
        ...terms,
        reason: refund.submitted.reason ?? undefined,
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
      approvedByRule: isByRule(refund),
      approvedAt: approval ? isoTime(approval.at) : undefined,
      events: events.map((event) => eventView(actor, refund, event)),
    };
    return { receipt: await signReceipt(services, id, claims) };
  },
});
