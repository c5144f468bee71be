/** Searching payments and refunds, through the same operations as the API. */
import type { Child } from "hono/jsx";
import { formatMoney } from "../core/money.ts";
import { refundPath } from "../core/paths.ts";
import { STATUSES } from "../core/refund.ts";
import { Refused } from "../core/refusal.ts";
import { getCustomerHistory } from "../operations/customer-history.ts";
import { getPayment, listPayments } from "../operations/payments.ts";
import { listRefunds } from "../operations/refunds.ts";
import { amountOf, checkCurrency } from "../operations/settings/change.ts";
import type * as Wire from "../operations/wire.ts";
import { type ConsoleApp, type Page, page } from "./routing.tsx";
import { currenciesOf } from "./settings/frame.tsx";
import { Badge, Banner, Card, Empty, Facts, NextPage, Row, Rows } from "./ui/blocks.tsx";
import { Input, type Option, Select, Submit } from "./ui/forms.tsx";
import { CustomerLink, ErasedBanner } from "./ui/history.tsx";
import { inWords } from "./ui/layout.tsx";
import { OutsideRefundRow } from "./ui/outside-refund.tsx";
import { methodWords, STATUS_LOOKS, StatusBadge, Time, Untrusted } from "./ui/text.tsx";
import { useVisit } from "./visit.ts";

function Who({ customer, otherwise }: { customer: Wire.Payment["customer"]; otherwise: string }) {
  return <Untrusted text={customer.name ?? customer.email ?? otherwise} />;
}

function OrderAndTime({ orderId, at }: { orderId?: string; at: string }) {
  return (
    <>
      {orderId && [<Untrusted text={`Order ${orderId}`} />, " · "]}
      <Time at={Date.parse(at)} />
    </>
  );
}

function RefundRows({ refunds, children }: { refunds: Wire.Refund[]; children?: Child }) {
  return (
    <Rows>
      {refunds.map((refund) => (
        <Row
          href={refundPath(refund.id)}
          title={<Who customer={refund.customer} otherwise="No customer on record" />}
          aside={refund.amountDisplay}
          detail={<OrderAndTime orderId={refund.orderId} at={refund.createdAt} />}
          note={<StatusBadge status={refund.status} />}
        />
      ))}
      {children}
    </Rows>
  );
}

function PaymentRow({ payment }: { payment: Wire.Payment }) {
  const { refundableMinor, amountMinor, currency } = payment;
  const left = refundableMinor === 0 ? "Nothing left" : `${formatMoney(refundableMinor, currency)} left`;
  return (
    <Row
      href={`${useVisit().base}/payments/${payment.id}`}
      title={<Who customer={payment.customer} otherwise={payment.providerPaymentId} />}
      aside={payment.amountDisplay}
      detail={<OrderAndTime orderId={payment.orderId} at={payment.paidAt} />}
      note={refundableMinor < amountMinor && <Badge tone="plain">{left}</Badge>}
    />
  );
}

function Search({ children }: { children: Child }) {
  const { query } = useVisit();
  const isFiltered = Object.entries(query).some(([name, value]) => value && name !== "query" && name !== "cursor");
  return (
    <search class="card">
      <form method="get">
        <div class="search">
          <Input type="search" name="query" label="Name, e-mail, order or id" value={query.query} />
          <Submit kind="primary">Search</Submit>
        </div>
        <details open={isFiltered}>
          <summary>Filters</summary>
          <div class="fields">
            {children}
            <Input type="date" name="from" label="From" value={query.from} />
            <Input type="date" name="to" label="To" value={query.to} />
          </div>
        </details>
      </form>
    </search>
  );
}

/** A filter that cannot be read is explained beside the form, which keeps what was typed. */
async function resultsOf<List extends { nextCursor?: string; looseMatch?: boolean }>(
  search: () => Promise<List>,
  query: Record<string, string | undefined>,
  show: (list: List) => Child,
): Promise<{ content: Child }> {
  try {
    const list = await search();
    const warning = list.looseMatch && <Banner tone="warn">Only a part of what you typed matched.</Banner>;
    return { content: [warning, <Card>{show(list)}</Card>, <NextPage query={query} cursor={list.nextCursor} />] };
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    return { content: <Banner tone="bad">{inWords(error.refusal)}</Banner> };
  }
}

