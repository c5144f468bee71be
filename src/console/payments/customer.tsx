import { formatMoney } from "../../core/money/money.ts";
import { getCustomerHistory } from "../../features/payments/operations/customer-history.ts";
import { type ConsoleApp, type Page, page } from "../routing.tsx";
import { Card, Facts, ForRole } from "../ui/blocks.tsx";
import { ErasedBanner, HistoryCard } from "../ui/history.tsx";
import { Untrusted } from "../ui/text.tsx";

const MAX_ENTRIES = 200;

const customerPage: Page = async ({ services, actor, base, params }) => {
  const { payment, history } = await getCustomerHistory(services, actor, { paymentId: params.paymentId });
  const { id, customerName, customerEmail, details, erasedAt } = payment;
  const body = (
    <>
      <ErasedBanner at={erasedAt} />
      <div class="columns">
        <Card title="From the provider">
          <Facts
            rows={[
              ["Name", customerName && <Untrusted text={customerName} />],
              ["E-mail", customerEmail && <Untrusted text={customerEmail} />],
              ["Customer id", details?.customerId && <Untrusted text={details.customerId} />],
              [
                "Taken from",
                <a href={`${base}/payments/${id}`}>
                  A payment of {formatMoney(payment.amountMinor, payment.currency)}
                </a>,
              ],
            ]}
          />
          {erasedAt === null && (
            <ForRole least="owner">
              <p>
                <a href={`${base}/customers/${id}/erase`}>Erase this customer's details…</a>
              </p>
            </ForRole>
          )}
        </Card>
        {erasedAt === null && <HistoryCard history={history} most={MAX_ENTRIES} />}
      </div>
    </>
  );
  // The title goes into the browser's history, which no erasure reaches.
  return { title: "Customer", section: "payments", body };
};

export function customerRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/customers/:paymentId", customerPage);
}
