import { hasRole } from "../../core/policy/policy.ts";
import { getJobs } from "../../features/payments/operations/imports.ts";
import { getPaymentAccount } from "../../features/refunds/operations/payment-refunds.ts";
import { getStaffOutlook } from "../../features/review/operations/staff-outlook.ts";
import { connectionInScope } from "../../platform/operations/operation.ts";
import { providerKind } from "../../providers/registry.ts";
import { canCancel } from "../refunds/follow-ups.tsx";
import type { Page } from "../routing.tsx";
import { Badge, Card, Facts } from "../ui/blocks.tsx";
import { Freshness } from "../ui/freshness.tsx";
import { CustomerLink, ErasedBanner } from "../ui/history.tsx";
import { dashboardRow } from "../ui/links.tsx";
import { PurchaseCard } from "../ui/purchase.tsx";
import { methodWords, receiptNumberOf, Time, Untrusted } from "../ui/text.tsx";
import { AccountCard } from "./account.tsx";
import { RequestCard } from "./request-card.tsx";

export const paymentPage: Page = async ({ services, actor, params, rejected }) => {
  const account = await getPaymentAccount(services, actor, { paymentId: params.paymentId });
  const payment = account.view;
  const { customer, orderId, description, method, presented } = payment;
  const { erasedAt, disputed } = account.payment;
  const mayRequest = hasRole(actor.role, "approver");
  const outlook = mayRequest ? await getStaffOutlook(services, actor, { paymentId: payment.id }) : null;
  const connection = connectionInScope(actor, account.payment.connectionId);
  const jobs = providerKind(connection.provider).webhooks ? [] : await getJobs(services, actor);
  const receiptNumber = receiptNumberOf(account.payment, connection);
  const request = (
    <RequestCard
      payment={payment}
      outlook={outlook}
      offersCancellation={canCancel(connection, account.payment.purchase)}
    />
  );
  const body = (
    <div class="columns">
      {/* A refused form stands right under the reason. */}
      {rejected && request}
      <div>
        <Card title={`From ${providerKind(connection.provider).label}`}>
          <ErasedBanner at={erasedAt} />
          <Facts
            rows={[
              ["Customer", customer.name && <Untrusted text={customer.name} />],
              ["E-mail", customer.email && <Untrusted text={customer.email} />],
              ["History", erasedAt === null && <CustomerLink paymentId={payment.id} />],
              ["Order", orderId && <Untrusted text={orderId} />],
              ["Bought", description && <Untrusted text={description} />],
              ["Paid with", method && <Untrusted text={methodWords(method)} />],
              ["Customer was charged", presented?.amountDisplay],
              ["Paid", <Time at={Date.parse(payment.paidAt)} />],
              ["Status", disputed && <Badge tone="bad">Disputed</Badge>],
              ["Receipt number", receiptNumber && <Untrusted text={receiptNumber} />],
              ["Provider's id", <code>{payment.providerPaymentId}</code>],
              ["Payment id", <code>{payment.id}</code>],
              dashboardRow(connection, payment.providerPaymentId, "the payment"),
            ]}
          />
        </Card>
        <PurchaseCard payment={account.payment} />
        <AccountCard account={account} />
        {account.payment.outsideRefundsVisible && (
          <Freshness connection={connection} jobs={jobs} paidAt={account.payment.paidAt} />
        )}
      </div>
      {!rejected && request}
    </div>
  );
  return { title: `Payment of ${payment.amountDisplay}`, section: "payments", body };
};