const paymentsPage: Page = async (visit) => {
  const { services, actor, base, query } = visit;
  const currencies = currenciesOf(visit);
  const search = (): Promise<Wire.PaymentList> => {
    const amount = query.amount?.trim();
    const currency = query.currency || (amount && currencies.length === 1 ? currencies[0] : undefined);
    if (amount && !currency) throw new Refused("invalid_request", "Choose a currency to search by amount.");
    if (currency) checkCurrency("currency", currency);
    const amountMinor = amount && currency ? amountOf("amount", amount, currency) : undefined;
    return listPayments(services, actor, {
      query: query.query?.trim(),
      amountMinor,
      currency,
      last4: query.last4?.trim(),
      from: query.from,
      to: query.to,
      cursor: query.cursor,
    });
  };
  const { content } = await resultsOf(search, query, ({ data: payments }) =>
    payments.length === 0 ? (
      <Empty title="No payment found.">
        Try one part of the name, or the provider's id. An owner can load older payments from{" "}
        <a href={`${base}/connections`}>a connection's page</a>.
      </Empty>
    ) : (
      <Rows>
        {payments.map((payment) => (
          <PaymentRow payment={payment} />
        ))}
      </Rows>
    ),
  );
  const body = (
    <>
      <Search>
        <Input name="amount" label="Amount paid" value={query.amount} />
        <Input name="last4" label="Card's last four digits" value={query.last4} />
        <Select
          name="currency"
          label="Currency"
          value={query.currency}
          options={[["", "Any"], ...currencies.map((code): Option => [code, code.toUpperCase()])]}
        />
      </Search>
      {content}
    </>
  );
  return { title: "Payments", section: "payments", body };
};

const refundsPage: Page = async ({ services, actor, base, query }) => {
  const { status, from, to, cursor } = query;
  const search = (): Promise<Wire.RefundList> =>
    listRefunds(services, actor, { query: query.query?.trim(), status, from, to, cursor });
  const { content } = await resultsOf(search, query, ({ data: refunds, outsideRefunds = [] }) =>
    refunds.length + outsideRefunds.length === 0 ? (
      <Empty title="No refund found.">Try fewer filters, or one part of the name.</Empty>
    ) : (
      <RefundRows refunds={refunds}>
        {outsideRefunds.map((made) => (
          <OutsideRefundRow
            refund={made}
            href={`${base}/payments/${made.paymentId}`}
            title={<Who customer={made.customer} otherwise="" />}
          />
        ))}
      </RefundRows>
    ),
  );
  const body = (
    <>
      <Search>
        <Select
          name="status"
          label="Status"
          value={status}
          options={[["", "Any"], ...STATUSES.map((each): Option => [each, STATUS_LOOKS[each].label])]}
        />
      </Search>
      {content}
    </>
  );
  return { title: "Refunds", section: "refunds", body };
};

const paymentPage: Page = async ({ services, actor, params }) => {
  const payment = await getPayment(services, actor, { paymentId: params.paymentId });
  const { customer, orderId, description, method, presented, refunds, outsideRefunds } = payment;
  // The API's view does not tell an erased payment from one that never had a customer.
  const isNameless = !customer.name && !customer.email;
  const stored = isNameless ? await getCustomerHistory(services, actor, { paymentId: payment.id }) : null;
  const erasedAt = stored?.payment.erasedAt ?? null;
  const body = (
    <div class="columns">
      <Card title="From the provider">
        <ErasedBanner at={erasedAt} />
        {payment.notRefundableReason && <Banner tone="warn">{payment.notRefundableReason}</Banner>}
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
  );
  return { title: `Payment of ${payment.amountDisplay}`, section: "payments", body };
};

export function listRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/payments", paymentsPage);
  page(app, "/w/:workspaceId/payments/:paymentId", paymentPage);
  page(app, "/w/:workspaceId/refunds", refundsPage);
}
