import { formatMoney } from "../../core/money.ts";
import { hasRole } from "../../core/policy.ts";
import { getCustomerHistory } from "../../operations/customer-history.ts";
import { getPayment } from "../../operations/payments.ts";
import { getStaffOutlook } from "../../operations/staff-outlook.ts";
import type { Page } from "../routing.tsx";
import { Card, Facts } from "../ui/blocks.tsx";
import { CustomerLink, ErasedBanner } from "../ui/history.tsx";
import { OutsideRefundRow } from "../ui/outside-refund.tsx";
import { methodWords, Time, Untrusted } from "../ui/text.tsx";
import { RequestCard } from "./request-card.tsx";
import { RefundRows } from "./rows.tsx";

export const paymentPage: Page = async ({ services, actor, params, rejected }) => {
  const payment = await getPayment(services, actor, { paymentId: params.paymentId });
  const { customer, orderId, description, method, presented, refunds, outsideRefunds } = payment;
  // The API's view does not tell an erased payment from one that never had a customer.
  const isNameless = !customer.name && !customer.email;
  const stored = isNameless ? await getCustomerHistory(services, actor, { paymentId: payment.id }) : null;
  const erasedAt = stored?.payment.erasedAt ?? null;
  const mayRequest = hasRole(actor.role, "approver");
  const outlook = mayRequest ? await getStaffOutlook(services, actor, { paymentId: payment.id }) : null;
  const request = <RequestCard payment={payment} outlook={outlook} />;
  const body = (
    <div class="columns">
      {/* A refused form stands right under the reason. */}
      {rejected && request}
      <div>
        <Card title="From the provider">
          <ErasedBanner at={erasedAt} />
          <Facts
            rows={[
              ["Customer", customer.name && <Untrusted text={customer.name} />],
              ["E-mail", customer.email && <Untrusted text={customer.email} />],
              ["History", erasedAt === null && <CustomerLink paymentId={payment.id} />],
              ["Order", orderId && <Untrusted text={orderId} />],
              ["Bought", description && <Untrusted text={description} />],
              ["Paid with", method && <Untrusted text={methodWords(method)} />],
              ["Buyer saw", presented?.amountDisplay],
              ["Paid", <Time at={Date.parse(payment.paidAt)} />],
              ["Refundable", formatMoney(payment.refundableMinor, payment.currency)],
              ["Provider's id", <code>{payment.providerPaymentId}</code>],
              ["Payment id", <code>{payment.id}</code>],
            ]}
          />
        </Card>
        <Card title="Refunds" hint={refunds.length + outsideRefunds.length === 0 && "None on record."}>
          <RefundRows refunds={refunds}>
            {outsideRefunds.map((made) => (
              <OutsideRefundRow refund={made} />
            ))}
          </RefundRows>
        </Card>
      </div>
      {!rejected && request}
    </div>
  );
  return { title: `Payment of ${payment.amountDisplay}`, section: "payments", body };
};
