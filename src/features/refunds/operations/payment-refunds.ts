import type { Payment } from "../../../core/payment/payment.ts";
import { type AccountLine, accountOf } from "../../../core/payment/payment-account.ts";
import { MAX_REQUESTS_PER_PAYMENT } from "../../../core/refund/machine/request.ts";
import { PAYMENT_NOT_FOUND, Refused } from "../../../core/refusal.ts";
import type { Query } from "../../../platform/database/ledger.ts";
import { listsOf } from "../../../platform/database/paging.ts";
import { listAgentNames } from "../../../platform/database/policy.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { type Actor, connectionInScope, readOperation, scopeOf } from "../../../platform/operations/operation.ts";
import type * as Wire from "../../../platform/operations/wire.ts";
import type { Services } from "../../../platform/services.ts";
import { fetchUnseen } from "../../payments/on-demand.ts";
import { withPurchase } from "../../payments/purchase.ts";
import { findPayment } from "../../payments/queries/search.ts";
import { outsideRefundViews, paymentView, purchaseView } from "../../payments/views.ts";
import { searchRefunds } from "../queries/search.ts";
import { refundView } from "../views.ts";

/** `alongside` is read in the same trip. */
async function readPayment<Result>(services: Services, actor: Actor, paymentId: string, alongside: Query<Result>[]) {
  const scope = scopeOf(actor);
  const [[stored], refunds, others] = await services.ledger.groups([
    [findPayment(scope, paymentId)],
    searchRefunds(scope, { paymentId, limit: MAX_REQUESTS_PER_PAYMENT }, services.now()),
    alongside,
  ]);
  const found = stored ?? (await fetchUnseen(services, actor, scope, paymentId));
  if (!found) throw Refused.from(PAYMENT_NOT_FOUND);
  const payment = await withPurchase(services, connectionInScope(actor, found.payment.connectionId), found.payment);
  const record = { ...found, payment };
  const view: Wire.PaymentWithRefunds = {
    ...paymentView(services, actor, record),
    ...purchaseView(actor, payment),
    outsideRefunds: outsideRefundViews(record),
    refunds: listsOf(refunds)
      .flat()
      .map((refund) => refundView(services, actor, { ...refund, payment })),
  };
  return { record, view, others };
}

export const getPayment = readOperation({
  allow: ["agent", "viewer"],
  input: { paymentId: fields.paymentId },
  run: async (services, actor, { paymentId }) => (await readPayment(services, actor, paymentId, [])).view,
});

export interface PaymentAccount {
  payment: Payment;
  view: Wire.PaymentWithRefunds;
  lines: AccountLine[];
  agents: { id: string; name: string }[];
}

export const getPaymentAccount = readOperation({
  allow: ["viewer"],
  input: { paymentId: fields.paymentId },
  async run(services, actor, { paymentId }): Promise<PaymentAccount> {
    const { record, view, others } = await readPayment(services, actor, paymentId, [
      listAgentNames(actor.workspace.id),
    ]);
    const { payment, refunds } = record;
    return { payment, view, lines: accountOf(payment, refunds, services.now()), agents: others.flat() };
  },
});
