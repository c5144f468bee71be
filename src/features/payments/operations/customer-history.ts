import { type CustomerHistory, historyOf } from "../../../core/payment/customer-history.ts";
import type { Payment } from "../../../core/payment/payment.ts";
import { Refused } from "../../../core/refusal.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { readOperation, scopeOf } from "../../../platform/operations/operation.ts";
import { listCustomerPayments } from "../queries/customer-history.ts";

/** A customer is named by one of their payments, so that no address stands in a URL. */
export const getCustomerHistory = readOperation({
  allow: ["viewer"],
  input: { paymentId: fields.text(100) },
  async run(services, actor, { paymentId }): Promise<{ payment: Payment; history: CustomerHistory }> {
    const found = await services.ledger.run(listCustomerPayments(scopeOf(actor), { paymentId }));
    if (!found[0]) throw new Refused("not_found", "No such payment.");
    return { payment: found[0].payment, history: historyOf(found, services.now()) };
  },
});
